/* Every kind of mask becomes one addend, and the position bias another. Masking adds a finite value, so a
 * query whose keys are all masked still attends to them. */
#include <math.h>

#include "formats/onnx/node.h"

/* Kernels take the very lowest f32 values for minus infinity, and two addends must not reach them. */
#define LEAST_ADDEND (-1e30f)

static bool check_lengths(const pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    const pt_operand *mask = &node->mask;
    int size = mask->dims.at[0], batch = shape->batch;
    if (size != batch && size != 2 * batch && size != 3 * batch + 2)
        return pt_tensor_fail(mask, error,
                              "with one axis it must hold %d key lengths, %d ends and starts, or %d lengths "
                              "and offsets",
                              batch, 2 * batch, 3 * batch + 2);
    for (int i = 0; i < (size == 2 * batch ? size : batch); i++)
        if (mask->values[i] < 0 || (int)mask->values[i] > shape->kv_len)
            return pt_fail(error, PT_INVALID, "%s[%d] is %.0f; it must be from 0 to the number of keys, %d",
                           mask->name, i, mask->values[i], shape->kv_len);
    if (size > 2 * batch)
        pt_warn(node->warnings,
                "As on ONNX Runtime's CPU, only the key lengths of %s count, not its offsets.", mask->name);
    return true;
}

static bool check_mask(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    const pt_operand *mask = &node->mask;
    int batch = shape->batch, keys = shape->kv_len, side = mask->dims.at[3];
    if (pt_tensor_has(mask, PT_DIMS(batch, 1)) || pt_tensor_has(mask, PT_DIMS(1, 1))) return true;
    node->op->addends[0] = (pt_addend_dims){batch, 1, mask->dims.rank > 2 ? shape->q_len : 1};
    switch (mask->dims.rank) {
    case 1: return check_lengths(node, error);
    case 2: return pt_tensor_expect(mask, "batch, past and new keys", PT_DIMS(batch, keys), error);
    case 3:
        return pt_tensor_expect(mask, "batch, tokens, past and new keys", PT_DIMS(batch, shape->q_len, keys),
                                error);
    case 4:
        side = (int)pt_max(side, keys - node->op->new_keys + pt_max(shape->q_len, node->op->new_keys));
        return pt_tensor_expect(mask, "batch, 1, M, M with M at least the past and new tokens",
                                PT_DIMS(batch, 1, side, side), error);
    default: return pt_tensor_fail(mask, error, "it must have from 1 to 4 axes");
    }
}

static bool check_position_bias(pt_onnx_node *node, pt_error *error) {
    const pt_attention_shape *shape = &node->op->shape;
    const int *dims = node->attention_bias.dims.at;
    pt_addend_dims wanted = {dims[0] == 1 ? 1 : shape->batch, dims[1] == 1 ? 1 : shape->q_heads,
                             shape->q_len};
    node->op->addends[1] = wanted;
    return pt_tensor_expect(&node->attention_bias, "batch or 1, num_heads or 1, tokens, past and new keys",
                            PT_DIMS(wanted.batches, wanted.heads, wanted.queries, shape->kv_len), error);
}

bool pt_onnx_check_addends(pt_onnx_node *node, pt_error *error) {
    return (!node->mask.values || check_mask(node, error)) &&
           (!node->attention_bias.values || check_position_bias(node, error));
}

static bool keeps(const pt_onnx_node *node, size_t batch, int query, int key) {
    const pt_attention_shape *shape = &node->op->shape;
    const pt_operand *mask = &node->mask;
    const int *dims = mask->dims.at;
    switch (mask->dims.rank) {
    case 1:
        return key < (int)mask->values[batch] &&
               (dims[0] != 2 * shape->batch || key >= (int)mask->values[shape->batch + batch]);
    case 2: return mask->values[batch * dims[1] + key] > 0;
    case 3: return mask->values[(batch * dims[1] + query) * dims[2] + key] > 0;
    default: query += shape->kv_len - node->op->new_keys;
    }
    return mask->values[(batch * dims[2] + query) * dims[3] + key] > 0;
}

void pt_onnx_fill_addends(const pt_onnx_node *node, const pt_operator_memory *memory) {
    float *mask = memory->at[PT_BUFFER_MASK], filter = fmaxf((float)node->mask_filter_value, LEAST_ADDEND);
    for (int batch = 0; batch < node->op->addends[0].batches; batch++)
        for (int query = 0; query < node->op->addends[0].queries; query++)
            for (int key = 0; key < node->op->shape.kv_len; key++)
                *mask++ = keeps(node, batch, query, key) ? 0 : filter;

    float *bias = memory->at[PT_BUFFER_POSITION_BIAS];
    for (size_t i = 0; i < node->attention_bias.count; i++) {
        float value = node->attention_bias.values[i];
        bias[i] = isinf(value) ? value : fmaxf(value, LEAST_ADDEND);
    }
}
