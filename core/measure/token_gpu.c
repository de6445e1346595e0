#include "measure/token_gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/webgpu/step.h"
#include "measure/gpu_bench.h"
#include "measure/gpu_timing.h"

/* WebGPU does not tell how much memory a device has. Nearly any GPU has room for the first of these. The
 * second may fail, but is asked for only where the fewest layers need it. */
static const double UNKNOWN_WHOLE_BYTES = 1.5 * PT_GIB, UNKNOWN_MOST_BYTES = 6 * PT_GIB;
static const double SOFTWARE_WHOLE_BYTES = 128 * PT_MIB, SOFTWARE_MOST_BYTES = 1 * PT_GIB;
static const double MOST_BYTES = 128 * PT_GIB;

/* Of one step at the device's limits. Timing it takes at least five. */
static const double MAX_STEP_SECONDS = 2, MAX_SOFTWARE_STEP_SECONDS = 8;

pt_token_room pt_gpu_token_room(const pt_device_limits *limits) {
    double cold_bytes = pt_gpu_cold_bytes(&(pt_gpu_adapter){.software = limits && limits->software});
    if (!limits) return (pt_token_room){MOST_BYTES, MOST_BYTES, cold_bytes};
    if (limits->software) return (pt_token_room){SOFTWARE_WHOLE_BYTES, SOFTWARE_MOST_BYTES, cold_bytes};
    if (!(limits->memory_bytes > 0))
        return (pt_token_room){UNKNOWN_WHOLE_BYTES, UNKNOWN_MOST_BYTES, cold_bytes};
    return (pt_token_room){fmin(limits->memory_bytes / 2, MOST_BYTES),
                           fmin(0.8 * limits->memory_bytes, MOST_BYTES), cold_bytes};
}

static double least_seconds(const pt_graph *graph, const pt_node *node, const pt_device_limits *limits) {
    double bytes = pt_node_read_bytes(graph, node, NULL), flops = pt_node_flops(graph, node);
    /* An emulator is slow at any load, cached or not, and a kernel loads about a byte for each multiply-add.
     */
    if (limits->software) bytes += flops / 2;
    return fmax(bytes / limits->bytes_per_s, flops / limits->flops_per_s);
}

static bool is_in_time(const pt_graph *graph, const pt_device_limits *limits, pt_error *error) {
    double seconds = 0, most = limits->software ? MAX_SOFTWARE_STEP_SECONDS : MAX_STEP_SECONDS;
    for (int i = 0; i < graph->node_count; i++) seconds += least_seconds(graph, &graph->nodes[i], limits);
    return seconds <= most ||
           pt_fail_in(
               error, "kv_len", PT_INVALID,
               "one step of %d layers at `kv_len` %d would take at least %.1f s on %s, and the limit is %g "
               "s; lower `kv_len`, `batch` or `timed_layers`",
               graph->layers, graph->kv_len, seconds, limits->name, most);
}

bool pt_gpu_token_admit(const pt_graph *graph, const pt_device_limits *limits, pt_error *error) {
    if (limits && !is_in_time(graph, limits, error)) return false;
    pt_gpu_plan *plan = pt_gpu_plan_new(&pt_gpu_ample_adapter);
    pt_gpu_step_node *nodes = calloc((size_t)graph->node_count, sizeof *nodes);
    bool ok = (plan && nodes) || pt_fail_memory(error);
    if (ok) pt_gpu_add_step(plan, graph, nodes);
    ok = ok && (!plan->failure.kind || pt_fail(error, plan->failure.kind, "%s", plan->failure.text));
    free(nodes);
    pt_gpu_plan_free(plan);
    return ok;
}

/* Timestamps cut a call into many compute passes, and each costs the same few microseconds, which would
 * swell the small ops. Together they cost what the stages took beyond an ordinary call; but noise adds to
 * that, and no stretch was all overhead. */
static void remove_overhead(const pt_gpu_plan *plan, double call_seconds, double *stage_seconds) {
    int stretches[PT_GPU_MAX_STAGES] = {0}, count = 0;
    for (int i = plan->setup_passes; i < plan->pass_count; i++)
        if (i == plan->setup_passes || plan->passes[i].stage != plan->passes[i - 1].stage) {
            stretches[plan->passes[i].stage]++;
            count++;
        }
    double excess = -call_seconds, shortest = INFINITY;
    for (int stage = 0; stage < plan->stage_count; stage++) {
        excess += stage_seconds[stage];
        shortest = fmin(shortest, stage_seconds[stage] / stretches[stage]);
    }
    double overhead = fmax(fmin(excess / count, 0.9 * shortest), 0);
    for (int stage = 0; stage < plan->stage_count; stage++)
        stage_seconds[stage] -= stretches[stage] * overhead;
}

/* What one run needs. */
typedef struct {
    const pt_graph *graph;
    pt_gpu_plan *plan;
    pt_gpu_step_node *nodes;
    const float **outputs;
    double *node_seconds;
    pt_gpu_outcome outcome;
} attempt;

/* Results are summed by name and `repeats`, as stages are, so a stage's first node can take all its time. */
static bool deal_stages(attempt *a, double call_seconds, pt_error *error) {
    double *stage_seconds = a->outcome.stage_seconds, total = 0;
    if (a->outcome.stage_count != a->plan->stage_count)
        return pt_fail(error, PT_INTERNAL, "%s timed %d of the step's %d kinds of op", a->plan->adapter.name,
                       a->outcome.stage_count, a->plan->stage_count);
    if (a->outcome.timestamps) remove_overhead(a->plan, call_seconds, stage_seconds);
    for (int i = 0; i < a->graph->node_count; i++) {
        if (a->nodes[i].stage < 0) continue;
        total += a->node_seconds[i] = fmax(stage_seconds[a->nodes[i].stage], 0);
        stage_seconds[a->nodes[i].stage] = 0;
    }
    return total > 0 || pt_fail(error, PT_INTERNAL, "the clock of %s gave no time to any op of the step",
                                a->plan->adapter.name);
}

static void explain_lack_of_memory(const pt_graph *graph, pt_error *error) {
    if (!strstr(error->text, "out of memory")) return;
    pt_error_prefix(
        error,
        "the GPU has no room for the %.2g GiB of %d layers at `kv_len` %d; lower `kv_len`, `batch` or "
        "`timed_layers`, or close other programs: ",
        pt_graph_held_bytes(graph) / PT_GIB, graph->layers, graph->kv_len);
}

static void choose_tile(pt_gpu_host *host, const pt_graph *graph) {
    const pt_node *node = graph->nodes, *end = graph->nodes + graph->node_count;
    while (node < end && node->kind != PT_NODE_ATTEND) node++;
    if (node < end) pt_gpu_choose_tile(host, &node->shape, PT_KERNEL_FLASH);
}

static bool time_step(attempt *a, pt_gpu_host *host, pt_token_result *result, pt_error *error) {
    pt_gpu_add_step(a->plan, a->graph, a->nodes);
    a->outcome.output = malloc(pt_gpu_plan_output_bytes(a->plan) + 1);
    if (!a->outcome.output) return pt_fail_memory(error);
    pt_token_run run = {.node_seconds = a->node_seconds, .outputs = a->outputs};
    if (!pt_gpu_time_fully(host, a->plan, &a->outcome, &run.step, error)) {
        if (!a->plan->failure.kind) explain_lack_of_memory(a->graph, error);
        return false;
    }
    for (int i = 0; i < a->graph->node_count; i++)
        if (a->nodes[i].is_read) a->outputs[i] = (const float *)a->outcome.output + a->nodes[i].output_at;
    return deal_stages(a, run.step.median_seconds, error) && pt_token_conclude(a->graph, &run, result, error);
}

bool pt_gpu_token_run(pt_gpu_host *host, const pt_device_limits *limits, const pt_graph *graph,
                      pt_token_result *result, pt_error *error) {
    if (!is_in_time(graph, limits, error)) return false;
    pt_gpu_keep_rates(host, limits);
    choose_tile(host, graph);
    size_t nodes = (size_t)graph->node_count;
    attempt a = {.graph = graph,
                 .plan = pt_gpu_plan_new(&host->adapter),
                 .nodes = calloc(nodes, sizeof *a.nodes),
                 .outputs = calloc(nodes, sizeof *a.outputs),
                 .node_seconds = calloc(nodes, sizeof *a.node_seconds)};
    bool ok = a.plan && a.nodes && a.outputs && a.node_seconds ? time_step(&a, host, result, error)
                                                               : pt_fail_memory(error);
    free(a.outcome.output);
    free(a.node_seconds);
    free(a.outputs);
    free(a.nodes);
    pt_gpu_plan_free(a.plan);
    return ok;
}
