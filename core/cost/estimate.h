/* The phases of a request, and the runs of steps that they consist of. */
#pragma once

#include "cost/cost.h"
#include "place/workload.h"

typedef enum { PT_PHASE_DECODE, PT_PHASE_PREFILL, PT_PHASE_GENERATION, PT_PHASE_COUNT } pt_phase;
extern const char *const pt_phase_names[];

/* The run has one slice, which it borrows from the caller. With speculation, decode is one token's share of a
 * step.
 */
pt_run pt_phase_run(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase,
                    pt_slice *slice);

/* The tokens that each sequence gains in it. */
int pt_phase_tokens(const pt_workload *workload, pt_phase phase);

/* The workload whose prompt is the whole context. */
pt_workload pt_filling(const pt_workload *workload);

/* What a step yields in a request's generation, which takes a whole step however few tokens it has. */
static inline double pt_generation_yield(const pt_deployment *deployment, const pt_workload *workload) {
    double yield = pt_step_yield(deployment);
    return workload->output_tokens > 1 ? fmin(yield, workload->output_tokens - 1) : yield;
}

/* `breakdown` may be NULL. */
pt_cost pt_phase_cost(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase,
                      pt_breakdown *breakdown);

/* One decode step in which each sequence takes so many new `tokens`, as in checking a draft. The workload's
 * context includes them. */
pt_cost pt_decode_step_cost(const pt_deployment *deployment, const pt_workload *workload, int tokens,
                            pt_breakdown *breakdown);

/* A phase under the ideal roofline. */
double pt_ideal_seconds(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase);

typedef struct {
    double low, high;
} pt_interval;

/* What should hold four in five real runs, around a forecast of `seconds`. */
pt_interval pt_phase_band(const pt_engine *engine, pt_phase phase, double seconds, double ideal_seconds);

/* A server has work of its own to do on a request before its prefill, some of it for each token. */
static inline double pt_intake_seconds(const pt_engine *engine, double tokens) {
    return engine->constants[PT_REQUEST_SECONDS] + tokens * engine->constants[PT_TOKENISE_SECONDS];
}

static inline double pt_first_token_seconds(const pt_engine *engine, const pt_workload *workload,
                                            double prefill_seconds) {
    return pt_intake_seconds(engine, (double)workload->cached_tokens + workload->prompt_tokens) +
           prefill_seconds;
}

/* What a decode step's cost is counted in. */
typedef enum { PT_IN_SECONDS, PT_IN_BYTES, PT_IN_FLOPS, PT_MEASURE_COUNT } pt_measure;
extern const char *const pt_measure_names[];

/* The least context at which a decode step spends more on the cache than on the weights; 0 if there is none.
 */
int pt_crossover_context(const pt_deployment *deployment, const pt_workload *workload, pt_measure measure);

void pt_warn_of_length(const pt_model *model, const pt_workload *workload, pt_warnings *warnings);

/* Warns of what is answered although it may not be what the user meant. */
void pt_workload_warn(const pt_deployment *deployment, const pt_workload *workload, pt_warnings *warnings);
