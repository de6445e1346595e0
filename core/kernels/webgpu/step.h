/* A whole decode step as one WebGPU plan. Its setup fills the weights and caches from their seeds, and a call
 * runs every node. Nothing goes back to the CPU on the way, not even a router's picks. */
#pragma once

#include "attention/webgpu/plan.h"
#include "kernels/graph.h"

/* Where a node shows in the plan's outcome. */
typedef struct {
    bool is_read;
    uint64_t output_at; /* in floats */
    int stage; /* nodes of one name and `repeats` share one; -1 if the product before it does its work */
} pt_gpu_step_node;

/* To an empty plan. Fills nodes[graph->node_count]. */
void pt_gpu_add_step(pt_gpu_plan *plan, const pt_graph *graph, pt_gpu_step_node *nodes);
