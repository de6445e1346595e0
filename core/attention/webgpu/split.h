/* What the attention kernels share. Each runs over a grid of KV heads, runs of queries, splits of the keys
 * and sequences (shaders/attention.wgsl). Splitting gives a GPU enough workgroups when queries are few, and
 * bounds the bytes that one workgroup binds and the turns that it loops. A last pass merges the splits'
 * parts. */
#pragma once

#include "attention/webgpu/grid.h"
#include "attention/webgpu/places.h"
#include "attention/webgpu/tile.h"

/* Heads come first, so that neighbouring workgroups read a token-major cache in order. */
enum { PT_AXIS_HEAD, PT_AXIS_QUERY, PT_AXIS_SPLIT, PT_AXIS_BATCH };

typedef struct {
    /* Set by the kernel. */
    const pt_attention *problem;
    const pt_gpu_places *places;
    pt_gpu_tile tile;
    int cell_queries;
    int column_blocks; /* workgroups that share out the width of V */
    int wanted_threads;
    int tile_turns;    /* the most loop turns that a thread takes for a tile */
    bool reads_octets; /* of K and V, and never quads */

    /* Set by pt_gpu_split_keys. */
    int query_cells, row_blocks; /* the latter are tiles of rows in a cell */
    int first_key, key_count, split_keys, splits;
    int cell_keys;     /* the most that a cell's queries see between them */
    int rounds;        /* for a shader that can take them (grid.h) */
    int ranges, parts; /* buffers; there are parts only with more than one split */
    pt_rows part_rows; /* a row holds a part for each split */
    pt_gpu_work cell_work;
} pt_gpu_split;

static inline int pt_gpu_group(const pt_attention_shape *shape) {
    return shape->q_heads / shape->kv_heads;
}

void pt_gpu_split_keys(pt_gpu_plan *plan, pt_gpu_split *split);
