#include "kernels/cpu/weights.h"

#include <stdlib.h>
#include <string.h>

#include "attention/pages.h"
#include "kernels/cpu/products.h"

enum { LINE_BYTES = 64 };

static pt_seeded matrix_of(const pt_node *node) {
    return node->kind == PT_NODE_PRODUCT ? node->weights : (pt_seeded){0};
}

static size_t held_bytes(const pt_seeded *matrix) {
    return (pt_panelled_bytes(matrix) + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
}

static bool holds(const pt_cpu_weights *weights, const pt_graph *graph, int lanes) {
    bool is_same = weights->lanes == lanes && weights->node_count == graph->node_count;
    for (int i = 0; is_same && i < graph->node_count; i++) {
        pt_seeded wanted = matrix_of(&graph->nodes[i]);
        is_same = memcmp(&weights->nodes[i].matrix, &wanted, sizeof wanted) == 0;
    }
    return is_same;
}

bool pt_cpu_weights_hold(pt_cpu_weights *weights, const pt_graph *graph, pt_cpu_options options,
                         pt_error *error) {
    pt_cpu_weights made = {.lanes = pt_products_for(options.isa)->lanes, .node_count = graph->node_count};
    if (holds(weights, graph, made.lanes)) return true;
    pt_cpu_weights_release(weights);

    made.nodes = calloc((size_t)made.node_count, sizeof *made.nodes);
    if (!made.nodes) return pt_fail_memory(error);
    for (int i = 0; i < made.node_count; i++) {
        made.nodes[i].matrix = matrix_of(&graph->nodes[i]);
        made.bytes += held_bytes(&made.nodes[i].matrix);
    }
    char *next = made.memory = pt_pages_allocate((double)made.bytes);
    if (!next) {
        free(made.nodes);
        return pt_fail(error, PT_UNAVAILABLE, "the step's %.3g GiB of weights could not be allocated",
                       (double)made.bytes / PT_GIB);
    }
    for (int i = 0; i < made.node_count; i++) {
        made.nodes[i].panels = next;
        next += held_bytes(&made.nodes[i].matrix);
    }
#pragma omp parallel num_threads(options.threads)
    for (int i = 0; i < made.node_count; i++)
        if (made.nodes[i].matrix.copies)
            pt_panels_fill(&made.nodes[i].matrix, made.lanes, made.nodes[i].panels);
    *weights = made;
    return true;
}

void pt_cpu_weights_release(pt_cpu_weights *weights) {
    pt_pages_free(weights->memory, (double)weights->bytes);
    free(weights->nodes);
    *weights = (pt_cpu_weights){0};
}
