#include "formats/onnx/node.h"

bool pt_onnx_head_size(const pt_operand *tensor, int width, int heads, const char *counted_by, int *size,
                       pt_error *error) {
    *size = width / heads;
    if (width % heads)
        return pt_tensor_fail(tensor, error, "the width %d must be a multiple of %s (%d)", width, counted_by,
                              heads);
    return *size <= PT_MAX_HEAD_DIM ||
           pt_tensor_fail(tensor, error, "that makes heads of %d, and the limit is %d", *size,
                          PT_MAX_HEAD_DIM);
}

bool pt_onnx_together(const pt_operand *a, const pt_operand *b, pt_error *error) {
    return !a->values == !b->values ||
           pt_fail(error, PT_INVALID, "%s is given without %s; give both or neither",
                   (a->values ? a : b)->name, (a->values ? b : a)->name);
}

bool pt_onnx_scalar(const pt_operand *tensor, int least, int most, int *value, pt_error *error) {
    if (tensor->count != 1) return pt_tensor_fail(tensor, error, "it must hold one number");
    *value = (int)tensor->values[0];
    return (*value >= least && *value <= most) ||
           pt_fail(error, PT_INVALID, "%s is %d; with these inputs it must be from %d to %d", tensor->name,
                   *value, least, most);
}

void pt_onnx_separate_parts(pt_onnx_node *node) {
    pt_operator *op = node->op;
    const pt_attention_shape *shape = &op->shape;
    op->fresh[PT_QKV_Q] = pt_token_major(shape->q_heads, shape->q_len, shape->head_dim * sizeof(float));
    op->fresh[PT_QKV_K] = pt_token_major(shape->kv_heads, op->new_keys, shape->head_dim * sizeof(float));
    op->fresh[PT_QKV_V] = pt_token_major(shape->kv_heads, op->new_keys, shape->v_dim * sizeof(float));
    op->fresh[PT_QKV_K].offset_bytes = node->query.count * sizeof(float);
    op->fresh[PT_QKV_V].offset_bytes = (node->query.count + node->key.count) * sizeof(float);
}

bool pt_onnx_check_past(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    if (!pt_onnx_together(&node->past_key, &node->past_value, error)) return false;
    if (!node->past_key.values) return true;
    node->past_slots = node->past_key.dims.at[2];
    return pt_tensor_expect(&node->past_key, "batch, key heads, past length, head size",
                            PT_DIMS(shape->batch, shape->kv_heads, PT_ANY_OR_0, shape->head_dim), error) &&
           pt_tensor_expect(&node->past_value, "batch, key heads, past length, value head size",
                            PT_DIMS(shape->batch, shape->kv_heads, node->past_slots, shape->v_dim), error);
}

bool pt_onnx_even_past(pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    const pt_operand *length = &node->past_sequence_length;
    int past = node->past_slots;
    if (length->values && node->past_slots < op->new_keys)
        return pt_fail(error, PT_INVALID,
                       "%s needs a past with room for the %d new keys, and there is room for %d",
                       length->name, op->new_keys, node->past_slots);
    if (length->values && !pt_onnx_scalar(length, 0, node->past_slots - op->new_keys, &past, error))
        return false;
    op->shape.kv_len = past + op->new_keys;
    op->cache_keys = length->values ? node->past_slots : op->shape.kv_len;
    return true;
}
