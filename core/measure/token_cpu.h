/* Timing a whole decode step on this machine's CPU. */
#pragma once

#include "kernels/cpu/weights.h"
#include "measure/token_graph.h"
#include "measure/token_result.h"

/* From the memory that is free now. */
pt_token_room pt_cpu_token_room(void);

/* Refuses, without allocating, a step that would not fit in the time cap. */
bool pt_cpu_token_admit(const pt_graph *graph, pt_cpu_options options, pt_error *error);

/* Times the step and verifies the very outputs that were timed. `weights` are the caller's to keep for the
 * next length, and to release. */
bool pt_cpu_token_run(const pt_graph *graph, pt_cpu_weights *weights, pt_cpu_options options,
                      pt_token_result *result, pt_error *error);
