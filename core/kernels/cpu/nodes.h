/* The nodes of a step on the CPU. Every thread of the team calls each of these and does its share. None but
 * attention waits for the others. */
#pragma once

#include <stdatomic.h>

#include "attention/cpu/cpu.h"
#include "kernels/cpu/products.h"

/* A node with its memory. Pointers to what it does not have are NULL. */
typedef struct {
    const pt_node *node;
    const pt_products *products;
    int tokens, input_width, second_width;
    float *out;
    const float *input, *second, *picks;
    char *weights, *bias;    /* or the keys and the values */
    pt_input_group *rounded; /* the input of a product of quantised weights */
    pt_angle *angles;        /* [token][pair] */
    pt_cpu_plan *plan;
    pt_attention problem;
    atomic_int_fast64_t claimed; /* panels of a product that threads have taken; 0 before each run */
} pt_cpu_node;

void pt_cpu_node_run(pt_cpu_node *work);

/* A product's two halves: rounding its input, which several products may share, and the rest. */
void pt_cpu_round_input(const pt_cpu_node *work);
void pt_cpu_multiply(pt_cpu_node *work);
