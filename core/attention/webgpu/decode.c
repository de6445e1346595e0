#include "attention/webgpu/decode.h"

#include <stdio.h>

#include "attention/webgpu/split_grid.h"

enum {
    /* Fixed by the shader. */
    TEAM_ROWS = 4,
    K_LANES = 8,
    OCTET = 8,
    QUAD_BYTES = 16,

    LEAST_TEAM_THREADS = 64,
    MAX_TEAMS = 2, /* more would leave few workgroups; those of further rows meet in the GPU's cache */
    WANTED_THREADS = 1 << 17, /* enough to hide memory latency on the largest GPUs */
};

typedef struct {
    int teams, team_threads;
} workgroup;

static int tile_keys(workgroup group) {
    return 4 * group.team_threads / K_LANES;
}

/* `Shared` in decode.wgsl. */
static int64_t workgroup_bytes(workgroup group, int head_dim) {
    int64_t quads = OCTET * pt_ceil_div(head_dim, OCTET) + 4L * group.team_threads + tile_keys(group);
    return group.teams * quads * QUAD_BYTES;
}

static int row_count(const pt_attention_shape *shape) {
    return shape->q_len * pt_gpu_group(shape);
}

static workgroup choose_workgroup(const pt_gpu_adapter *adapter, const pt_attention_shape *shape) {
    int usual = adapter->software ? PT_GPU_LEAST_TILE_THREADS : PT_GPU_MOST_TILE_THREADS;
    int threads = adapter->decode_threads ? adapter->decode_threads : usual;
    for (;; threads /= 2) {
        int teams = row_count(shape) > TEAM_ROWS && threads > LEAST_TEAM_THREADS ? MAX_TEAMS : 1;
        for (; teams > 0; teams /= 2) {
            workgroup group = {teams, threads / teams};
            bool fits = (uint32_t)threads <= adapter->max_invocations &&
                        workgroup_bytes(group, shape->head_dim) <= adapter->max_workgroup_bytes;
            if (fits || threads == LEAST_TEAM_THREADS) return group;
        }
    }
}

pt_gpu_tile pt_gpu_decode_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape) {
    workgroup group = choose_workgroup(adapter, shape);
    return (pt_gpu_tile){group.teams * TEAM_ROWS, tile_keys(group), group.teams * group.team_threads};
}

/* Q K^T, the sum over its lanes, and two loops over a slice's keys. A loop counts one more to leave. */
static int tile_turns(const pt_attention_shape *shape, workgroup group) {
    int64_t slices = pt_max(group.team_threads / pt_ceil_div(shape->v_dim, OCTET), 1);
    return pt_ceil_div(shape->head_dim, (int64_t)OCTET * K_LANES) + K_LANES +
           2 * pt_ceil_div(tile_keys(group) / 4, slices) + 8;
}

void pt_gpu_add_decode(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places) {
    const pt_attention_shape *shape = &problem->shape;
    workgroup group = choose_workgroup(&plan->adapter, shape);
    pt_gpu_split split = {.problem = problem,
                          .places = places,
                          .tile = pt_gpu_decode_tile(&plan->adapter, shape),
                          .cell_queries = shape->q_len,
                          .column_blocks = pt_ceil_div(shape->v_dim, (int64_t)OCTET * group.team_threads),
                          .wanted_threads = WANTED_THREADS,
                          .tile_turns = tile_turns(shape, group),
                          .reads_octets = true};
    pt_gpu_split_keys(plan, &split);

    char constants[96];
    snprintf(constants, sizeof constants,
             "const TEAMS = %du;\nconst TEAM_THREADS = %du;\nconst COLUMN_BLOCKS = %du;\n", group.teams,
             group.team_threads, split.column_blocks);
    const char *files[] = {"scores.wgsl", "result.wgsl", "decode.wgsl", NULL};
    pt_gpu_grid grid = pt_gpu_split_grid(plan, &split, constants, files);
    pt_gpu_view_keys(&split, &grid);
    pt_gpu_view_values(&split, &grid);
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_merge(plan, &split);
}
