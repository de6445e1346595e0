/* MultiHeadAttention: self- or cross-attention over given Q, K and V, in one of four layouts. */
#include <float.h>

#include "formats/onnx/node.h"

static const pt_field attributes[] = {
    {PT_ONNX_SWITCH(unidirectional), .doc = "a token sees no later one"},
    {PT_FIELD(pt_onnx_node, mask_filter_value, REAL), -10000, -FLT_MAX, 0, .doc = "what masking adds"},
    {0},
};

static const pt_onnx_input inputs[] = {
    {PT_ONNX_INPUT(query, REAL), true},
    {PT_ONNX_INPUT(key, REAL)},
    {PT_ONNX_INPUT(value, REAL)},
    {PT_ONNX_INPUT(bias, REAL)},
    {"key_padding_mask", offsetof(pt_onnx_node, mask), PT_TENSOR_WHOLE},
    {PT_ONNX_INPUT(attention_bias, ADDEND)},
    {PT_ONNX_INPUT(past_key, REAL)},
    {PT_ONNX_INPUT(past_value, REAL)},
    {PT_ONNX_INPUT(past_sequence_length, WHOLE)},
    {PT_ONNX_INPUT(cache_indirection, WHOLE)},
    {0},
};

/* The parts from `first` on take turns within each head of a tensor that starts at `offset_bytes`. */
static void interleave(pt_operator *op, pt_qkv first, size_t offset_bytes) {
    size_t row_bytes = op->shape.head_dim * sizeof(float);
    op->shape.v_dim = op->shape.head_dim;
    for (pt_qkv part = first; part < PT_QKV_PARTS; part++) {
        op->fresh[part] =
            pt_token_major(op->shape.kv_heads, op->new_keys, (PT_QKV_PARTS - first) * row_bytes);
        op->fresh[part].offset_bytes = offset_bytes + (part - first) * row_bytes;
    }
}

static bool packed_qkv(pt_onnx_node *node, pt_error *error) {
    const pt_operand *query = &node->query;
    if (!pt_tensor_expect(query, "without key: batch, tokens, num_heads, 3, head size",
                          PT_DIMS(PT_ANY, PT_ANY, node->num_heads, 3, PT_ANY), error) ||
        !pt_onnx_together(&node->key, &node->value, error) ||
        !pt_onnx_head_size(query, query->dims.at[4], 1, "", &node->op->shape.head_dim, error))
        return false;
    node->op->new_keys = query->dims.at[1];
    interleave(node->op, PT_QKV_Q, 0);
    return true;
}

static bool packed_kv(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    if (!pt_tensor_expect(&node->key, "without value: batch, keys, num_heads, 2, head size",
                          PT_DIMS(shape->batch, PT_ANY, shape->kv_heads, 2, shape->head_dim), error))
        return false;
    node->op->new_keys = node->key.dims.at[1];
    pt_onnx_separate_parts(node);
    interleave(node->op, PT_QKV_K, node->query.count * sizeof(float));
    return true;
}

/* Such keys and values come from a cache, so they have had their bias already. */
static void drop_cached_bias(pt_onnx_node *node) {
    pt_operand *bias = &node->bias;
    for (size_t i = node->query.dims.at[2]; i < bias->count; i++) {
        if (bias->values[i] != 0)
            pt_warn(node->warnings, "As in ONNX Runtime, a head-major key and value take no bias.");
        bias->values[i] = 0;
    }
}

static bool head_major(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    pt_attention_shape *shape = &op->shape;
    op->new_keys = node->key.dims.at[2];
    if (!pt_tensor_expect(&node->key, "batch, num_heads, keys, head size",
                          PT_DIMS(shape->batch, shape->kv_heads, PT_ANY, shape->head_dim), error) ||
        !pt_tensor_expect(&node->value, "batch, num_heads, keys, value head size",
                          PT_DIMS(shape->batch, shape->kv_heads, op->new_keys, PT_ANY), error) ||
        !pt_onnx_head_size(&node->value, node->value.dims.at[3], 1, "", &shape->v_dim, error))
        return false;
    pt_onnx_separate_parts(node);
    for (pt_qkv part = PT_QKV_K; part < PT_QKV_PARTS; part++) {
        pt_layout *layout = &op->fresh[part];
        layout->token_bytes = layout->head_bytes;
        layout->head_bytes *= op->new_keys;
    }
    drop_cached_bias(node);
    return true;
}

static bool token_major(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    op->new_keys = node->key.dims.at[1];
    if (!pt_tensor_expect(&node->key, "batch, keys, the width of query",
                          PT_DIMS(op->shape.batch, PT_ANY, node->query.dims.at[2]), error) ||
        !pt_tensor_expect(&node->value, "batch, keys, value width",
                          PT_DIMS(op->shape.batch, op->new_keys, PT_ANY), error) ||
        !pt_onnx_head_size(&node->value, node->value.dims.at[2], node->num_heads, "num_heads",
                           &op->shape.v_dim, error))
        return false;
    pt_onnx_separate_parts(node);
    return true;
}

static bool describe_layout(pt_onnx_node *node, pt_error *error) {
    const pt_operand *query = &node->query;
    node->op->shape.batch = query->dims.at[0];
    node->op->shape.q_len = query->dims.at[1];
    if (!node->key.values) return packed_qkv(node, error);
    if (!pt_tensor_expect(query, "batch, tokens, width", PT_DIMS(PT_ANY, PT_ANY, PT_ANY), error) ||
        !pt_onnx_head_size(query, query->dims.at[2], node->num_heads, "num_heads", &node->op->shape.head_dim,
                           error))
        return false;
    if (!node->value.values) return packed_kv(node, error);
    return node->key.dims.rank == 4 ? head_major(node, error) : token_major(node, error);
}

static bool describe(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    if (node->cache_indirection.values)
        return pt_fail(error, PT_UNSUPPORTED, "the input cache_indirection is not supported; leave it out");
    if (!describe_layout(node, error)) return false;
    op->shape.causal = node->unidirectional;
    if (op->shape.causal && op->shape.q_len > 1 && op->shape.q_len != op->new_keys)
        return pt_fail_in(error, "attributes.unidirectional", PT_INVALID,
                          "unidirectional has no one meaning for %d queries and %d new keys; put the earlier "
                          "keys in past_key, or use a mask",
                          op->shape.q_len, op->new_keys);
    return pt_onnx_check_past(node, error) && pt_onnx_even_past(node, error);
}

const pt_onnx_schema pt_onnx_multi_head = {attributes, inputs, describe};
