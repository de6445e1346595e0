#include "attention/webgpu/decode.h"

#include <stdio.h>

#include "attention/webgpu/split.h"

enum {
    /* Fixed by the shader. */
    TILE_KEYS = 64,
    TILE_TURNS = 200,
    TEAM_THREADS = 64,
    TEAM_HEADS = 4,

    MAX_TEAMS = 4,
    WANTED_THREADS = 1 << 17, /* enough to hide memory latency on the largest GPUs */
};

static int most_teams(const pt_gpu_adapter *adapter, int head_dim) {
    /* `Shared` in decode.wgsl. */
    int64_t team_bytes = 64 * (pt_ceil_div(head_dim, 4) + TEAM_THREADS + 16) + 16L * 17;
    int64_t most = pt_min(adapter->max_workgroup_bytes / team_bytes, adapter->max_invocations / TEAM_THREADS);
    return pt_max(pt_min(most, MAX_TEAMS), 1);
}

void pt_gpu_add_decode(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places) {
    int needed_teams = pt_ceil_div(pt_gpu_group(&problem->shape), TEAM_HEADS);
    int blocks = pt_ceil_div(needed_teams, most_teams(&plan->adapter, problem->shape.head_dim));
    int teams = pt_ceil_div(needed_teams, blocks);
    pt_gpu_split split = {.problem = problem,
                          .places = places,
                          .cell_queries = 1,
                          .cell_threads = blocks * teams * TEAM_THREADS,
                          .wanted_threads = WANTED_THREADS,
                          .tile_keys = TILE_KEYS,
                          .least_tiles = 1,
                          .tile_turns = TILE_TURNS};
    pt_gpu_split_keys(plan, &split);

    char constants[32];
    snprintf(constants, sizeof constants, "const TEAMS = %du;\n", teams);
    const char *files[] = {"keys.wgsl", "values.wgsl", "decode.wgsl", NULL};
    pt_gpu_grid grid = pt_gpu_split_grid(plan, &split, constants, files);
    grid.blocks = blocks;
    pt_gpu_view_keys(&split, &grid);
    pt_gpu_view_values(&split, &grid);
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_merge(plan, &split);
}
