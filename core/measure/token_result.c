#include "measure/token_result.h"

#include <assert.h>
#include <string.h>

#include "kernels/check.h"

static pt_token_op *op_named(pt_token_result *result, const char name[PT_NODE_NAME_BYTES]) {
    for (int i = 0; i < result->op_count; i++)
        if (strcmp(result->ops[i].name, name) == 0) return &result->ops[i];
    assert(result->op_count < PT_MAX_TOKEN_OPS);
    pt_token_op *op = &result->ops[result->op_count++];
    memcpy(op->name, name, sizeof op->name);
    return op;
}

static void scale_up(const pt_graph *graph, const pt_token_run *run, pt_token_result *result) {
    double timed = 0, whole = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const pt_node *node = &graph->nodes[i];
        pt_token_op *op = op_named(result, node->name);
        double bytes =
            pt_node_read_bytes(graph, node, node->picks == PT_NO_NODE ? NULL : run->outputs[node->picks]);
        op->seconds += node->repeats * run->node_seconds[i];
        op->bytes += node->repeats * bytes;
        double flops = node->repeats * pt_node_flops(graph, node);
        op->flops += flops;
        if (run->rounds_inputs && node->kind == PT_NODE_PRODUCT &&
            pt_format_is_quantised(pt_format_of(node->weights.type)))
            op->int8_flops += flops;
        result->timed_bytes += bytes;
        timed += run->node_seconds[i];
        whole += node->repeats * run->node_seconds[i];
    }
    assert(timed > 0);
    for (int i = 0; i < result->step.sample_count; i++) result->step.sample_seconds[i] *= whole / timed;
    pt_bench_summarise(&result->step);
    for (pt_token_op *op = result->ops; op < result->ops + result->op_count; op++) {
        op->seconds *= result->step.median_seconds / whole;
        result->bytes += op->bytes;
        result->flops += op->flops;
    }
}

bool pt_token_conclude(const pt_graph *graph, const pt_token_run *run, pt_token_result *result,
                       pt_error *error) {
    pt_graph_verdict verdict;
    if (!pt_graph_check(graph, run->outputs, run->rounds_inputs, &verdict)) return pt_fail_memory(error);
    assert(verdict.checked);
    if (verdict.error > PT_NODE_TOLERANCE)
        return pt_fail(
            error, PT_INTERNAL,
            "%s (%s) is wrong by %.2g of its size (at most %.0e is allowed), so the step's time is "
            "not reported",
            graph->nodes[verdict.node].name, run->step.method, verdict.error, PT_NODE_TOLERANCE);
    *result = (pt_token_result){.step = run->step,
                                .timed_seconds = run->step.median_seconds,
                                .layers = graph->layers,
                                .model_layers = graph->model_layers,
                                .may_be_cached = graph->may_be_cached,
                                .is_scaled = pt_graph_is_scaled(graph)};
    result->step.max_abs_error = verdict.error;
    scale_up(graph, run, result);
    return true;
}
