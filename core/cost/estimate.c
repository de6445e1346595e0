#include "cost/estimate.h"

#include <math.h>

const char *const pt_phase_names[] = {"decode", "prefill", "generation", NULL};

static int request_tokens(const pt_workload *workload) {
    return workload->cached_tokens + workload->prompt_tokens + workload->output_tokens;
}

int pt_workload_context(const pt_workload *workload) {
    return workload->context ? workload->context : request_tokens(workload);
}

pt_span pt_phase_span(const pt_deployment *d, const pt_workload *workload, pt_phase phase) {
    pt_span span = {.batch = workload->batch, .tokens = 1, .steps = 1};
    if (phase == PT_PHASE_DECODE) {
        span.past = pt_workload_context(workload) - 1;
    } else if (phase == PT_PHASE_PREFILL) {
        span.past = workload->cached_tokens;
        span.tokens = workload->prompt_tokens;
    } else {
        span.past = workload->cached_tokens + workload->prompt_tokens;
        span.steps = workload->output_tokens - 1; /* prefill yields the first */
    }
    if (d->setup.kv_cache) return span;
    return (pt_span){
        .batch = span.batch, .tokens = span.past + span.tokens, .steps = span.steps, .recomputes = true};
}

const pt_ops *pt_phase_ops(const pt_deployment *d, pt_phase phase) {
    return phase == PT_PHASE_PREFILL ? &d->prefill : &d->decode;
}

pt_cost pt_phase_cost(const pt_deployment *d, const pt_workload *workload, pt_phase phase,
                      pt_breakdown *breakdown) {
    return pt_span_cost(d, pt_phase_ops(d, phase), pt_phase_span(d, workload, phase), breakdown);
}

double pt_ideal_seconds(const pt_deployment *d, const pt_workload *workload, pt_phase phase) {
    pt_deployment ideal = *d;
    ideal.setup.engine = pt_roofline(false);
    return pt_phase_cost(&ideal, workload, phase, NULL).seconds;
}

pt_interval pt_phase_band(const pt_engine *engine, pt_phase phase, double seconds, double ideal_seconds) {
    double factor = engine->bands[phase == PT_PHASE_PREFILL ? PT_FIGURE_PREFILL : PT_FIGURE_DECODE];
    /* Fewer experts and faster arithmetic can beat the roofline, but a band alone should not. */
    return (pt_interval){fmax(seconds / factor, fmin(ideal_seconds, seconds)), seconds * factor};
}

int pt_crossover_context(const pt_deployment *d, const pt_workload *workload) {
    if (!d->setup.kv_cache) return 0;
    pt_workload trial = *workload;
    int lighter = 0, heavier = PT_MAX_CONTEXT + 1;
    while (heavier - lighter > 1) {
        trial.context = lighter + (heavier - lighter) / 2;
        pt_cost step = pt_phase_cost(d, &trial, PT_PHASE_DECODE, NULL);
        *(step.bytes[PT_TRAFFIC_KV] > step.bytes[PT_TRAFFIC_WEIGHTS] ? &heavier : &lighter) = trial.context;
    }
    return heavier <= PT_MAX_CONTEXT ? heavier : 0;
}

void pt_warn_of_length(const pt_model *model, const pt_workload *workload, pt_warnings *warnings) {
    int trained = model->trained_context;
    int longest = (int)pt_max(workload->context, request_tokens(workload));
    if (trained && longest > trained)
        pt_warn(warnings,
                "A sequence of %d tokens is longer than the %d that the model states as its maximum.",
                longest, trained);
}

void pt_workload_warn(const pt_deployment *d, const pt_workload *workload, pt_warnings *warnings) {
    pt_warn_of_length(d->model, workload, warnings);
    if (workload->cached_tokens && !d->setup.kv_cache)
        pt_warn(warnings, "With kv_cache off, the cached_tokens are recomputed with the prompt.");
    if (d->setup.pipeline_parallel > 1)
        pt_warn(warnings, "Pipeline stages are timed one after another: they add memory, not speed. "
                          "Overlapping several batches can raise throughput beyond these figures.");
}
