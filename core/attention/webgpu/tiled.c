#include "attention/webgpu/tiled.h"

#include <stdio.h>

#include "attention/webgpu/split_grid.h"

enum {
    /* Fixed by the shaders. */
    LANE_KEYS = 4,
    LANE_COLUMNS = 8,
    QUAD_BYTES = 16,

    NARROW_LANES = 16, /* of a team; twice as many where V is too wide for them */
    USUAL_THREADS = 128,
    WANTED_THREADS = 1 << 15,   /* each holds so many registers that this fills the largest GPUs */
    MAX_SOFTMAX_KEYS = 1 << 20, /* one workgroup walks a row twice, within lavapipe's cap on loops */
};

typedef struct {
    pt_gpu_split split;
    unsigned features;
    int lanes, teams, team_rows, chunk_quads;
} tiling;

static pt_gpu_tile tile_of(const tiling *tiles) {
    return (pt_gpu_tile){tiles->teams * tiles->team_rows, tiles->lanes * LANE_KEYS,
                         tiles->teams * tiles->lanes};
}

static int held_quads(const tiling *tiles) {
    pt_gpu_tile tile = tile_of(tiles);
    return pt_max((int64_t)(tile.rows + tile.keys) * tiles->chunk_quads, tile.rows * tile.keys / 4);
}

static bool fits(const pt_gpu_adapter *adapter, const tiling *tiles) {
    pt_gpu_tile tile = tile_of(tiles);
    int bytes = QUAD_BYTES * (held_quads(tiles) + tile.threads * tiles->team_rows / 4);
    return (uint32_t)bytes <= adapter->max_workgroup_bytes &&
           tile.threads <= pt_min(adapter->max_invocations, PT_GPU_MOST_TILE_THREADS);
}

/* The smallest workgroup gives a thread eight rows, which halves the threads and nearly doubles the registers
 * of each. That suits a software adapter, which pays for every thread and has no registers to run out of. */
static tiling choose_workgroup(const pt_gpu_adapter *adapter, const pt_attention_shape *shape) {
    int usual = adapter->software ? PT_GPU_LEAST_TILE_THREADS : USUAL_THREADS;
    int threads = adapter->prefill_threads ? adapter->prefill_threads : usual;
    bool wide = shape->v_dim > NARROW_LANES * LANE_COLUMNS;
    tiling tiles = {.lanes = wide ? 2 * NARROW_LANES : NARROW_LANES,
                    .teams = threads / NARROW_LANES,
                    .team_rows = threads == PT_GPU_LEAST_TILE_THREADS ? 8 : 4,
                    .chunk_quads = wide ? 4 : 8}; /* about the room that the weights take afterwards */
    int rows = shape->q_len * pt_gpu_group(shape);
    while (tiles.teams > 1 && (tile_of(&tiles).rows / 2 >= rows || !fits(adapter, &tiles))) tiles.teams /= 2;
    return tiles;
}

pt_gpu_tile pt_gpu_prefill_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape) {
    tiling tiles = choose_workgroup(adapter, shape);
    return tile_of(&tiles);
}

/* Staging Q and K, their product, the team's maximum and P V. A loop counts one more to leave. */
static int tile_turns(const pt_attention_shape *shape, const tiling *tiles) {
    int64_t chunks = pt_ceil_div(shape->head_dim, 4L * tiles->chunk_quads);
    int staging = pt_ceil_div(held_quads(tiles), (int64_t)tiles->teams * tiles->lanes);
    return chunks * (staging + tiles->chunk_quads + 5) + 2L * tiles->lanes + 64;
}

static tiling lay_out(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                      unsigned features) {
    const pt_attention_shape *shape = &problem->shape;
    tiling tiles = choose_workgroup(&plan->adapter, shape);
    int queries = 1; /* the fewest that fill whole tiles */
    while (queries * pt_gpu_group(shape) % tile_of(&tiles).rows) queries *= 2;
    tiles.features = features;
    tiles.split = (pt_gpu_split){
        .problem = problem,
        .places = places,
        .tile = tile_of(&tiles),
        .cell_queries = queries,
        .column_blocks = pt_ceil_div(shape->v_dim, (int64_t)tiles.lanes * LANE_COLUMNS),
        .wanted_threads = WANTED_THREADS,
        .tile_turns = tile_turns(shape, &tiles),
    };
    pt_gpu_split_keys(plan, &tiles.split);
    return tiles;
}

/* An unfused pass does about half the work of flash attention, but its scores travel through memory. */
static pt_gpu_work unfused_work(const pt_gpu_split *split) {
    pt_gpu_work flash = split->cell_work;
    double scores = (double)split->row_blocks * split->tile.rows * split->cell_keys;
    return (pt_gpu_work){flash.bytes / 2 + scores * sizeof(float), flash.flops / 2};
}

/* The steps of a tile that a pass takes. */
typedef enum { SCORES = 1, OUTPUTS = 2 } steps;

static pt_gpu_grid tile_grid(pt_gpu_plan *plan, const tiling *tiles, steps taken, const char *main_file) {
    bool subgroups = tiles->features & PT_GPU_SUBGROUPS, f16 = tiles->features & PT_GPU_F16;
    int column_blocks = taken & OUTPUTS ? tiles->split.column_blocks : 1;
    char constants[320];
    snprintf(constants, sizeof constants,
             "%s%sconst LANES = %du;\nconst TEAMS = %du;\nconst TEAM_ROWS = %du;\nconst CHUNK_QUADS = %du;\n"
             "const HELD_QUADS = %du;\nconst CELL_QUERIES = %du;\nconst COLUMN_BLOCKS = %du;\n",
             subgroups ? PT_GPU_ENABLE_SUBGROUPS : "", f16 ? "enable f16;\n" : "", tiles->lanes, tiles->teams,
             tiles->team_rows, tiles->chunk_quads, held_quads(tiles), tiles->split.cell_queries,
             column_blocks);
    const char *files[9] = {f16 ? "math_f16.wgsl" : "math_f32.wgsl",
                            subgroups ? "lanes_subgroups.wgsl" : "lanes_alone.wgsl", "tile.wgsl"};
    const char **next = files + 3;
    if (taken & SCORES) *next++ = "scores.wgsl", *next++ = "tile_scores.wgsl";
    if (taken & OUTPUTS) *next++ = "result.wgsl", *next++ = "tile_outputs.wgsl";
    *next = main_file;
    pt_gpu_grid grid = pt_gpu_split_grid(plan, &tiles->split, constants, files);
    grid.blocks = tiles->split.row_blocks * column_blocks;
    grid.rounds = tiles->split.rounds;
    if (taken != (SCORES | OUTPUTS)) grid.cell_work = unfused_work(&tiles->split);
    return grid;
}

void pt_gpu_add_prefill(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                        unsigned features) {
    tiling tiles = lay_out(plan, problem, places, features);
    pt_gpu_grid grid = tile_grid(plan, &tiles, SCORES | OUTPUTS, "prefill.wgsl");
    pt_gpu_view_keys(&tiles.split, &grid);
    pt_gpu_view_values(&tiles.split, &grid);
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_merge(plan, &tiles.split);
}

/* They lie as [batch][KV head][query][head in its group][key], which keeps a tile's rows together. */
static pt_gpu_view add_scores(pt_gpu_plan *plan, const pt_gpu_split *split) {
    const pt_attention_shape *shape = &split->problem->shape;
    pt_rows rows = {.head_bytes = split->key_count * sizeof(float)};
    rows.token_bytes = pt_gpu_group(shape) * rows.head_bytes;
    uint64_t kv_head_bytes = shape->q_len * rows.token_bytes;
    rows.batch_bytes = shape->kv_heads * kv_head_bytes;
    int buffer =
        pt_gpu_add_buffer(plan, "the unfused kernel's scores", shape->batch * rows.batch_bytes, NULL);
    pt_gpu_view view = pt_gpu_score_view(split, (pt_gpu_place){.buffer = buffer}, &rows);
    view.stride_bytes[PT_AXIS_HEAD] = kv_head_bytes;
    return view;
}

/* Takes the views of the tiles, and narrows their cells to one row. */
static void add_softmax(pt_gpu_plan *plan, const pt_gpu_split *split, pt_gpu_view ranges,
                        pt_gpu_view scores) {
    const pt_attention_shape *shape = &split->problem->shape;
    ranges.stride_bytes[PT_AXIS_QUERY] = ranges.cell_bytes = ranges.plane_bytes;
    scores.stride_bytes[PT_AXIS_QUERY] = scores.plane_bytes;
    scores.stride_bytes[PT_AXIS_SPLIT] = scores.cell_bytes = scores.row_bytes;
    pt_gpu_grid grid = {
        .shader = pt_gpu_add_shader(plan, "", (const char *[]){"softmax.wgsl", "unfused_softmax.wgsl", NULL}),
        .cells = {shape->kv_heads, shape->q_len, pt_gpu_group(shape), shape->batch},
        .blocks = 1,
        .cell_work = {.bytes = 3.0 * (double)scores.cell_bytes}, /* read twice, and written */
        .arguments = {split->first_key},
        .view_count = 2,
        .views = {ranges, scores},
    };
    pt_gpu_add_grid(plan, &grid);
}

void pt_gpu_add_unfused(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places) {
    tiling tiles = lay_out(plan, problem, places, 0);
    const pt_gpu_split *split = &tiles.split;
    if (split->key_count > MAX_SOFTMAX_KEYS)
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED, "on WebGPU the unfused kernel takes at most %d keys, not %d",
                         MAX_SOFTMAX_KEYS, split->key_count);
    pt_gpu_view scores = add_scores(plan, split);

    pt_gpu_grid grid = tile_grid(plan, &tiles, SCORES, "unfused_scores.wgsl");
    grid.views[1] = scores;
    pt_gpu_view_keys(split, &grid);
    pt_gpu_add_grid(plan, &grid);

    add_softmax(plan, split, grid.views[0], scores);

    grid = tile_grid(plan, &tiles, OUTPUTS, "unfused_outputs.wgsl");
    grid.views[grid.view_count++] = scores;
    pt_gpu_view_values(split, &grid);
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_merge(plan, split);
}
