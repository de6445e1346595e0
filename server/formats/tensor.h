/* A tensor as JSON: {"dims": [...], "data": [...]}, the last axis varying fastest. In place of `data`,
 * `base64` may hold the values as little-endian f32, in half the room. */
#pragma once

#include "formats/fields.h"
#include "formats/json_out.h"

enum { PT_MAX_RANK = 5, PT_MAX_TENSOR_VALUES = 1 << 22 };

typedef enum {
    PT_TENSOR_REAL,   /* finite in f32 */
    PT_TENSOR_ADDEND, /* or minus infinity */
    PT_TENSOR_WHOLE,  /* and exact in f32 */
} pt_tensor_kind;

typedef struct {
    int rank, at[PT_MAX_RANK];
} pt_dims;

#define PT_DIMS(...) ((pt_dims){sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}})

typedef struct {
    const char *name; /* for errors */
    pt_dims dims;
    size_t count;
    float *values; /* NULL: not given */
} pt_operand;

/* `tensor` arrives zeroed. The caller frees its values, even after a failure. */
bool pt_tensor_read(const cJSON *json, const char *name, pt_tensor_kind kind, pt_operand *tensor,
                    pt_error *error);

/* In wanted dims: any size from 1, and any size at all. */
enum { PT_ANY = -1, PT_ANY_OR_0 = -2 };

bool pt_tensor_has(const pt_operand *tensor, pt_dims wanted);

/* Fails unless it has them. `axes` names them: "batch, tokens, hidden". */
bool pt_tensor_expect(const pt_operand *tensor, const char *axes, pt_dims wanted, pt_error *error);

/* Fails with "NAME has dims [2, 7]; " and then the rule. */
void pt_tensor_complain(const pt_operand *tensor, pt_error *error, const char *format, ...) PT_PRINTF(3, 4);
#define pt_tensor_fail(...) (pt_tensor_complain(__VA_ARGS__), false)

/* Opens a tensor's object and its `data`, for pt_tensor_write_values to fill and pt_tensor_write_end to
 * close. */
void pt_tensor_write_start(pt_out *out, const char *key, pt_dims dims);
void pt_tensor_write_values(pt_out *out, const float *values, size_t count);
void pt_tensor_write_end(pt_out *out);

void pt_tensor_write(pt_out *out, const char *key, pt_dims dims, const float *values);

extern const pt_field pt_tensor_fields[];
