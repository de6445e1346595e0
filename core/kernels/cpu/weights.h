/* The matrices of a graph's products, in panels. Making them takes far longer than a step, and they do not
 * depend on its length, so they are kept from one step to the next. */
#pragma once

#include "attention/cpu/cpu.h"
#include "kernels/graph.h"

/* Zeroed, it holds none. */
typedef struct {
    char *memory;
    size_t bytes;
    int lanes, node_count;
    struct pt_held_matrix {
        pt_seeded matrix; /* of no copies, for a node that is no product */
        char *panels;
    } * nodes;
} pt_cpu_weights;

/* Makes them, unless they are those that it holds already. The options are resolved. */
bool pt_cpu_weights_hold(pt_cpu_weights *weights, const pt_graph *graph, pt_cpu_options options,
                         pt_error *error);
void pt_cpu_weights_release(pt_cpu_weights *weights);
