/* One step of a server, as its scheduler sees it. The steady state and the simulator both take their times
 * from here.
 *
 * Under data-parallel attention a step lasts as long as its busiest rank, so one prompt stalls them all.
 * Engines hold prompts back for that reason, and half of the ranks are taken to prefill at once. */
#pragma once

#include "cost/estimate.h"

typedef struct {
    int decoding, context; /* requests, and the mean of the keys that they attend to */
    /* Prompts of which the step reads a piece; the mean tokens of a piece, and of what is cached before it.
     */
    int prompts, prompt_tokens, prompt_past;
} pt_load;

/* From one step of those requests to their next. A decoding request gains pt_step_yield tokens in it. */
double pt_load_seconds(const pt_deployment *deployment, pt_load load);

/* How many micro-batches are in a pipeline's stages at once; 1 without one. Each has its own `chunk_tokens`,
 * as each rank of data-parallel attention has. */
double pt_lanes(const pt_deployment *deployment);

/* The ranks of data-parallel attention step together, so one rank's prefill stalls them all. Engines hold
 * prompts back until several ranks have one: this many, in the mean, among `running` requests. */
double pt_prompts_together(const pt_deployment *deployment, double running);

/* They hold one back for at most so many steps. */
enum { PT_MOST_HELD_STEPS = 32 };
