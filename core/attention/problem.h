/* One description of an attention problem, shared by the reference, every kernel and the benchmarks:
 *
 *     out = softmax(scale * Q K^T + addends) V
 *
 * Layouts are strides, so no kernel knows whether its tensors are head-major, token-major or packed.
 * The caller owns all memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* How K and V are stored. q8_0 is ggml's: blocks of an f16 scale and 32 signed bytes. */
typedef enum { PT_STORAGE_F32, PT_STORAGE_F16, PT_STORAGE_BF16, PT_STORAGE_Q8_0 } pt_storage;
typedef enum { PT_KERNEL_FLASH, PT_KERNEL_UNFUSED } pt_kernel;

/* In the order of their enums, NULL-ended. */
extern const char *const pt_storage_names[];
extern const char *const pt_kernel_names[];

enum { PT_MAX_HEAD_DIM = 576, PT_MAX_ADDENDS = 2 };
enum { PT_MAX_BATCH = 1 << 16, PT_MAX_HEADS = 1 << 12, PT_MAX_TOKENS = 1 << 24 };

enum { PT_Q8_0_VALUES = 32 };

typedef struct {
    uint16_t scale; /* f16 */
    int8_t values[PT_Q8_0_VALUES];
} pt_q8_0_block;

/* Query i sits at position past + i, where past is kv_len - q_len unless the problem says otherwise.
 * With `causal` it sees no later key; with a window, only the last `window` keys up to its own. */
typedef struct {
    int batch, q_heads, kv_heads;
    int q_len, kv_len;
    int head_dim, v_dim;
    pt_storage storage;
    bool causal;
    int window; /* 0: none */
} pt_attention_shape;

/* Refuses sizes that are out of range or do not fit each other. Everything else assumes a valid shape. */
bool pt_attention_shape_check(const pt_attention_shape *shape, pt_error *error);

/* Rows of contiguous elements, addressed by [batch][head][token]. */
typedef struct {
    void *data;
    size_t batch_bytes, head_bytes, token_bytes;
} pt_rows;

/* f32 values added to the scores, addressed by [batch][query head][query], one for each key. Masks and
 * position biases are both addends. A stride of 0 broadcasts; NULL data means none. */
typedef pt_rows pt_addend;

typedef struct {
    pt_attention_shape shape;
    float scale;
    pt_rows q;   /* f32     [batch][q_heads][q_len][head_dim] */
    pt_rows k;   /* storage [batch][kv_heads][kv_len][head_dim] */
    pt_rows v;   /* storage [batch][kv_heads][kv_len][v_dim] */
    pt_rows out; /* f32     [batch][q_heads][q_len][v_dim]; zeros for a query that sees no key */
    pt_addend addends[PT_MAX_ADDENDS];
    /* For sequences of unequal length in one buffer: [batch] each, or NULL for the shape's. */
    const int32_t *kv_lens, *pasts;
} pt_attention;

static inline void *pt_row(const pt_rows *rows, int batch, int head, int token) {
    return (char *)rows->data + (size_t)batch * rows->batch_bytes + (size_t)head * rows->head_bytes +
           (size_t)token * rows->token_bytes;
}

typedef struct {
    int first, end;
} pt_key_range;

/* The keys that one query sees. Empty when first >= end. */
pt_key_range pt_visible_keys(const pt_attention *problem, int batch, int query);

/* The size of `elements` stored in a row. */
size_t pt_storage_bytes(pt_storage storage, int elements);

/* Converts one row to and from its stored form. */
void pt_storage_pack(pt_storage storage, const float *values, int elements, void *row);
void pt_storage_unpack(pt_storage storage, const void *row, int elements, float *values);
