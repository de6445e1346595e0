/* POST /attention: one of ONNX Runtime's attention operators, on given tensors. */
#include <stdio.h>
#include <stdlib.h>

#include "api/app.h"
#include "api/handlers.h"
#include "formats/onnx/onnx.h"
#include "jobs/queue.h"

static const double max_flops = 2e10, max_scores = 0x1p26, max_scratch_bytes = PT_GIB;

typedef struct {
    int operator_kind, backend, kernel, adapter;
    const cJSON *attributes, *inputs;
} options;

static const char *const backend_names[] = {"cpu", "webgpu", NULL}; /* as in pt_backend */

const pt_field pt_attention_fields[] = {
    {"operator", .type = PT_FIELD_CHOICE, .offset = offsetof(options, operator_kind),
     .choices = pt_onnx_operator_names, .required = true,
     .doc = "Attention, MultiHeadAttention or GroupQueryAttention"},
    {PT_FIELD(options, attributes, JSON), .shape = PT_SHAPE_OBJECT, .required = true,
     .doc = "the operator's, by ONNX Runtime's names"},
    {PT_FIELD(options, inputs, JSON), .shape = PT_SHAPE_TENSORS, .required = true,
     .doc = "tensors, by ONNX Runtime's names"},
    {PT_FIELD(options, backend, CHOICE), .choices = backend_names, .doc = "where the operator runs"},
    {PT_FIELD(options, kernel, CHOICE), .choices = pt_kernel_names, .doc = "which kernel"},
    {PT_FIELD(options, adapter, INT), 0, 0, INT32_MAX,
     .doc = "on WebGPU, its number in `GET /api/v1/backends`"},
    {0},
};

static bool check_work(const pt_operator *op, pt_error *error) {
    const pt_attention_shape *shape = &op->shape;
    double scores = (double)shape->batch * shape->q_heads * shape->q_len * shape->kv_len;
    double flops = 2 * scores * (shape->head_dim + shape->v_dim) + pt_operator_projection_flops(op);
    if (scores > max_scores)
        return pt_fail(error, PT_INVALID,
                       "batch, heads, tokens and keys make %.0f scores; the limit of a call is %.0f", scores,
                       max_scores);
    return flops <= max_flops ||
           pt_fail(error, PT_INVALID, "the call would take %.3g FLOPs; the limit is %.3g", flops, max_flops);
}

static bool choose_target(pt_app *app, const options *given, pt_operation *call, pt_error *error) {
    call->target = (pt_bench_target){.backend = given->backend, .adapter = given->adapter};
    if (given->backend != PT_BACKEND_CPU) return pt_queue_check_target(app->queue, &call->target, error);
    if (given->adapter) return pt_refuse(error, "adapter", "is for `backend` webgpu, not cpu");
    pt_cpu_options cpu = {0};
    if (!pt_cpu_options_resolve(&cpu, error)) return false;
    call->target.threads = cpu.threads;
    snprintf(call->target.isa, sizeof call->target.isa, "%s", cpu.isa);
    double bytes = pt_cpu_plan_bytes(&call->op.shape, call->kernel, cpu);
    return bytes <= max_scratch_bytes ||
           pt_fail(error, PT_INVALID,
                   "the %s kernel would need %.3g GiB of scratch memory; the limit is %g GiB",
                   pt_kernel_names[call->kernel], bytes / PT_GIB, max_scratch_bytes / PT_GIB);
}

static bool run(pt_app *app, const options *given, pt_onnx_call *call, pt_out *out, pt_error *error) {
    pt_message message = {.kind = PT_MESSAGE_OPERATE,
                          .operation = {.kernel = given->kernel, .op = call->op},
                          .payload = call->block,
                          .payload_bytes = (size_t)pt_operator_block_bytes(&call->op)};
    if (!check_work(&call->op, error) || !choose_target(app, given, &message.operation, error) ||
        !pt_kernel_call_run(pt_queue_kernel_calls(app->queue), &message, error))
        return false;
    free(call->block);
    call->block = message.payload;
    pt_out_object(out, NULL);
    if (!pt_onnx_write_outputs(out, call, error)) return false;
    pt_out_string(out, "device", message.device_name);
    pt_out_warnings(out, &call->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_attention(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    options given;
    if (!pt_fields_read(request->fields, "", pt_attention_fields, &given, error)) return false;
    pt_onnx_call call = {.kind = given.operator_kind};
    bool ok = pt_onnx_lower(given.attributes, given.inputs, &call, error) &&
              run(app, &given, &call, &reply->out, error);
    free(call.block);
    return ok;
}
