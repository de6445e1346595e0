/* Attention: self-attention with its own projection. */
#include <float.h>

#include "formats/onnx/node.h"

static const pt_field attributes[] = {
    {PT_ONNX_SWITCH(unidirectional), .doc = "a token sees no later one"},
    {PT_FIELD(pt_onnx_node, qkv_hidden_sizes, JSON), .doc = "the widths of Q, K and V"},
    {PT_FIELD(pt_onnx_node, mask_filter_value, REAL), -10000, -FLT_MAX, 0, .doc = "what masking adds"},
    {PT_ONNX_SWITCH(do_rotary), .doc = "turn Q and K by their positions"},
    {PT_FIELD(pt_onnx_node, rotary_embedding_dim, INT), 0, 0, PT_MAX_HEAD_DIM, .doc = "how much of a head"},
    {PT_ONNX_SWITCH(past_present_share_buffer), .doc = "past has room for the new tokens"},
    {0},
};

static const pt_onnx_input inputs[] = {
    {PT_ONNX_INPUT(input, REAL), true},
    {PT_ONNX_INPUT(weights, REAL), true},
    {PT_ONNX_INPUT(bias, REAL)},
    {"mask_index", offsetof(pt_onnx_node, mask), PT_TENSOR_WHOLE},
    {PT_ONNX_INPUT(past, REAL)},
    {PT_ONNX_INPUT(attention_bias, ADDEND)},
    {PT_ONNX_INPUT(past_sequence_length, WHOLE)},
    {0},
};

static bool read_widths(const pt_onnx_node *node, int widths[PT_QKV_PARTS], pt_error *error) {
    const cJSON *sizes = node->qkv_hidden_sizes;
    int columns = node->weights.dims.at[1];
    if (!sizes) {
        widths[PT_QKV_Q] = widths[PT_QKV_K] = widths[PT_QKV_V] = columns / PT_QKV_PARTS;
        return columns % PT_QKV_PARTS == 0 ||
               pt_tensor_fail(&node->weights, error,
                              "without qkv_hidden_sizes its columns must be a multiple of 3");
    }
    if (!cJSON_IsArray(sizes) || cJSON_GetArraySize(sizes) != PT_QKV_PARTS)
        return pt_fail_in(error, "attributes.qkv_hidden_sizes", PT_INVALID,
                          "qkv_hidden_sizes must be a list of 3 widths: of Q, K and V");
    for (int i = 0; i < PT_QKV_PARTS; i++)
        if (!pt_json_int(cJSON_GetArrayItem(sizes, i), "attributes.qkv_hidden_sizes", 1, PT_MAX_TENSOR_VALUES,
                         &widths[i], error))
            return false;
    if (widths[PT_QKV_Q] != widths[PT_QKV_K])
        return pt_fail_in(error, "attributes.qkv_hidden_sizes", PT_INVALID,
                          "qkv_hidden_sizes gives Q %d and K %d; they must be equal", widths[PT_QKV_Q],
                          widths[PT_QKV_K]);
    return pt_tensor_expect(&node->weights, "input width, the sum of qkv_hidden_sizes",
                            PT_DIMS(node->weights.dims.at[0], 2 * widths[PT_QKV_Q] + widths[PT_QKV_V]),
                            error);
}

static bool describe_projection(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    const int *dims = node->input.dims.at;
    int widths[PT_QKV_PARTS], heads = node->num_heads;
    if (!pt_tensor_expect(&node->input, "batch, tokens, input width", PT_DIMS(PT_ANY, PT_ANY, PT_ANY),
                          error) ||
        !pt_tensor_expect(&node->weights, "input width, the widths of Q, K and V together",
                          PT_DIMS(dims[2], PT_ANY), error) ||
        !read_widths(node, widths, error) ||
        !pt_onnx_head_size(&node->weights, widths[PT_QKV_Q], heads, "num_heads", &op->shape.head_dim,
                           error) ||
        !pt_onnx_head_size(&node->weights, widths[PT_QKV_V], heads, "num_heads", &op->shape.v_dim, error))
        return false;
    if (dims[2] > PT_MAX_OPERATOR_HIDDEN)
        return pt_tensor_fail(&node->input, error, "the limit of its width is %d", PT_MAX_OPERATOR_HIDDEN);
    op->shape.batch = dims[0];
    op->shape.q_len = op->new_keys = dims[1];
    pt_operator_project(op, dims[2], PT_STORAGE_F32);
    return true;
}

static bool describe_past(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    if (node->past_present_share_buffer != (node->past_sequence_length.values != NULL))
        return pt_fail_in(
            error, "attributes.past_present_share_buffer", PT_INVALID,
            "past_present_share_buffer and past_sequence_length go together; give both or neither");
    if (node->past.values) {
        if (shape->v_dim != shape->head_dim)
            return pt_fail_in(
                error, "attributes.qkv_hidden_sizes", PT_INVALID,
                "past holds K and V in one tensor, so qkv_hidden_sizes must give them one width");
        if (!pt_tensor_expect(&node->past, "2, batch, num_heads, past length, head size",
                              PT_DIMS(2, shape->batch, shape->kv_heads, PT_ANY_OR_0, shape->head_dim), error))
            return false;
        node->past_slots = node->past.dims.at[3];
    }
    return pt_onnx_even_past(node, error);
}

static bool describe_rotary(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    if (!node->do_rotary) {
        if (node->rotary_embedding_dim) pt_warn(node->warnings, "rotary_embedding_dim needs do_rotary.");
        return true;
    }
    op->rotary_dim = node->rotary_embedding_dim ? node->rotary_embedding_dim : op->shape.head_dim;
    return (op->rotary_dim % 2 == 0 && op->rotary_dim <= op->shape.head_dim) ||
           pt_fail_in(error, "attributes.rotary_embedding_dim", PT_INVALID,
                      "rotary_embedding_dim comes to %d; it must be even, and at most the head size (%d)",
                      op->rotary_dim, op->shape.head_dim);
}

static bool describe(pt_onnx_node *node, pt_error *error) {
    node->op->shape.causal = node->unidirectional;
    return describe_projection(node, error) && describe_past(node, error) && describe_rotary(node, error);
}

const pt_onnx_schema pt_onnx_attention = {attributes, inputs, describe};
