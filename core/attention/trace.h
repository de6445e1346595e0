/* Flash attention for one head, stopped at one tile, for people who build or study attention hardware. It is
 * written to be read, in float64 over f32 inputs; each result is rounded to f32 once, as it is recorded. */
#pragma once

#include "attention/problem.h"

typedef enum {
    PT_EXP_EXACT,
    PT_EXP_TAYLOR,  /* 1 + x + x^2/2 + ... on x itself, which is only sound near 0 */
    PT_EXP_REDUCED, /* 2^n times that polynomial of x - n ln 2, with the nearest whole n */
} pt_exp_kind;
extern const char *const pt_exp_names[];

enum { PT_MAX_TRACE_TOKENS = 8192, PT_MAX_TRACE_TILE = 512, PT_MAX_TAYLOR_ORDER = 16 };

typedef struct {
    int q_len, kv_len, head_dim, v_dim;
    int tile_queries, tile_keys; /* a tile's size; the last of each may be smaller */
    int query_tile, key_tile;    /* the one to record, counted from 0 */
    int exp, order;
    bool causal; /* the last query sees the last key */
    float scale;
} pt_trace;

typedef enum {
    PT_TRACE_Q,
    PT_TRACE_K,
    PT_TRACE_V,
    /* Of the tile. The maximum, the sum and the outputs run over every key tile so far. */
    PT_TRACE_SCORES,
    PT_TRACE_ROW_MAX,
    PT_TRACE_PROBABILITIES,
    PT_TRACE_RESCALE, /* 1 in the first tile, which has nothing to rescale */
    PT_TRACE_ROW_SUM,
    PT_TRACE_OUTPUT_BEFORE,
    PT_TRACE_OUTPUT_AFTER,
    /* Of every query, after the last tile. */
    PT_TRACE_OUTPUT,
    PT_TRACE_EXACT_OUTPUT,
    PT_TRACE_TENSORS
} pt_trace_tensor;

typedef struct {
    const char *name;
    int rows, columns;
    float *values;
} pt_matrix;

/* Against exact attention. `relative` is the ratio of the Frobenius norms. */
typedef struct {
    double max_abs, relative;
    double max_abs_exp; /* of the recorded tile's probabilities */
} pt_trace_errors;

int pt_trace_query_tiles(const pt_trace *trace);
int pt_trace_key_tiles(const pt_trace *trace);

/* Refuses sizes that do not fit each other, or that are too much work. Each is already within its limit. */
bool pt_trace_check(const pt_trace *trace, pt_error *error);

/* All the tensors lie in one block of this size. */
size_t pt_trace_bytes(const pt_trace *trace);
pt_matrix pt_trace_matrix(const pt_trace *trace, float *block, pt_trace_tensor tensor);

/* Draws Q, K transposed and V, in that order, as numpy.random.seed(seed) and then
 * 2 * amplitude * (numpy.random.rand(rows, columns) - 0.5) do. */
void pt_trace_draw(const pt_trace *trace, float *block, uint32_t seed, double amplitude);

/* Fills everything that follows Q, K and V. */
pt_trace_errors pt_trace_run(const pt_trace *trace, float *block);
