#include "attention/webgpu/split.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attention/webgpu/storage.h"

enum {
    MERGE_QUADS = 8, /* fixed by merge.wgsl */
    MAX_FILES = 14,
    /* With fewer a GPU idles, which costs more than any merge. */
    LEAST_THREADS = 1 << 14,
    /* With more on a KV head, arithmetic bounds a kernel, and its time grows with the rows as the merge's
       does. */
    MEMORY_BOUND_ROWS = 32,
    /* A software adapter has a few cores, and pays dearly to start a workgroup and clear its memory. */
    SOFTWARE_THREADS = 2048,
    /* Mesa's lavapipe 22 silently ends an invocation after 65,535 loop turns. */
    MAX_TURNS = 60000,
    RESULT_TURNS = 256, /* to write the result */
};

/* The parts, written and read back, may add this much to the cache's traffic. */
static const double merge_share = 0.04;

/* The layers of a model ask for the same tables and scratch memory over and over, and passes run in turn. */
static int shared_buffer(pt_gpu_plan *plan, const char *what, uint64_t bytes, const void *data) {
    if (plan->failure.kind) return 0;
    for (int i = 0; i < plan->buffer_count; i++) {
        const pt_gpu_buffer *buffer = &plan->buffers[i];
        if (buffer->shared_as && strcmp(buffer->shared_as, what) == 0 && buffer->bytes >= bytes &&
            (!data || memcmp(buffer->data, data, bytes) == 0))
            return i;
    }
    int added = pt_gpu_add_buffer(plan, what, bytes, data);
    if (!plan->failure.kind) plan->buffers[added].shared_as = what;
    return added;
}

/* Uploads the keys that each query sees, so that no shader knows of causality, windows or padding. */
static void add_ranges(pt_gpu_plan *plan, pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    size_t count = (size_t)shape->batch * shape->q_len;
    pt_key_range *ranges = calloc(count, sizeof *ranges), all = {shape->kv_len - 1, 0};
    if (!ranges) pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
    int64_t longest = 0;
    for (size_t i = 0; ranges && i < count; i++) {
        ranges[i] = pt_visible_keys(split->problem, (int)(i / shape->q_len), (int)(i % shape->q_len));
        if (ranges[i].first < ranges[i].end)
            all = (pt_key_range){pt_min(all.first, ranges[i].first), pt_max(all.end, ranges[i].end)};
        longest = pt_max(longest, ranges[i].end - ranges[i].first);
    }
    if (ranges) split->ranges = shared_buffer(plan, "the key ranges", count * sizeof *ranges, ranges);
    split->first_key = all.first;
    split->key_count = pt_max(all.end - all.first, 1);
    split->cell_keys = pt_min(longest + split->cell_queries - 1, split->key_count);
    free(ranges);
}

static int64_t query_cells(const pt_gpu_split *split) {
    return pt_ceil_div(split->problem->shape.q_len, split->cell_queries);
}

static uint64_t part_bytes(const pt_gpu_split *split) {
    return 16 * (pt_ceil_div(split->problem->shape.v_dim, 4) + 1);
}

static uint64_t key_bytes(const pt_attention_shape *shape) {
    return pt_storage_bytes(shape->storage, shape->head_dim) + pt_storage_bytes(shape->storage, shape->v_dim);
}

/* Of one cell. Idle rows of a tile work too, and each block of columns finds the scores anew. */
static pt_gpu_work work_over(const pt_gpu_split *split, int64_t keys) {
    const pt_attention_shape *shape = &split->problem->shape;
    double rows = (double)split->row_blocks * split->tile.rows;
    return (pt_gpu_work){
        .bytes = (double)(keys * key_bytes(shape)) + rows * (shape->head_dim + shape->v_dim) * sizeof(float),
        .flops = 2 * rows * (double)keys * (split->column_blocks * shape->head_dim + shape->v_dim)};
}

/* As many as fill the adapter, but no more than the merge affords, unless a GPU would then idle. */
static int64_t best_splits(const pt_gpu_split *split, int64_t threads, int64_t wanted_threads) {
    const pt_attention_shape *shape = &split->problem->shape;
    int64_t rows = pt_min((int64_t)shape->q_len * pt_gpu_group(shape), MEMORY_BOUND_ROWS);
    double spare_bytes = merge_share * split->key_count * (double)key_bytes(shape);
    int64_t afforded = (int64_t)spare_bytes / (2 * rows * (int64_t)part_bytes(split));
    return pt_min(pt_ceil_div(wanted_threads, threads),
                  pt_max(afforded, pt_ceil_div(LEAST_THREADS, threads)));
}

/* A split must fit one binding, the cap on loops, and one submission. */
static int64_t most_tiles(const pt_gpu_adapter *adapter, const pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    int64_t stride = pt_max(pt_max((int64_t)problem->k.token_bytes, (int64_t)problem->v.token_bytes), 1);
    int64_t tiles = pt_min((int64_t)pt_gpu_max_view_bytes(adapter) / stride / split->tile.keys,
                           MAX_TURNS / split->tile_turns);
    while (tiles > 1 && pt_gpu_work_seconds(
                            adapter, work_over(split, pt_min(tiles * split->tile.keys, split->cell_keys))) >
                            PT_GPU_SUBMISSION_SECONDS)
        tiles /= 2;
    return pt_max(tiles, 1);
}

static void choose_splits(const pt_gpu_adapter *adapter, pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    split->row_blocks =
        pt_ceil_div(pt_min(split->cell_queries, shape->q_len) * pt_gpu_group(shape), split->tile.rows);
    int64_t cells = query_cells(split) * shape->batch * shape->kv_heads;
    int64_t threads = cells * split->row_blocks * split->column_blocks * split->tile.threads;
    int64_t wanted = adapter->software ? SOFTWARE_THREADS : split->wanted_threads;
    int64_t all_tiles = pt_ceil_div(split->key_count, split->tile.keys);
    int64_t tiles =
        pt_min(pt_ceil_div(all_tiles, best_splits(split, threads, wanted)), most_tiles(adapter, split));
    split->split_keys = split->tile.keys * tiles;
    split->splits = pt_ceil_div(split->key_count, split->split_keys);
    split->cell_keys = pt_min(split->cell_keys, split->split_keys);

    /* A GPU balances its load best with a workgroup for each piece of work. */
    int64_t most_rounds = MAX_TURNS / (tiles * split->tile_turns + RESULT_TURNS);
    split->rounds = adapter->software ? pt_min(threads * split->splits / wanted, most_rounds) : 1;
}

static bool has_parts(const pt_gpu_split *split) {
    return split->splits > 1;
}

/* The parts lie as [batch][query][query head][split]. */
static pt_rows part_rows(const pt_gpu_split *split) {
    pt_rows rows = {.head_bytes = split->splits * part_bytes(split)};
    rows.token_bytes = split->problem->shape.q_heads * rows.head_bytes;
    rows.batch_bytes = split->problem->shape.q_len * rows.token_bytes;
    return rows;
}

void pt_gpu_split_keys(pt_gpu_plan *plan, pt_gpu_split *split) {
    add_ranges(plan, split);
    choose_splits(&plan->adapter, split);
    if (has_parts(split))
        split->parts = shared_buffer(plan, "the partial outputs",
                                     split->problem->shape.batch * part_rows(split).batch_bytes, NULL);
}

/* A row for each of `heads` heads and `queries` queries in a cell. */
static pt_gpu_view rows_view(pt_gpu_place place, const pt_rows *rows, int heads, int queries,
                             uint64_t bytes) {
    return (pt_gpu_view){
        .buffer = place.buffer,
        .offset_bytes = place.offset_bytes,
        .stride_bytes = {[PT_AXIS_HEAD] = heads * rows->head_bytes,
                         [PT_AXIS_QUERY] = queries * rows->token_bytes,
                         [PT_AXIS_BATCH] = rows->batch_bytes},
        .row_bytes = rows->head_bytes,
        .plane_bytes = rows->token_bytes,
        .cell_bytes = (heads - 1) * rows->head_bytes + (queries - 1) * rows->token_bytes + bytes,
    };
}

static pt_gpu_view query_view(const pt_gpu_split *split, pt_gpu_place place, const pt_rows *rows,
                              uint64_t bytes) {
    const pt_attention_shape *shape = &split->problem->shape;
    return rows_view(place, rows, pt_gpu_group(shape), pt_min(split->cell_queries, shape->q_len), bytes);
}

pt_gpu_view pt_gpu_score_view(const pt_gpu_split *split, pt_gpu_place place, const pt_rows *rows) {
    uint64_t split_bytes = split->split_keys * sizeof(float);
    pt_gpu_view view = query_view(split, place, rows, split_bytes);
    view.stride_bytes[PT_AXIS_SPLIT] = split_bytes;
    return view;
}

static pt_gpu_view range_view(const pt_gpu_split *split) {
    pt_rows rows = {.batch_bytes = split->problem->shape.q_len * sizeof(pt_key_range),
                    .token_bytes = sizeof(pt_key_range)};
    return query_view(split, (pt_gpu_place){.buffer = split->ranges}, &rows, sizeof(pt_key_range));
}

static pt_gpu_view result_view(const pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    if (!has_parts(split))
        return query_view(split, split->places->out, &problem->out, problem->shape.v_dim * sizeof(float));
    pt_rows rows = part_rows(split);
    pt_gpu_view view = query_view(split, (pt_gpu_place){.buffer = split->parts}, &rows, part_bytes(split));
    view.stride_bytes[PT_AXIS_SPLIT] = part_bytes(split);
    return view;
}

static pt_gpu_view cache_view(const pt_gpu_split *split, pt_gpu_place place, const pt_rows *rows, int width) {
    return (pt_gpu_view){
        .buffer = place.buffer,
        .offset_bytes = place.offset_bytes + split->first_key * rows->token_bytes,
        .stride_bytes = {[PT_AXIS_HEAD] = rows->head_bytes,
                         [PT_AXIS_SPLIT] = split->split_keys * rows->token_bytes,
                         [PT_AXIS_BATCH] = rows->batch_bytes},
        .row_bytes = rows->token_bytes,
        .cell_bytes = (split->split_keys - 1) * rows->token_bytes +
                      pt_storage_bytes(split->problem->shape.storage, width),
    };
}

static pt_gpu_view addend_view(const pt_gpu_split *split, int index) {
    const pt_addend *addend = &split->problem->addends[index];
    if (!addend->data) return range_view(split); /* never read, but something must be bound */
    pt_gpu_place place = split->places->addends[index];
    place.offset_bytes += split->first_key * sizeof(float);
    return pt_gpu_score_view(split, place, addend);
}

void pt_gpu_view_keys(const pt_gpu_split *split, pt_gpu_grid *grid) {
    const pt_attention *problem = split->problem;
    int width = problem->shape.head_dim;
    grid->views[grid->view_count++] = query_view(split, split->places->q, &problem->q, width * sizeof(float));
    grid->views[grid->view_count++] = cache_view(split, split->places->k, &problem->k, width);
    for (int i = 0; i < PT_MAX_ADDENDS; i++) grid->views[grid->view_count++] = addend_view(split, i);
}

void pt_gpu_view_values(const pt_gpu_split *split, pt_gpu_grid *grid) {
    const pt_attention *problem = split->problem;
    grid->views[grid->view_count++] = cache_view(split, split->places->v, &problem->v, problem->shape.v_dim);
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

/* Whether every row is made of whole, aligned runs of that many elements. */
static bool holds_whole(int elements, pt_storage storage, pt_gpu_place place, const pt_rows *rows,
                        int width) {
    uint64_t bits = place.offset_bytes | rows->token_bytes | rows->head_bytes | rows->batch_bytes;
    return width % elements == 0 && bits % pt_storage_bytes(storage, elements) == 0;
}

static bool keys_hold_whole(int elements, const pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    return holds_whole(elements, problem->shape.storage, split->places->k, &problem->k,
                       problem->shape.head_dim);
}

static bool values_hold_whole(int elements, const pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    return holds_whole(elements, problem->shape.storage, split->places->v, &problem->v, problem->shape.v_dim);
}

/* Appends the files that read K and V. */
static const char **list_cache_files(const pt_gpu_split *split, const char **next) {
    pt_storage storage = split->problem->shape.storage;
    if (storage == PT_STORAGE_Q8_0) {
        *next++ = "cache_q8_0.wgsl";
        return next;
    }
    bool octets = split->reads_octets && storage != PT_STORAGE_F32 && keys_hold_whole(8, split) &&
                  values_hold_whole(8, split);
    *next++ = pt_gpu_storage_file(storage);
    *next++ = octets ? "cache_octets.wgsl" : "cache_quads.wgsl";
    return next;
}

/* No length is among the constants, so a longer context compiles nothing. */
static int add_shader(pt_gpu_plan *plan, const pt_gpu_split *split, const char *constants,
                      const char *const *files) {
    const pt_attention *problem = split->problem;
    const pt_attention_shape *shape = &problem->shape;
    bool blocks = shape->storage == PT_STORAGE_Q8_0; /* which are read alike wherever they start */
    char all_constants[640];
    snprintf(all_constants, sizeof all_constants,
             "%sconst HEAD_DIM = %du;\nconst V_DIM = %du;\nconst GROUP = %du;\n"
             "const Q_ALIGNED = %s;\nconst K_ALIGNED = %s;\nconst V_ALIGNED = %s;\nconst HAS_ADDEND = "
             "vec2<bool>(%s, %s);\n",
             constants, shape->head_dim, shape->v_dim, pt_gpu_group(shape),
             truth(holds_whole(4, PT_STORAGE_F32, split->places->q, &problem->q, shape->head_dim)),
             truth(!blocks && keys_hold_whole(4, split)), truth(!blocks && values_hold_whole(4, split)),
             truth(problem->addends[0].data), truth(problem->addends[1].data));
    const char *all_files[MAX_FILES] = {"softmax.wgsl", "attention.wgsl"};
    for (const char **next = list_cache_files(split, all_files + 2); *files; next++) {
        assert(next + 1 < all_files + MAX_FILES);
        *next = *files++;
    }
    return pt_gpu_add_shader(plan, all_constants, all_files);
}

pt_gpu_grid pt_gpu_split_grid(pt_gpu_plan *plan, const pt_gpu_split *split, const char *constants,
                              const char *const *files) {
    const pt_attention_shape *shape = &split->problem->shape;
    return (pt_gpu_grid){
        .shader = add_shader(plan, split, constants, files),
        .cells = {shape->kv_heads, query_cells(split), split->splits, shape->batch},
        .blocks = split->row_blocks * split->column_blocks,
        .cell_work = work_over(split, split->cell_keys),
        .arguments = {split->first_key, split->split_keys, pt_gpu_float_word(split->problem->scale),
                      shape->q_len},
        .view_count = 2,
        .views = {range_view(split), result_view(split)},
    };
}

void pt_gpu_add_merge(pt_gpu_plan *plan, const pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    char constants[32];
    snprintf(constants, sizeof constants, "const V_DIM = %du;\n", shape->v_dim);
    pt_rows parts = part_rows(split);
    /* The shader joins the plan even if it has no pass yet, so that it is ready when the context grows. */
    pt_gpu_grid grid = {
        .shader = pt_gpu_add_shader(plan, constants, (const char *[]){"softmax.wgsl", "merge.wgsl", NULL}),
        .cells = {shape->q_heads, shape->q_len, 1, shape->batch},
        .blocks = pt_ceil_div(shape->v_dim, 4L * MERGE_QUADS),
        .cell_work = {.bytes = (double)parts.head_bytes},
        .arguments = {split->splits},
        .view_count = 2,
        .views = {rows_view((pt_gpu_place){.buffer = split->parts}, &parts, 1, 1, parts.head_bytes),
                  rows_view(split->places->out, &split->problem->out, 1, 1, shape->v_dim * sizeof(float))},
    };
    if (has_parts(split)) pt_gpu_add_grid(plan, &grid);
}
