#include "formats/onnx/onnx.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/onnx/node.h"

const char *const pt_onnx_operator_names[] = {"Attention", "MultiHeadAttention", "GroupQueryAttention", NULL};
static const pt_onnx_schema *const schemas[] = {&pt_onnx_attention, &pt_onnx_multi_head, &pt_onnx_grouped};

static const pt_field common_attributes[] = {
    {PT_FIELD(pt_onnx_node, num_heads, INT), 0, 1, PT_MAX_HEADS, .required = true, .doc = "query heads"},
    {PT_FIELD(pt_onnx_node, scale, REAL), 0, -1e30, 1e30, .doc = "of the scores; 0 for 1/sqrt(head size)"},
    {0},
};

static const pt_operator_buffer results[] = {PT_BUFFER_OUTPUT, PT_BUFFER_KEY_CACHE, PT_BUFFER_VALUE_CACHE};

static pt_operand *tensor_of(pt_onnx_node *node, const pt_onnx_input *input) {
    return (pt_operand *)((char *)node + input->offset);
}

static bool check_input_name(pt_onnx_operator kind, const char *name, pt_error *error) {
    pt_nearest nearest = {.typed = name};
    for (const pt_onnx_input *input = schemas[kind]->inputs; input->name; input++) {
        if (strcmp(input->name, name) == 0) return true;
        pt_nearest_offer(&nearest, input->name);
    }
    return pt_fail(error, PT_INVALID, "\"%.64s\" is not an input of %s; the nearest is \"%s\"", name,
                   pt_onnx_operator_names[kind], nearest.best);
}

static bool read_inputs(pt_onnx_operator kind, const cJSON *inputs, pt_onnx_node *node, pt_error *error) {
    if (!cJSON_IsObject(inputs))
        return pt_fail(error, PT_INVALID, "inputs must be an object that holds tensors by name");
    for (const cJSON *member = inputs->child; member; member = member->next)
        if (!check_input_name(kind, member->string, error)) return false;
    for (const pt_onnx_input *input = schemas[kind]->inputs; input->name; input++) {
        const cJSON *json = pt_json_get(inputs, input->name);
        tensor_of(node, input)->name = input->name;
        if (json && !cJSON_IsNull(json)) {
            if (!pt_tensor_read(json, input->name, input->kind, tensor_of(node, input), error)) return false;
        } else if (input->required) {
            return pt_fail(error, PT_INVALID, "%s needs the input %s", pt_onnx_operator_names[kind],
                           input->name);
        }
    }
    return true;
}

static size_t result_values(const pt_operator *op, pt_operator_buffer buffer) {
    return (size_t)pt_operator_buffer_bytes(op, buffer) / sizeof(float);
}

static bool check_size(const pt_operator *op, pt_error *error) {
    if (pt_operator_block_bytes(op) > PT_MAX_OPERATOR_BYTES)
        return pt_fail(error, PT_INVALID, "the operator's tensors would take %.0f MiB; the limit is %d MiB",
                       ceil(pt_operator_block_bytes(op) / 0x1p20), PT_MAX_OPERATOR_BYTES >> 20);
    size_t values = 0;
    for (size_t i = 0; i < PT_COUNT(results); i++) values += result_values(op, results[i]);
    return values <= PT_MAX_TENSOR_VALUES ||
           pt_fail(error, PT_INVALID, "the outputs would hold %zu values; the limit is %d", values,
                   PT_MAX_TENSOR_VALUES);
}

static bool describe(const pt_onnx_schema *schema, pt_onnx_node *node, pt_error *error) {
    pt_operator *op = node->op;
    op->shape.q_heads = op->shape.kv_heads = node->num_heads;
    if (!schema->describe(node, error) || !pt_attention_shape_check(&op->shape, error)) return false;
    op->scale = (float)(node->scale != 0 ? node->scale : 1 / sqrt(op->shape.head_dim));
    op->has_bias = node->bias.values;
    return (!op->has_bias || pt_tensor_expect(&node->bias, "the widths of Q, K and V together",
                                              PT_DIMS(pt_operator_columns(op)), error)) &&
           pt_onnx_check_addends(node, error) && check_size(op, error);
}

static bool allocate_and_fill(const pt_onnx_node *node, pt_onnx_call *call, pt_error *error) {
    call->block = calloc((size_t)pt_operator_block_bytes(&call->op), 1);
    if (!call->block) return pt_fail_memory(error);
    pt_operator_memory memory = pt_operator_spread(&call->op, call->block);
    pt_onnx_fill(node, &memory);
    return true;
}

bool pt_onnx_lower(const cJSON *attributes, const cJSON *inputs, pt_onnx_call *call, pt_error *error) {
    const pt_onnx_schema *schema = schemas[call->kind];
    pt_onnx_node node = {.op = &call->op, .warnings = &call->warnings};
    const pt_binding bindings[] = {{common_attributes, &node}, {schema->attributes, &node}, {0}};
    bool ok = pt_fields_read_all(attributes, "attributes.", bindings, error) &&
              read_inputs(call->kind, inputs, &node, error) && describe(schema, &node, error) &&
              allocate_and_fill(&node, call, error);
    /* What no attribute is blamed for follows from the tensors. */
    if (!ok && strncmp(error->field, "attributes", strlen("attributes")) != 0)
        pt_error_blame(error, "inputs");
    for (const pt_onnx_input *input = schema->inputs; input->name; input++)
        free(tensor_of(&node, input)->values);
    return ok;
}

static bool check_finite(const pt_operator *op, const pt_operator_memory *memory, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(results); i++) {
        const float *values = memory->at[results[i]], *end = values + result_values(op, results[i]);
        for (; values < end; values++)
            if (!isfinite(*values))
                return pt_fail(error, PT_UNSUPPORTED,
                               "the result overflows f32; make the inputs or the scale smaller");
    }
    return true;
}

bool pt_onnx_write_outputs(pt_out *out, const pt_onnx_call *call, pt_error *error) {
    const pt_operator *op = &call->op;
    const pt_attention_shape *shape = &op->shape;
    pt_operator_memory memory = pt_operator_spread(op, call->block);
    if (!check_finite(op, &memory, error)) return false;
    const float *keys = memory.at[PT_BUFFER_KEY_CACHE], *values = memory.at[PT_BUFFER_VALUE_CACHE];
    int batch = shape->batch, heads = shape->kv_heads;

    pt_out_object(out, "outputs");
    pt_tensor_write(out, "output", PT_DIMS(batch, shape->q_len, shape->q_heads * shape->v_dim),
                    memory.at[PT_BUFFER_OUTPUT]);
    if (call->kind != PT_ONNX_ATTENTION) {
        pt_tensor_write(out, "present_key", PT_DIMS(batch, heads, op->cache_keys, shape->head_dim), keys);
        pt_tensor_write(out, "present_value", PT_DIMS(batch, heads, op->cache_keys, shape->v_dim), values);
    } else if (shape->v_dim == shape->head_dim) {
        pt_tensor_write_start(out, "present", PT_DIMS(2, batch, heads, op->cache_keys, shape->head_dim));
        pt_tensor_write_values(out, keys, result_values(op, PT_BUFFER_KEY_CACHE));
        pt_tensor_write_values(out, values, result_values(op, PT_BUFFER_VALUE_CACHE));
        pt_tensor_write_end(out);
    }
    pt_out_end(out);
    return true;
}
