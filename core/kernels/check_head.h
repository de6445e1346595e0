/* The float64 reference for one head of an attention node. It works each seeded row out as it comes to it, so
 * it needs no memory, however long the cache. */
#pragma once

#include "kernels/graph.h"

/* `queries` and `appended` are the outputs of the two nodes that it reads. Fills right[v_dim]. */
void pt_reference_head(const pt_graph *graph, const pt_node *node, const float *queries,
                       const float *appended, int token, int head, double *right);
