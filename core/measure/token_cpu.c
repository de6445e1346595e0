#include "measure/token_cpu.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "attention/cpu/isa.h"
#include "attention/cpu/machine.h"
#include "base/clock.h"
#include "base/statistics.h"
#include "kernels/cpu/products.h"
#include "kernels/cpu/step.h"
#include "measure/contention.h"
#include "measure/cpu_bench.h"
#include "measure/cpu_workload.h"

enum { MIN_SAMPLES = 5, CONTENTION_CHECKS = 5 };
static const double WARM_UP_SECONDS = 0.05, SAMPLING_SECONDS = 0.5;

/* Filling more would take longer than timing it, for each length, and tell no more. */
static const double MOST_WHOLE_BYTES = 16 * PT_GIB;

/* Admission must be quick and always give the same answer, so it assumes a modest machine. */
static const double MODEST_FLOPS_PER_LANE_S = 4e9, MODEST_BYTES_PER_S = 5e9;

pt_token_room pt_cpu_token_room(void) {
    double free_bytes = fmax(pt_machine_read("").available_bytes, 0);
    return (pt_token_room){.whole_bytes = fmin(free_bytes / 2, MOST_WHOLE_BYTES),
                           .most_bytes = 0.8 * free_bytes,
                           .cold_bytes = PT_COLD_BYTES};
}

bool pt_cpu_token_admit(const pt_graph *graph, pt_cpu_options options, pt_error *error) {
    if (!pt_cpu_options_resolve(&options, error)) return false;
    double lanes =
        (double)pt_min(options.threads, pt_cpu_default_threads()) * pt_isa_find(options.isa)->lanes;
    double step_seconds = 0;
    for (const pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        step_seconds += fmax(pt_node_flops(graph, node) / (lanes * MODEST_FLOPS_PER_LANE_S),
                             pt_node_read_bytes(graph, node, NULL) / MODEST_BYTES_PER_S);
    double seconds = (1 + MIN_SAMPLES) * step_seconds + pt_graph_held_bytes(graph) / MODEST_BYTES_PER_S;
    return seconds <= PT_CPU_CASE_CAP_SECONDS ||
           pt_refuse(
               error, "kv_len",
               "%d could take %.0f s to time, and the cap is %d s; lower `kv_len`, `batch` or `timed_layers`",
               graph->kv_len, ceil(seconds), PT_CPU_CASE_CAP_SECONDS);
}

static double time_step(pt_cpu_step *step, double *node_seconds) {
    pt_cpu_step_clear(step);
    double start = pt_clock_seconds();
    pt_cpu_step_run(step, node_seconds);
    return pt_clock_seconds() - start;
}

/* `node_seconds` is [sample][node]. Samples are spread out, so that one interruption cannot spoil them all.
 */
static void take_samples(pt_cpu_step *step, int threads, size_t nodes, double *node_seconds,
                         pt_bench_result *result) {
    double contention[CONTENTION_CHECKS], start = pt_clock_seconds();
    while (pt_clock_seconds() - start < WARM_UP_SECONDS) time_step(step, node_seconds);

    int checks = 0;
    start = pt_clock_seconds();
    for (double elapsed = 0; result->sample_count < MIN_SAMPLES ||
                             (elapsed < SAMPLING_SECONDS && result->sample_count < PT_MAX_SAMPLES);
         elapsed = pt_clock_seconds() - start) {
        if (checks < CONTENTION_CHECKS && elapsed >= SAMPLING_SECONDS * checks / CONTENTION_CHECKS)
            contention[checks++] = pt_cpu_contention(threads);
        double seconds = time_step(step, node_seconds + nodes * (size_t)result->sample_count);
        if (elapsed >= SAMPLING_SECONDS * result->sample_count / PT_MAX_SAMPLES)
            result->sample_seconds[result->sample_count++] = seconds;
    }
    result->contention = pt_quantile(contention, checks, 0.5);
    pt_bench_summarise(result);
}

/* Leaves each node's median in the first sample's place. */
static void take_medians(double *node_seconds, size_t nodes, int samples) {
    for (size_t node = 0; node < nodes; node++) {
        double own[PT_MAX_SAMPLES];
        for (int i = 0; i < samples; i++) own[i] = node_seconds[(size_t)i * nodes + node];
        node_seconds[node] = pt_quantile(own, samples, 0.5);
    }
}

bool pt_cpu_token_run(const pt_graph *graph, pt_cpu_weights *weights, pt_cpu_options options,
                      pt_token_result *result, pt_error *error) {
    if (!pt_cpu_options_resolve(&options, error) || !pt_cpu_token_admit(graph, options, error)) return false;
    /* The graph may have waited in a queue since there was room for it. */
    double held_bytes = pt_graph_held_bytes(graph),
           free_bytes = pt_machine_read("").available_bytes + (double)weights->bytes;
    if (held_bytes > 0.9 * free_bytes)
        return pt_fail(error, PT_UNAVAILABLE,
                       "the step needs %.3g GiB of memory, and only %.3g GiB is free now",
                       held_bytes / PT_GIB, free_bytes / PT_GIB);

    size_t nodes = (size_t)graph->node_count;
    double *node_seconds = calloc(nodes * PT_MAX_SAMPLES, sizeof *node_seconds);
    if (!node_seconds) return pt_fail_memory(error);
    pt_cpu_step *step = pt_cpu_step_create(graph, weights, options, error);
    bool ok = step;
    if (ok) {
        pt_token_run run = {
            .node_seconds = node_seconds, .outputs = pt_cpu_step_outputs(step), .rounds_inputs = true};
        snprintf(run.step.method, sizeof run.step.method, "%s", pt_products_for(options.isa)->name);
        take_samples(step, options.threads, nodes, node_seconds, &run.step);
        take_medians(node_seconds, nodes, run.step.sample_count);
        ok = pt_token_conclude(graph, &run, result, error);
    }
    pt_cpu_step_free(step);
    free(node_seconds);
    return ok;
}
