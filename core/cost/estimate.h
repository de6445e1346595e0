/* A workload, and the spans of steps that it consists of. */
#pragma once

#include "cost/step.h"

enum { PT_MAX_SEQUENCES = 1 << 24, PT_MAX_LENGTH = 1 << 28 };

typedef struct {
    int batch, prompt_tokens, output_tokens, cached_tokens;
    int context; /* 0: the sum of those three */
} pt_workload;

typedef enum { PT_PHASE_DECODE, PT_PHASE_PREFILL, PT_PHASE_GENERATION, PT_PHASE_COUNT } pt_phase;
extern const char *const pt_phase_names[];

int pt_workload_context(const pt_workload *workload);

pt_span pt_phase_span(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase);
const pt_ops *pt_phase_ops(const pt_deployment *deployment, pt_phase phase);

/* `breakdown` may be NULL. */
pt_cost pt_phase_cost(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase,
                      pt_breakdown *breakdown);

/* The same phase under the ideal roofline. */
double pt_ideal_seconds(const pt_deployment *deployment, const pt_workload *workload, pt_phase phase);

typedef struct {
    double low, high;
} pt_interval;

/* What should hold four in five real runs, around a forecast of `seconds`. */
pt_interval pt_phase_band(const pt_engine *engine, pt_phase phase, double seconds, double ideal_seconds);

/* The least context at which a decode step reads more bytes of cache than of weights; 0 if there is none. */
int pt_crossover_context(const pt_deployment *deployment, const pt_workload *workload);

void pt_warn_of_length(const pt_model *model, const pt_workload *workload, pt_warnings *warnings);

/* Warns of what is answered although it may not be what the user meant. */
void pt_workload_warn(const pt_deployment *deployment, const pt_workload *workload, pt_warnings *warnings);
