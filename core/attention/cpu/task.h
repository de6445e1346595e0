/* The unit of work of the CPU kernels: a block of rows against a span of one KV head's keys.
 *
 * A row is one query of one head. The heads that share a KV head are interleaved, row = query * group +
 * head, so one read of K and V serves the whole group, and decode, speculation and prefill differ only in
 * how many rows they have. */
#pragma once

#include "attention/problem.h"

enum {
    PT_BLOCK_ROWS = 384,    /* whose queries and sums stay in L2 */
    PT_TILE_KEYS = 96,      /* that are widened at a time */
    PT_FUSED_SCORES = 5376, /* that the flash kernel keeps at a time, in L1 */
    PT_LINE_BYTES = 64,
    PT_LINE_FLOATS = 16, /* a cache line, and the widest vector */
    PT_SPARE_KEYS = 16,  /* a product may run this far past the last key, into scratch memory */
};

/* The flash kernel takes each tile through all three; the unfused kernel ends one before the next starts. */
typedef enum { PT_PASS_SCORE = 1, PT_PASS_SOFTMAX = 2, PT_PASS_WEIGH = 4, PT_PASS_ALL = 7 } pt_passes;

/* Attention before its division. With weight = exp(score - reference), a row has the total of its weights
 * and the sum of its weighted values. */
typedef struct {
    float *references, *totals; /* [row] */
    float *sums;                /* [row][pt_padded(v_dim)] */
} pt_partial;

typedef struct {
    const pt_attention *problem;
    int batch, kv_head;
    int first_row, rows;
    pt_key_range keys;
    pt_partial partial;

    /* Scratch. Everything that is counted in rows has room for pt_padded(rows). */
    float *queries;               /* [row][pt_padded(head_dim)] */
    float *key_tile, *value_tile; /* [PT_TILE_KEYS + PT_SPARE_KEYS][pt_tile_stride(width)] */
    float *scores;                /* [PT_FUSED_SCORES], or when unfused [row][score_keys] */
    size_t score_keys;
} pt_task;

static inline size_t pt_padded(int floats) {
    return ((size_t)floats + PT_LINE_FLOATS - 1) / PT_LINE_FLOATS * PT_LINE_FLOATS;
}

/* An odd number of lines, so that a tile's column spreads over every set of the cache. */
static inline size_t pt_tile_stride(int floats) {
    return pt_padded(floats) | PT_LINE_FLOATS;
}

static inline int pt_group(const pt_attention_shape *shape) {
    return shape->q_heads / shape->kv_heads;
}

/* From the first key of one row to the last key of another. Neither bound ever falls from row to row, so
 * this is what any row between them sees, or with the two swapped, what all of them see. */
static inline pt_key_range pt_keys_of_rows(const pt_attention *problem, int batch, int first_row,
                                           int last_row) {
    int group = pt_group(&problem->shape);
    return (pt_key_range){pt_visible_keys(problem, batch, first_row / group).first,
                          pt_visible_keys(problem, batch, last_row / group).end};
}
