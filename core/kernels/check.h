/* Holds the outputs of a step to float64. Each node is worked out afresh from the inputs that it really had,
 * so errors do not pile up from layer to layer, and a near tie in a router cannot hide a fault. */
#pragma once

#include "kernels/graph.h"

/* The largest error, as a share of the root mean square of the right values around it, that f32 explains. */
#define PT_NODE_TOLERANCE 1e-4

typedef struct {
    int checked;  /* nodes */
    int node;     /* the worst */
    double error; /* infinite for a value that is not finite, or a wrong pick */
} pt_graph_verdict;

/* outputs[i] is node i's, or NULL; a node is checked if it and all that it reads are there. Every value must
 * be finite; of large products and of attention, a seeded sample is compared. With `rounds_inputs`, products
 * of quantised weights round their inputs as pt_round_inputs does. False when out of memory. */
bool pt_graph_check(const pt_graph *graph, const float *const *outputs, bool rounds_inputs,
                    pt_graph_verdict *verdict);
