#include <math.h>
#include <string.h>

#include "formats/onnx/node.h"

#define ROTARY_BASE 10000.0 /* Attention has no attribute for it */

/* Returns the end of the copy. */
static float *copy_values(float *to, const pt_operand *tensor) {
    if (!tensor->count) return to;
    memcpy(to, tensor->values, tensor->count * sizeof *to);
    return to + tensor->count;
}

static void fill_projection(const pt_onnx_node *node, const pt_operator_memory *memory) {
    const pt_operator *op = node->op;
    float *input = memory->at[PT_BUFFER_INPUT], *weights = memory->at[PT_BUFFER_WEIGHTS];
    for (size_t at = 0; at < node->input.count; at += op->hidden, input += pt_operator_depth(op))
        memcpy(input, node->input.values + at, op->hidden * sizeof *input);
    const float *next = node->weights.values;
    for (int row = 0; row < op->hidden; row++)
        for (int column = 0; column < pt_operator_columns(op); column++)
            weights[pt_operator_weight_at(op, row, column)] = *next++;
}

static void fill_lengths(const pt_onnx_node *node, int32_t *pasts, int32_t *lengths) {
    for (int batch = 0; batch < node->op->shape.batch; batch++) {
        pasts[batch] = pt_onnx_past_of(node, batch);
        lengths[batch] = (int32_t)node->seqlens_k.values[batch] + 1;
    }
}

static void fill_angles(const pt_onnx_node *node, int batch, int token, float *angles) {
    const pt_operator *op = node->op;
    int pairs = op->rotary_dim / 2;
    if (node->cos_cache.values) {
        size_t row = (size_t)pt_onnx_position_of(node, batch, token) * pairs;
        memcpy(angles, node->cos_cache.values + row, pairs * sizeof *angles);
        memcpy(angles + pairs, node->sin_cache.values + row, pairs * sizeof *angles);
        return;
    }
    for (int pair = 0; pair < pairs; pair++) {
        double angle = (op->shape.kv_len - op->new_keys + token) * pow(ROTARY_BASE, -(double)pair / pairs);
        angles[pair] = (float)cos(angle);
        angles[pairs + pair] = (float)sin(angle);
    }
}

/* What lies beyond a ragged sequence's own past is left out, as ONNX Runtime leaves it out. */
static void fill_cache(const pt_onnx_node *node, const pt_operator_memory *memory, pt_qkv part,
                       const float *past) {
    const pt_operator *op = node->op;
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    pt_rows cache = pt_layout_rows(memory->at[step.target], step.to);
    for (int batch = 0; batch < op->shape.batch; batch++) {
        size_t keys = op->ragged ? pt_operator_past(op, memory, batch) : node->past_slots;
        for (int head = 0; head < step.heads; head++, past += (size_t)node->past_slots * step.width)
            memcpy(pt_row(&cache, batch, head, 0), past, keys * cache.token_bytes);
    }
}

void pt_onnx_fill(const pt_onnx_node *node, const pt_operator_memory *memory) {
    const pt_operator *op = node->op;
    if (op->hidden) fill_projection(node, memory);
    copy_values(copy_values(copy_values(memory->at[PT_BUFFER_FRESH], &node->query), &node->key),
                &node->value);
    copy_values(memory->at[PT_BUFFER_BIAS], &node->bias);
    pt_onnx_fill_addends(node, memory);
    if (op->ragged) fill_lengths(node, memory->at[PT_BUFFER_PASTS], memory->at[PT_BUFFER_LENGTHS]);

    float *angles = memory->at[PT_BUFFER_ANGLES];
    for (int i = 0; angles && i < op->shape.batch * op->shape.q_len; i++, angles += op->rotary_dim)
        fill_angles(node, i / op->shape.q_len, i % op->shape.q_len, angles);

    if (!node->past_slots) return;
    const float *both = node->past.values;
    fill_cache(node, memory, PT_QKV_K, both ? both : node->past_key.values);
    fill_cache(node, memory, PT_QKV_V, both ? both + node->past.count / 2 : node->past_value.values);
}
