#include "webgpu_steps.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/check.h"
#include "kernels/webgpu/step.h"
#include "measure/token_graph.h"
#include "token_models.h"

typedef struct {
    const char *model; /* of token_models.h */
    pt_type weights;
    pt_token_case token;
    enum {
        AS_SOFTWARE,
        AS_GPU,       /* which spreads more threads along a row */
        AS_SMALL_GPU, /* whose buffers and bindings cut most matrices */
    } pose;
} webgpu_step;

/* A software adapter takes long to compile a shader, so these are few. The first of them meet every format,
 * model and cache. */
enum { ESSENTIAL_STEPS = 12 };
static const webgpu_step steps[] = {
    {"grouped", PT_Q4_K, {1, 1, 70, PT_STORAGE_F16, 0}, AS_GPU},
    {"grouped", PT_Q5_K, {1, 1, 1, PT_STORAGE_F16, 0}, AS_SOFTWARE},
    {"grouped", PT_Q6_K, {1, 1, 9, PT_STORAGE_F16, 0}, AS_SMALL_GPU},
    {"grouped", PT_Q4_0, {8, 2, 12, PT_STORAGE_F32, 0}, AS_SOFTWARE},
    {"windowed", PT_Q5_0, {1, 3, 33, PT_STORAGE_Q8_0, 0}, AS_SOFTWARE},
    {"windowed", PT_Q5_1, {3, 1, 1, PT_STORAGE_Q8_0, 0}, AS_GPU},
    {"learned", PT_BF16, {1, 1, 20, PT_STORAGE_BF16, 0}, AS_GPU},
    {"learned", PT_F32, {1, 1, 3, PT_STORAGE_BF16, 0}, AS_SMALL_GPU},
    {"routed", PT_MXFP4, {1, 1, 40, PT_STORAGE_F16, 0}, AS_SMALL_GPU},
    {"latent", PT_F16, {1, 3, 18, PT_STORAGE_Q8_0, 0}, AS_SMALL_GPU},
    {"grouped", PT_Q8_0, {1, 1, 2, PT_STORAGE_F16, 0}, AS_SOFTWARE},
    {"grouped", PT_Q4_1, {1, 1, 2, PT_STORAGE_F16, 0}, AS_SOFTWARE},

    {"grouped", PT_F32, {16, 1, 5, PT_STORAGE_F16, 0}, AS_SMALL_GPU},
    {"learned", PT_F16, {5, 1, 20, PT_STORAGE_BF16, 0}, AS_SOFTWARE},
    {"routed", PT_F16, {16, 1, 7, PT_STORAGE_F16, 0}, AS_SMALL_GPU},
    {"latent", PT_Q8_0, {1, 1, 50, PT_STORAGE_F16, 0}, AS_GPU},
};

static pt_graph *graph_of(const webgpu_step *step) {
    pt_model *model = token_model(step->model, step->weights);
    pt_graph *graph =
        pt_token_graph(model, &step->token, (pt_token_room){INFINITY, INFINITY, 0}, &(pt_error){0});
    assert(graph);
    pt_model_free(model);
    return graph;
}

static pt_gpu_adapter posing(pt_gpu_adapter adapter, const webgpu_step *step) {
    adapter.software = step->pose == AS_SOFTWARE;
    if (step->pose != AS_SMALL_GPU) return adapter;
    /* A cache, an output and attention's parts must each fit a buffer, and an output one binding. */
    int tokens = step->token.batch * step->token.q_len;
    adapter.max_binding_bytes = tokens > 1 ? 52000 : 13000;
    adapter.max_buffer_bytes = tokens > 1 ? 100003 : 30003;
    adapter.max_groups = 23;
    return adapter;
}

static bool check_outputs(const pt_graph *graph, const pt_gpu_step_node *nodes, const float *output,
                          pt_error *error) {
    const float **outputs = calloc((size_t)graph->node_count, sizeof *outputs);
    assert(outputs);
    for (int i = 0; i < graph->node_count; i++)
        outputs[i] = nodes[i].is_read ? output + nodes[i].output_at : NULL;
    pt_graph_verdict verdict;
    bool checked = pt_graph_check(graph, outputs, false, &verdict) && verdict.checked == graph->node_count;
    free(outputs);
    return (checked && verdict.error <= PT_NODE_TOLERANCE) ||
           pt_fail(error, PT_INTERNAL, "of %d nodes checked, node %d (%s) is wrong by %g", verdict.checked,
                   verdict.node, graph->nodes[verdict.node].name, verdict.error);
}

static bool check_step(pt_gpu_host *host, const webgpu_step *step, pt_error *error) {
    pt_graph *graph = graph_of(step);
    pt_gpu_adapter adapter = posing(host->adapter, step);
    pt_gpu_plan *plan = pt_gpu_plan_new(&adapter);
    pt_gpu_step_node *nodes = calloc((size_t)graph->node_count, sizeof *nodes);
    assert(plan && nodes);
    pt_gpu_add_step(plan, graph, nodes);
    for (int i = 0; i < plan->buffer_count; i++) assert(plan->buffers[i].bytes <= adapter.max_buffer_bytes);
    for (const pt_gpu_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        for (int i = 0; i < pass->binding_count; i++)
            assert(pass->bindings[i].bytes <= adapter.max_binding_bytes);

    plan->stage_count = 0;
    pt_gpu_outcome outcome = {.output = malloc(pt_gpu_plan_output_bytes(plan) + 1)};
    bool ok =
        pt_gpu_plan_run(plan, host, &outcome, error) && check_outputs(graph, nodes, outcome.output, error);
    free(outcome.output);
    free(nodes);
    pt_gpu_plan_free(plan);
    free(graph);
    return ok;
}

bool check_webgpu_steps(pt_gpu_host *host, bool only_essential, pt_error *error) {
    for (size_t i = 0; i < (only_essential ? ESSENTIAL_STEPS : PT_COUNT(steps)); i++) {
        if (check_step(host, &steps[i], error)) continue;
        pt_error_prefix(error, "in step %zu (%s), ", i, steps[i].model);
        return false;
    }
    return true;
}
