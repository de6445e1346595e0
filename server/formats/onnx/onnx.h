/* ONNX Runtime's Attention, MultiHeadAttention and GroupQueryAttention (domain com.microsoft), lowered to the
 * one description in attention/operator/operator.h. Nothing after this knows which of the three it runs. */
#pragma once

#include "attention/operator/operator.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

typedef enum { PT_ONNX_ATTENTION, PT_ONNX_MULTI_HEAD, PT_ONNX_GROUPED } pt_onnx_operator;
extern const char *const pt_onnx_operator_names[];

enum { PT_MAX_OPERATOR_BYTES = 64 << 20 };

typedef struct {
    pt_onnx_operator kind;
    pt_operator op;
    void *block; /* its buffers, as pt_operator_spread finds them; the caller frees it */
    pt_warnings warnings;
} pt_onnx_call;

/* `call` arrives zeroed but for its kind. */
bool pt_onnx_lower(const cJSON *attributes, const cJSON *inputs, pt_onnx_call *call, pt_error *error);

/* Writes the member `outputs` of a call that has run. Fails if one of them overflowed. */
bool pt_onnx_write_outputs(pt_out *out, const pt_onnx_call *call, pt_error *error);
