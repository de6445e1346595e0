#include "attention/webgpu/split.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* With fewer a GPU idles, which costs more than any merge. */
    LEAST_THREADS = 1 << 14,
    /* With more on a KV head, arithmetic sets the time, and that grows with the rows as the merge does. */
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

static double seconds_over(const pt_gpu_adapter *adapter, const pt_gpu_split *split, int64_t tiles) {
    return pt_gpu_work_seconds(adapter, work_over(split, pt_min(tiles * split->tile.keys, split->cell_keys)));
}

/* A split must fit one binding, the cap on loops, and one submission. */
static int64_t most_tiles(const pt_gpu_adapter *adapter, const pt_gpu_split *split) {
    const pt_attention *problem = split->problem;
    int64_t stride = pt_max(pt_max((int64_t)problem->k.token_bytes, (int64_t)problem->v.token_bytes), 1);
    int64_t tiles = pt_min((int64_t)pt_gpu_max_view_bytes(adapter) / stride / split->tile.keys,
                           MAX_TURNS / split->tile_turns);
    while (tiles > 1 && seconds_over(adapter, split, tiles) > PT_GPU_SUBMISSION_SECONDS) tiles /= 2;
    return pt_max(tiles, 1);
}

static void choose_splits(const pt_gpu_adapter *adapter, pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    split->row_blocks =
        pt_ceil_div(pt_min(split->cell_queries, shape->q_len) * pt_gpu_group(shape), split->tile.rows);
    split->query_cells = pt_ceil_div(shape->q_len, split->cell_queries);
    int64_t cells = (int64_t)split->query_cells * shape->batch * shape->kv_heads;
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
    split->cell_work = work_over(split, split->cell_keys);
    split->part_rows = part_rows(split);
    uint64_t bytes = split->problem->shape.batch * split->part_rows.batch_bytes;
    if (split->splits > 1) split->parts = shared_buffer(plan, "the partial outputs", bytes, NULL);
}
