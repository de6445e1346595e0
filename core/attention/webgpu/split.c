#include "attention/webgpu/split.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "attention/webgpu/storage.h"

enum {
    MERGE_QUADS = 8, /* fixed by merge.wgsl */
    MAX_FILES = 12,
    /* A software adapter has a few cores, and pays dearly to start a workgroup and clear its memory. */
    SOFTWARE_THREADS = 2048,
    /* Mesa's lavapipe 22 silently ends an invocation after 65,535 loop turns. */
    MAX_TURNS = 60000,
    RESULT_TURNS = 256, /* to write the result */
};

/* Uploads the keys that each query sees, so that no shader knows of causality, windows or padding. */
static void add_ranges(pt_gpu_plan *plan, pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    size_t count = (size_t)shape->batch * shape->q_len;
    pt_key_range *ranges = calloc(count, sizeof *ranges), all = {shape->kv_len - 1, 0};
    if (!ranges) pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
    for (size_t i = 0; ranges && i < count; i++) {
        ranges[i] = pt_visible_keys(split->problem, (int)(i / shape->q_len), (int)(i % shape->q_len));
        if (ranges[i].first < ranges[i].end)
            all = (pt_key_range){pt_min(all.first, ranges[i].first), pt_max(all.end, ranges[i].end)};
    }
    split->ranges = pt_gpu_add_buffer(plan, "the key ranges", count * sizeof *ranges, ranges);
    split->first_key = all.first;
    split->key_count = pt_max(all.end - all.first, 1);
    free(ranges);
}

static int64_t query_cells(const pt_gpu_split *split) {
    return pt_ceil_div(split->problem->shape.q_len, split->cell_queries);
}

static void choose_splits(const pt_gpu_adapter *adapter, pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    int64_t threads =
        query_cells(split) * problem->shape.batch * problem->shape.kv_heads * split->cell_threads;
    int64_t wanted = adapter->software ? SOFTWARE_THREADS : split->wanted_threads;
    int64_t all_tiles = pt_ceil_div(split->key_count, split->tile_keys);
    int64_t tiles = pt_max(pt_ceil_div(all_tiles, pt_ceil_div(wanted, threads)), split->least_tiles);

    int64_t key_bytes = pt_max(pt_max((int64_t)problem->k.token_bytes, (int64_t)problem->v.token_bytes), 1);
    int64_t bindable_tiles = (int64_t)pt_gpu_max_view_bytes(adapter) / key_bytes / split->tile_keys;
    tiles = pt_min(pt_min(tiles, all_tiles), pt_min(bindable_tiles, MAX_TURNS / split->tile_turns));
    split->split_keys = split->tile_keys * pt_max(tiles, 1);
    split->splits = pt_ceil_div(split->key_count, split->split_keys);

    /* A GPU balances its load best with a workgroup for each piece of work. */
    int64_t most_rounds = MAX_TURNS / (tiles * split->tile_turns + RESULT_TURNS);
    split->rounds = adapter->software ? pt_min(threads * split->splits / wanted, most_rounds) : 1;
}

static bool has_parts(const pt_gpu_split *split) {
    return split->splits > 1 || !split->writes_output;
}

static uint64_t part_bytes(const pt_gpu_split *split) {
    return 16 * (pt_ceil_div(split->problem->shape.v_dim, 4) + 1);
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
        split->parts = pt_gpu_add_buffer(plan, "the partial outputs",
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

static bool holds_whole_quads(pt_storage storage, pt_gpu_place place, const pt_rows *rows, int width) {
    uint64_t bits = place.offset_bytes | rows->token_bytes | rows->head_bytes | rows->batch_bytes;
    return width % 4 == 0 && bits % pt_storage_bytes(storage, 4) == 0;
}

/* No length is among the constants, so a longer context compiles nothing. */
static int add_shader(pt_gpu_plan *plan, const pt_gpu_split *split, const char *constants,
                      const char *const *files) {
    const pt_attention *problem = split->problem;
    const pt_attention_shape *shape = &problem->shape;
    char all_constants[640];
    snprintf(all_constants, sizeof all_constants,
             "%sconst HEAD_DIM = %du;\nconst V_DIM = %du;\nconst GROUP = %du;\n"
             "const Q_ALIGNED = %s;\nconst K_ALIGNED = %s;\nconst V_ALIGNED = %s;\nconst HAS_ADDEND = "
             "vec2<bool>(%s, %s);\n",
             constants, shape->head_dim, shape->v_dim, pt_gpu_group(shape),
             truth(holds_whole_quads(PT_STORAGE_F32, split->places->q, &problem->q, shape->head_dim)),
             truth(holds_whole_quads(shape->storage, split->places->k, &problem->k, shape->head_dim)),
             truth(holds_whole_quads(shape->storage, split->places->v, &problem->v, shape->v_dim)),
             truth(problem->addends[0].data), truth(problem->addends[1].data));
    const char *all_files[MAX_FILES] = {pt_gpu_storage_file(plan, shape->storage), "attention.wgsl"};
    for (int count = 2; *files; count++) {
        assert(count + 1 < MAX_FILES);
        all_files[count] = *files++;
    }
    return pt_gpu_add_shader(plan, all_constants, all_files);
}

pt_gpu_grid pt_gpu_split_grid(pt_gpu_plan *plan, const pt_gpu_split *split, const char *constants,
                              const char *const *files) {
    const pt_attention_shape *shape = &split->problem->shape;
    return (pt_gpu_grid){
        .shader = add_shader(plan, split, constants, files),
        .cells = {shape->kv_heads, query_cells(split), split->splits, shape->batch},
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
        .shader = pt_gpu_add_shader(plan, constants, (const char *[]){"merge.wgsl", NULL}),
        .cells = {shape->q_heads, shape->q_len, 1, shape->batch},
        .blocks = pt_ceil_div(shape->v_dim, 4L * MERGE_QUADS),
        .arguments = {split->splits},
        .view_count = 2,
        .views = {rows_view((pt_gpu_place){.buffer = split->parts}, &parts, 1, 1, parts.head_bytes),
                  rows_view(split->places->out, &split->problem->out, 1, 1, shape->v_dim * sizeof(float))},
    };
    if (has_parts(split)) pt_gpu_add_grid(plan, &grid);
}
