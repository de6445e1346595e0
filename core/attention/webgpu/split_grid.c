#include "attention/webgpu/split_grid.h"

#include <assert.h>
#include <stdio.h>

#include "attention/webgpu/storage.h"

enum {
    MERGE_QUADS = 8, /* fixed by merge.wgsl */
    MAX_FILES = 14,
};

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
    if (split->splits == 1)
        return query_view(split, split->places->out, &problem->out, problem->shape.v_dim * sizeof(float));
    uint64_t part_bytes = split->part_rows.head_bytes / split->splits;
    pt_gpu_view view =
        query_view(split, (pt_gpu_place){.buffer = split->parts}, &split->part_rows, part_bytes);
    view.stride_bytes[PT_AXIS_SPLIT] = part_bytes;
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
        .cells = {shape->kv_heads, split->query_cells, split->splits, shape->batch},
        .blocks = split->row_blocks * split->column_blocks,
        .cell_work = split->cell_work,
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
    pt_rows parts = split->part_rows;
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
    if (split->splits > 1) pt_gpu_add_grid(plan, &grid);
}
