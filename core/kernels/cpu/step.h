/* A graph on the CPU. A step owns its seeded caches and its scratch memory, so that running it allocates
 * nothing and cannot fail. One team of threads goes through all the nodes, and waits only where a node reads
 * what is not yet finished. */
#pragma once

#include "kernels/cpu/weights.h"

typedef struct pt_cpu_step pt_cpu_step;

/* Has `weights` hold the graph's. Both must outlive it, and the options be resolved. NULL on failure. */
pt_cpu_step *pt_cpu_step_create(const pt_graph *graph, pt_cpu_weights *weights, pt_cpu_options options,
                                pt_error *error);
void pt_cpu_step_free(pt_cpu_step *step);

/* Sets every output to NaN, so that one which a run leaves unwritten shows. */
void pt_cpu_step_clear(pt_cpu_step *step);

/* Fills node_seconds[node] with the threads' mean time in it, their wait for each other included. */
void pt_cpu_step_run(pt_cpu_step *step, double *node_seconds);

/* [node], as pt_graph_check takes them. */
const float *const *pt_cpu_step_outputs(const pt_cpu_step *step);
