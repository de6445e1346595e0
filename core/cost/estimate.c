#include "cost/estimate.h"

#include <math.h>

const char *const pt_phase_names[] = {"decode", "prefill", "generation", NULL};
const char *const pt_measure_names[] = {"seconds", "bytes", "flops", NULL};

pt_run pt_phase_run(const pt_deployment *d, const pt_workload *workload, pt_phase phase, pt_slice *slice) {
    *slice = (pt_slice){PT_SLICE_DECODE, workload->batch, .tokens = 1, .logits = 1};
    pt_run run = pt_one_step(slice, 1);
    if (phase == PT_PHASE_DECODE) {
        slice->past = pt_workload_context(workload) - 1;
    } else if (phase == PT_PHASE_PREFILL) {
        slice->kind = PT_SLICE_PREFILL;
        slice->past = workload->cached_tokens;
        slice->tokens = workload->prompt_tokens;
    } else {
        slice->past = workload->cached_tokens + workload->prompt_tokens;
        run.steps = workload->output_tokens - 1; /* prefill yields the first */
    }
    if (phase != PT_PHASE_PREFILL && d->placement.draft)
        run.yield = phase == PT_PHASE_DECODE ? pt_step_yield(d) : pt_generation_yield(d, workload);
    if (!d->placement.setup.kv_cache) {
        slice->kind = PT_SLICE_RECOMPUTE;
        slice->tokens += slice->past;
        slice->past = 0;
    }
    return run;
}

int pt_phase_tokens(const pt_workload *workload, pt_phase phase) {
    if (phase == PT_PHASE_DECODE) return 1;
    return phase == PT_PHASE_PREFILL ? workload->prompt_tokens : workload->output_tokens - 1;
}

pt_workload pt_filling(const pt_workload *workload) {
    pt_workload filling = *workload;
    filling.prompt_tokens = pt_workload_context(workload);
    filling.cached_tokens = 0;
    return filling;
}

pt_cost pt_phase_cost(const pt_deployment *d, const pt_workload *workload, pt_phase phase,
                      pt_breakdown *breakdown) {
    pt_slice slice;
    return pt_run_cost(d, pt_phase_run(d, workload, phase, &slice), breakdown);
}

pt_cost pt_decode_step_cost(const pt_deployment *d, const pt_workload *workload, int tokens,
                            pt_breakdown *breakdown) {
    pt_slice slice = {PT_SLICE_DECODE, workload->batch, pt_workload_context(workload) - tokens, tokens,
                      tokens};
    return pt_run_cost(d, pt_one_step(&slice, 1), breakdown);
}

double pt_ideal_seconds(const pt_deployment *d, const pt_workload *workload, pt_phase phase) {
    pt_deployment ideal = *d;
    pt_engine roofline = pt_ideal_engine();
    ideal.placement.setup.speculation.acceptance_length = pt_step_yield(d);
    for (int pool = 0; pool < PT_MAX_POOLS; pool++)
        if (ideal.placement.setup.pools[pool].engine.traits)
            ideal.placement.setup.pools[pool].engine = roofline;
    return pt_phase_cost(&ideal, workload, phase, NULL).seconds;
}

pt_interval pt_phase_band(const pt_engine *engine, pt_phase phase, double seconds, double ideal_seconds) {
    double factor = engine->bands[phase == PT_PHASE_PREFILL ? PT_FIGURE_PREFILL : PT_FIGURE_DECODE];
    /* Fewer experts and faster arithmetic can beat the roofline, but a band alone should not. */
    return (pt_interval){fmax(seconds / factor, fmin(ideal_seconds, seconds)), seconds * factor};
}

static bool cache_outweighs(const pt_cost *step, pt_measure measure) {
    if (measure == PT_IN_FLOPS) return step->attention_flops > step->linear_flops;
    const double *parts = measure == PT_IN_BYTES ? step->bytes : step->traffic_seconds;
    return parts[PT_TRAFFIC_KV] > parts[PT_TRAFFIC_WEIGHTS];
}

int pt_crossover_context(const pt_deployment *d, const pt_workload *workload, pt_measure measure) {
    if (!d->placement.setup.kv_cache) return 0;
    pt_workload trial = *workload;
    pt_slice slice;
    pt_cost without_past = pt_cost_without_past(d, pt_phase_run(d, &trial, PT_PHASE_DECODE, &slice));
    int lighter = 0, heavier = PT_MAX_CONTEXT + 1;
    while (heavier - lighter > 1) {
        trial.context = lighter + (heavier - lighter) / 2;
        pt_cost step = pt_cost_with_past(d, pt_phase_run(d, &trial, PT_PHASE_DECODE, &slice), without_past);
        if (cache_outweighs(&step, measure))
            heavier = trial.context;
        else
            lighter = trial.context;
    }
    return heavier <= PT_MAX_CONTEXT ? heavier : 0;
}

void pt_warn_of_length(const pt_model *model, const pt_workload *workload, pt_warnings *warnings) {
    int trained = model->trained_context;
    int longest = (int)pt_max(workload->context, pt_request_tokens(workload));
    if (trained && longest > trained)
        pt_warn(warnings,
                "A sequence of %d tokens is longer than the %d that the model states as its maximum.",
                longest, trained);
}

void pt_workload_warn(const pt_deployment *d, const pt_workload *workload, pt_warnings *warnings) {
    pt_warn_of_length(d->placement.model, workload, warnings);
    const pt_model *draft = d->placement.draft;
    if (draft && draft->trained_context && pt_workload_context(workload) > draft->trained_context)
        pt_warn(
            warnings,
            "The draft states %d tokens as its maximum. Beyond that, few of its tokens are accepted, or the "
            "engine stops drafting.",
            draft->trained_context);
    if (workload->cached_tokens && !d->placement.setup.kv_cache)
        pt_warn(warnings, "With `kv_cache` off, the `cached_tokens` are recomputed with the prompt.");
    const pt_setup *setup = &d->placement.setup;
    if (pt_setup_stages(setup) > 1 && pt_engine_of(d)->traits->splits_by_layer)
        pt_warn(warnings,
                "The cards take each token in turn, so more of them add memory, not speed. Only a long "
                "prompt overlaps them, and only with nothing on the host.");
    else if (pt_setup_stages(setup) > 1 && !pt_engine_of(d)->traits->pipelines_batches)
        pt_warn(warnings, "Pipeline stages are timed one after another: they add memory, not speed.");
}
