/* A whole attention operator as plain data, which the CPU and WebGPU both carry out in three steps:
 *
 *   1. project: the input times the weights gives the new tokens' Q, K and V, unless those are given;
 *   2. place: each of the three takes its bias and its rotation, and K and V join their caches;
 *   3. attend, as in problem.h.
 *
 * The description holds no pointer, so it can go to another process as it is. */
#pragma once

#include "attention/problem.h"

typedef enum { PT_QKV_Q, PT_QKV_K, PT_QKV_V, PT_QKV_PARTS } pt_qkv;

/* Values are f32 unless it says otherwise. A column is one element of a token's Q, K and V, in that order. */
typedef enum {
    PT_BUFFER_INPUT,         /* [batch][q_len][depth] */
    PT_BUFFER_WEIGHTS,       /* weight_storage [panel][depth][PT_PANEL_COLUMNS] */
    PT_BUFFER_FRESH,         /* the new tokens' Q, K and V, wherever `fresh` says */
    PT_BUFFER_BIAS,          /* [column] */
    PT_BUFFER_ANGLES,        /* [batch][q_len][rotary_dim]: cosines, then sines */
    PT_BUFFER_MASK,          /* [batches][heads][queries][kv_len] of addends[0] */
    PT_BUFFER_POSITION_BIAS, /* the same of addends[1] */
    PT_BUFFER_PASTS,         /* int32 [batch]: where each sequence's new keys go */
    PT_BUFFER_LENGTHS,       /* int32 [batch]: the keys that count */
    PT_BUFFER_KEY_CACHE,     /* storage [batch][kv_heads][cache_keys][head_dim], the past already in place */
    PT_BUFFER_VALUE_CACHE,   /* storage [batch][kv_heads][cache_keys][v_dim], likewise */
    PT_BUFFER_QUERIES,       /* [batch][q_heads][q_len][head_dim], once placed */
    PT_BUFFER_OUTPUT,        /* [batch][q_len][q_heads][v_dim] */
    PT_BUFFERS
} pt_operator_buffer;
extern const char *const pt_operator_buffer_names[PT_BUFFERS]; /* for errors */

/* Weights lie in narrow panels, as engines repack them, so that a thread or a workgroup reads one stream. */
enum { PT_PANEL_COLUMNS = 32, PT_MAX_OPERATOR_HIDDEN = 1 << 15 };

/* Where rows lie in a buffer. */
typedef struct {
    size_t offset_bytes, batch_bytes, head_bytes, token_bytes;
} pt_layout;

/* An axis of 1 is broadcast. All 0: there is no such addend. */
typedef struct {
    int batches, heads, queries;
} pt_addend_dims;

typedef struct {
    pt_attention_shape shape; /* kv_len counts the past and the new keys */
    float scale;
    int new_keys, cache_keys;
    bool ragged; /* the sequences have pasts and lengths of their own */

    int hidden;                /* the input's width; 0: no projection */
    pt_storage weight_storage; /* not q8_0 */
    pt_layout fresh[PT_QKV_PARTS];

    bool has_bias;
    int rotary_dim;   /* this many leading elements of Q and K turn in pairs */
    bool interleaved; /* a pair is two neighbours, not j and j + rotary_dim / 2 */
    pt_addend_dims addends[PT_MAX_ADDENDS];
} pt_operator;

/* An operator's buffers. One that it does not have is NULL. */
typedef struct {
    void *at[PT_BUFFERS];
} pt_operator_memory;

/* Step 2 for one part: to[batch][head][past + token] = rotated(from[batch][head][token] + bias[head]). */
typedef struct {
    int heads, tokens, width;
    int first_column, rotary_dim;
    bool appends; /* after each sequence's past */
    pt_operator_buffer target;
    pt_storage storage;
    pt_layout from, to;
} pt_rearrangement;

pt_rearrangement pt_operator_rearrangement(const pt_operator *op, pt_qkv part);

static inline pt_rows pt_layout_rows(void *buffer, pt_layout layout) {
    return (pt_rows){buffer ? (char *)buffer + layout.offset_bytes : NULL, layout.batch_bytes,
                     layout.head_bytes, layout.token_bytes};
}

pt_layout pt_head_major(int heads, int tokens, size_t row_bytes);
pt_layout pt_token_major(int heads, int tokens, size_t row_bytes);

/* Sets `fresh` for tokens that are each a row of all the columns, `row_floats` apart. */
void pt_operator_pack_columns(pt_operator *op, size_t row_floats);

/* Gives the operator a projection, whose result is its `fresh`. */
void pt_operator_project(pt_operator *op, int hidden, pt_storage weight_storage);

int pt_operator_columns(const pt_operator *op);
int pt_operator_panels(const pt_operator *op);
/* `hidden` in whole quads. The input and the weights are padded to it with zeros. */
int pt_operator_depth(const pt_operator *op);
/* Where weights[row][column] lies among the panels, in elements. */
size_t pt_operator_weight_at(const pt_operator *op, int row, int column);

double pt_operator_projection_flops(const pt_operator *op);

/* 0 for a buffer that the operator does not have. */
double pt_operator_buffer_bytes(const pt_operator *op, pt_operator_buffer buffer);

/* The size of one block that holds every buffer, and their places in such a block. */
double pt_operator_block_bytes(const pt_operator *op);
pt_operator_memory pt_operator_spread(const pt_operator *op, void *block);

/* The keys before one sequence's new ones. */
int pt_operator_past(const pt_operator *op, const pt_operator_memory *memory, int batch);

/* Step 3. */
pt_attention pt_operator_problem(const pt_operator *op, const pt_operator_memory *memory);
