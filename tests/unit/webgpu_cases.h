/* One table of awkward attention problems that reaches every shader file and every switch in them. The native
 * host and a browser both run it, against the float64 reference. */
#pragma once

#include "attention/webgpu/attention.h"

typedef enum {
    PLAIN = 0,
    GAPS = 1,   /* an element of NaN after each row, so that rows start inside quads */
    RAGGED = 2, /* the first sequence has 10 keys and the third none, with NaN beyond */
    MASKED = 4, /* a bias and a mask; whole rows are minus infinity, or the lowest finite number */
} webgpu_traits;

typedef struct {
    const char *name;
    pt_attention_shape shape;
    unsigned traits;
} webgpu_case;

bool check_webgpu_case(pt_gpu_host *host, const webgpu_case *c, pt_kernel kernel, unsigned features,
                       pt_error *error);

/* Every case with both kernels, and with each set of the adapter's features that the kernel can use. */
bool check_webgpu_cases(pt_gpu_host *host, pt_error *error);
