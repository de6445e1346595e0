/* GroupQueryAttention: causal, with fewer KV heads, and sequences of unequal length in one cache. */
#include <float.h>

#include "formats/onnx/node.h"

static const pt_field attributes[] = {
    {PT_FIELD(pt_onnx_node, kv_num_heads, INT), 0, 1, PT_MAX_HEADS, .required = true, .doc = "KV heads"},
    {PT_FIELD(pt_onnx_node, local_window_size, INT), -1, -1, INT32_MAX, .doc = "the keys that a token sees"},
    {PT_ONNX_SWITCH(do_rotary), .doc = "turn Q and K by cos_cache and sin_cache"},
    {PT_ONNX_SWITCH(rotary_interleaved), .doc = "neighbours make a pair"},
    {PT_FIELD(pt_onnx_node, softcap, REAL), 0, 0, FLT_MAX, .doc = "only 0"},
    {PT_FIELD(pt_onnx_node, smooth_softmax, INT), 0, -1, 1, .doc = "only off"},
    {PT_FIELD(pt_onnx_node, qk_output, INT), 0, 0, 2, .doc = "only 0"},
    {0},
};

static const pt_onnx_input inputs[] = {
    {PT_ONNX_INPUT(query, REAL), true},
    {PT_ONNX_INPUT(key, REAL)},
    {PT_ONNX_INPUT(value, REAL)},
    {PT_ONNX_INPUT(past_key, REAL)},
    {PT_ONNX_INPUT(past_value, REAL)},
    {PT_ONNX_INPUT(seqlens_k, WHOLE), true},
    {PT_ONNX_INPUT(total_sequence_length, WHOLE), true},
    {PT_ONNX_INPUT(cos_cache, REAL)},
    {PT_ONNX_INPUT(sin_cache, REAL)},
    {PT_ONNX_INPUT(position_ids, WHOLE)},
    {PT_ONNX_INPUT(attention_bias, ADDEND)},
    {PT_ONNX_INPUT(head_sink, REAL)},
    {0},
};

/* A first prompt is padded on the right, so its lengths may fall short of the new tokens. */
static bool is_first_prompt(const pt_onnx_node *node) {
    return node->op->shape.kv_len == node->op->shape.q_len;
}

int pt_onnx_past_of(const pt_onnx_node *node, int batch) {
    return is_first_prompt(node) ? 0 : (int)node->seqlens_k.values[batch] + 1 - node->op->shape.q_len;
}

int pt_onnx_position_of(const pt_onnx_node *node, int batch, int token) {
    const float *ids = node->position_ids.values;
    if (!ids) return pt_onnx_past_of(node, batch) + token;
    return is_first_prompt(node) ? (int)ids[0] + token : (int)ids[batch * node->op->shape.q_len + token];
}

static bool check_attributes(const pt_onnx_node *node, pt_error *error) {
    const char *unsupported = node->softcap != 0          ? "attribute softcap"
                              : node->smooth_softmax == 1 ? "attribute smooth_softmax"
                              : node->qk_output           ? "attribute qk_output"
                              : node->head_sink.values    ? "input head_sink"
                                                          : NULL;
    if (unsupported)
        return pt_fail(error, PT_UNSUPPORTED, "the %s is not supported; leave it out", unsupported);
    if (node->local_window_size == 0)
        return pt_fail_in(error, "attributes.local_window_size", PT_INVALID,
                          "local_window_size is 0; it must be at least 1, or -1 for none");
    return node->num_heads % node->kv_num_heads == 0 ||
           pt_fail_in(error, "attributes.num_heads", PT_INVALID,
                      "num_heads (%d) must be a multiple of kv_num_heads (%d)", node->num_heads,
                      node->kv_num_heads);
}

static bool describe_layout(pt_onnx_node *node, pt_error *error) {
    pt_attention_shape *shape = &node->op->shape;
    const int *dims = node->query.dims.at;
    bool packed = !node->key.values;
    if (!pt_onnx_together(&node->key, &node->value, error) ||
        !pt_tensor_expect(&node->query, "batch, tokens, width", PT_DIMS(PT_ANY, PT_ANY, PT_ANY), error) ||
        !pt_onnx_head_size(&node->query, dims[2], shape->q_heads + (packed ? 2 * shape->kv_heads : 0),
                           packed ? "num_heads + 2 kv_num_heads, without key and value" : "num_heads",
                           &shape->head_dim, error))
        return false;
    shape->batch = dims[0];
    shape->q_len = node->op->new_keys = dims[1];
    shape->v_dim = shape->head_dim;
    if (packed) {
        pt_operator_pack_columns(node->op, dims[2]);
        return true;
    }
    pt_onnx_separate_parts(node);
    const char *axes = "batch, tokens, kv_num_heads times head size";
    pt_dims wanted = PT_DIMS(dims[0], dims[1], shape->kv_heads * shape->head_dim);
    return pt_tensor_expect(&node->key, axes, wanted, error) &&
           pt_tensor_expect(&node->value, axes, wanted, error);
}

static bool describe_lengths(pt_onnx_node *node, pt_error *error) {
    pt_attention_shape *shape = &node->op->shape;
    const pt_operand *lengths = &node->seqlens_k;
    if (!pt_onnx_scalar(&node->total_sequence_length, shape->q_len, PT_MAX_TOKENS, &shape->kv_len, error) ||
        !(pt_tensor_has(lengths, PT_DIMS(shape->batch, 1)) ||
          pt_tensor_expect(lengths, "batch", PT_DIMS(shape->batch), error)))
        return false;
    int least = is_first_prompt(node) ? 0 : shape->q_len - 1;
    int most = (int)pt_min(shape->kv_len, node->past_slots + shape->q_len) - 1;
    for (int batch = 0; batch < shape->batch; batch++) {
        int last = (int)lengths->values[batch];
        if (last < least || last > most)
            return pt_fail(error, PT_INVALID,
                           "seqlens_k[%d] is %d; it is the sequence's length less 1, which with %d new "
                           "tokens, a past_key of %d and total_sequence_length %d must be from %d to %d",
                           batch, last, shape->q_len, node->past_slots, shape->kv_len, least, most);
    }
    node->op->ragged = true;
    node->op->cache_keys = (int)pt_max(shape->kv_len, node->past_slots);
    return true;
}

static bool check_positions(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    const pt_operand *ids = &node->position_ids;
    if (ids->values && !pt_tensor_expect(ids, "batch, tokens", PT_DIMS(shape->batch, shape->q_len), error))
        return false;
    for (int i = 0; i < shape->batch * shape->q_len; i++) {
        int position = pt_onnx_position_of(node, i / shape->q_len, i % shape->q_len);
        if (position < 0 || position >= node->cos_cache.dims.at[0])
            return pt_tensor_fail(&node->cos_cache, error, "it has no row for position %d, which %s gives",
                                  position, ids->values ? ids->name : node->seqlens_k.name);
        if (ids->values && position != (int)ids->values[i])
            pt_warn(node->warnings, "As in ONNX Runtime, a first prompt counts up from the first of "
                                    "position_ids, and ignores the rest.");
    }
    return true;
}

static bool describe_rotary(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    const pt_operand *cosines = &node->cos_cache;
    if (!pt_onnx_together(cosines, &node->sin_cache, error)) return false;
    if (!node->do_rotary) {
        if (cosines->values || node->position_ids.values)
            pt_warn(node->warnings, "cos_cache, sin_cache and position_ids do nothing without do_rotary.");
        return true;
    }
    if (!cosines->values)
        return pt_fail_in(error, "attributes.do_rotary", PT_INVALID,
                          "do_rotary needs cos_cache and sin_cache");
    if (!pt_tensor_expect(cosines, "positions, pairs", PT_DIMS(PT_ANY, PT_ANY), error) ||
        !pt_tensor_expect(&node->sin_cache, "the dims of cos_cache", cosines->dims, error))
        return false;
    op->rotary_dim = 2 * cosines->dims.at[1];
    op->interleaved = node->rotary_interleaved;
    if (op->rotary_dim > op->shape.head_dim)
        return pt_tensor_fail(cosines, error, "a head of %d has at most %d pairs", op->shape.head_dim,
                              op->shape.head_dim / 2);
    return check_positions(node, error);
}

static bool describe(pt_onnx_node *node, pt_error *error) {
    pt_attention_shape *shape = &node->op->shape;
    shape->kv_heads = node->kv_num_heads;
    shape->causal = true;
    shape->window = (int)pt_max(node->local_window_size, 0);
    return check_attributes(node, error) && describe_layout(node, error) && pt_onnx_check_past(node, error) &&
           describe_lengths(node, error) && describe_rotary(node, error);
}

const pt_onnx_schema pt_onnx_grouped = {attributes, inputs, describe};
