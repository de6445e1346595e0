/* The FLOPs of training: a fold over the same ops as prefill, with the head at every position and a backward
 * pass. */
#pragma once

#include "cost/deployment.h"
#include "train/run.h"

/* For each token. Rows are the deployment's. */
typedef struct {
    double rows[PT_MAX_ROWS], adapters, mtp;
    double model;    /* their sum: what MFU counts */
    double hardware; /* with recomputation: what HFU counts */
} pt_training_flops;

pt_training_flops pt_training_flops_of(const pt_deployment *deployment, const pt_training *run);

/* The keys that a token of the run attends to, in the mean. */
double pt_training_keys(const pt_model *model, const pt_training *run, pt_reach reach);

/* How often a product is computed: forward, for its input's gradient, and for its weights' if they learn. */
static inline double pt_product_passes(const pt_training *run) {
    return run->trained == PT_TRAIN_ALL ? 3 : 2;
}

/* The shares of the layers' forward pass that the backward pass computes again. */
typedef struct {
    double attention, products, rest;
} pt_repeated;

pt_repeated pt_repeated_of(const pt_training *run);
