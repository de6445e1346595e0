/* What one instruction set provides for a step: a product for each format of weights, and the activation.
 * Each is the same body (body/products_body.h), compiled over a few primitives that its own small file
 * defines. */
#pragma once

#include "kernels/cpu/panels.h"
#include "kernels/graph.h"
#include "kernels/inputs.h"

/* sums[t][r] = weights[r] . inputs[t] */
typedef struct {
    const char *weights; /* [rows][row_bytes] if they are floats, and else in panels */
    size_t row_bytes;
    int rows, columns, tokens;
    const void *inputs[PT_MAX_STEP_TOKENS]; /* f32 for weights that are floats, and else pt_input_group */
    float *sums[PT_MAX_STEP_TOKENS];
} pt_product;

typedef struct {
    const char *name;
    int lanes;
    void (*multiply[PT_TYPE_COUNT])(const pt_product *product);
    /* out[i] = silu(gates[i]) * gated[i], or without `gated` the first alone. */
    void (*activate)(const float *gates, const float *gated, int count, float *out);
} pt_products;

extern const pt_products pt_products_vnni, pt_products_avx2, pt_products_neon, pt_products_portable;

/* The widest that goes with one of pt_cpu_isa_name's. It may be narrower than that one, since the products
 * need AVX-512's VNNI and NEON's dot product, which the first such processors lack. */
const pt_products *pt_products_for(const char *isa);
