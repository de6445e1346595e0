/* One table of awkward attention problems that reaches every shader file and every switch in them. The native
 * host and a browser both run it, against the float64 reference. */
#pragma once

#include "attention/webgpu/attention.h"

typedef enum {
    PLAIN = 0,
    GAPS = 1,   /* an element of NaN after each row, so that rows start inside quads */
    RAGGED = 2, /* the first sequence has 10 keys and the third none, with NaN beyond */
    MASKED = 4, /* a bias and a mask; whole rows are minus infinity, or the lowest finite number, and one key
                   has the highest */
    LATENT = 8, /* V is the start of each row of K, in the same buffer */
} webgpu_traits;

typedef struct {
    const char *name;
    pt_attention_shape shape;
    unsigned traits;
} webgpu_case;

bool check_webgpu_case(pt_gpu_host *host, const webgpu_case *c, pt_kernel kernel, unsigned features,
                       pt_error *error);

enum { WEBGPU_TILES = 3 };
_Static_assert(PT_GPU_LEAST_TILE_THREADS << (WEBGPU_TILES - 1) == PT_GPU_MOST_TILE_THREADS,
               "all are checked");

/* Every case with both kernels, and with each set of the adapter's features that the kernel can use. Those
 * take the tiles in turn, since each is a shader to compile; plain flash takes `plain_tiles` of them. */
bool check_webgpu_cases(pt_gpu_host *host, int plain_tiles, pt_error *error);
