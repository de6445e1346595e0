/* An operator's attributes and inputs under ONNX Runtime's names, while they are checked and lowered. */
#pragma once

#include "formats/fields.h"
#include "formats/onnx/onnx.h"
#include "formats/tensor.h"

typedef struct {
    int num_heads, kv_num_heads, unidirectional, local_window_size, past_present_share_buffer;
    int do_rotary, rotary_embedding_dim, rotary_interleaved, smooth_softmax, qk_output;
    double scale, mask_filter_value, softcap;
    const cJSON *qkv_hidden_sizes;

    pt_operand input, weights, query, key, value, bias, mask, attention_bias;
    pt_operand past, past_key, past_value, past_sequence_length, seqlens_k, total_sequence_length;
    pt_operand cos_cache, sin_cache, position_ids, cache_indirection, head_sink;

    pt_operator *op;
    int past_slots; /* the keys that the past's tensors have room for */
    pt_warnings *warnings;
} pt_onnx_node;

/* A table of them ends with a NULL name. */
typedef struct {
    const char *name;
    size_t offset;
    pt_tensor_kind kind;
    bool required;
} pt_onnx_input;

#define PT_ONNX_INPUT(member, of_kind) #member, offsetof(pt_onnx_node, member), PT_TENSOR_##of_kind
#define PT_ONNX_SWITCH(member) PT_FIELD(pt_onnx_node, member, INT), 0, 0, 1

typedef struct {
    const pt_field *attributes; /* besides num_heads and scale */
    const pt_onnx_input *inputs;
    /* Checks the operator's own rules and sets node->op's sizes and layouts. */
    bool (*describe)(pt_onnx_node *node, pt_error *error);
} pt_onnx_schema;

extern const pt_onnx_schema pt_onnx_attention, pt_onnx_multi_head, pt_onnx_grouped;

/* Rules that the operators share (rules.c). */

/* The size of a head, when `heads` of them share `width` elements of a tensor. `counted_by` names `heads`. */
bool pt_onnx_head_size(const pt_operand *tensor, int width, int heads, const char *counted_by, int *size,
                       pt_error *error);
/* Fails if only one of the two is given. */
bool pt_onnx_together(const pt_operand *a, const pt_operand *b, pt_error *error);
/* Reads a tensor of one whole number. */
bool pt_onnx_scalar(const pt_operand *tensor, int least, int most, int *value, pt_error *error);
/* Sets `fresh` for a query, a key and a value that are token-major, and lie one after the other. */
void pt_onnx_separate_parts(pt_onnx_node *node);
/* Checks past_key and past_value, and sets past_slots. */
bool pt_onnx_check_past(pt_onnx_node *node, pt_error *error);
/* Sets kv_len and cache_keys where all sequences have one past: past_sequence_length, or else past_slots. */
bool pt_onnx_even_past(pt_onnx_node *node, pt_error *error);

/* Masks and position biases (addends.c). The first checks them and sets op->addends. */
bool pt_onnx_check_addends(pt_onnx_node *node, pt_error *error);
void pt_onnx_fill_addends(const pt_onnx_node *node, const pt_operator_memory *memory);

/* In GroupQueryAttention (grouped.c): the keys before a sequence's new ones, and a new token's position. */
int pt_onnx_past_of(const pt_onnx_node *node, int batch);
int pt_onnx_position_of(const pt_onnx_node *node, int batch, int token);

/* Copies the inputs into the operator's buffers, which arrive zeroed (fill.c). */
void pt_onnx_fill(const pt_onnx_node *node, const pt_operator_memory *memory);
