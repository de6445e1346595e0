/* One table of whole steps of tiny models, for every WebGPU host. */
#pragma once

#include "attention/webgpu/plan.h"
#include "measure/token_graph.h"

typedef struct {
    const char *model; /* of token_models.h */
    pt_type weights;
    pt_token_case token;
    enum {
        AS_SOFTWARE,
        AS_GPU,       /* which spreads more threads along a row */
        AS_SMALL_GPU, /* whose buffers and bindings cut most matrices */
    } pose;
} webgpu_step;

/* The caller frees it. */
pt_graph *webgpu_step_graph(const webgpu_step *step);

/* Runs each step once, and holds every node to float64. */
bool check_webgpu_steps(pt_gpu_host *host, pt_error *error);
