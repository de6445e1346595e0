/* Random numbers that a shader writes and C can repeat bit for bit, so that no test data travels to the GPU.
 */
#pragma once

#include "attention/problem.h"
#include "attention/webgpu/plan.h"

/* Uniform between -amplitude and amplitude. A power of two keeps every value exact in its storage. In q8_0,
 * each block has a scale of its own and starts with its largest value, so pt_storage_pack loses nothing. */
typedef struct {
    uint32_t seed;
    pt_storage storage;
    float amplitude;
    int bits; /* in a value; 0: as many as the storage holds exactly, as q8_0 always has */
} pt_gpu_random;

/* Adds a buffer and the setup passes that fill it. Comes before any pass of the call. */
int pt_gpu_add_random(pt_gpu_plan *plan, const char *what, pt_gpu_random random, uint64_t elements);

/* Element `index` of that buffer. */
float pt_gpu_random_at(pt_gpu_random random, uint64_t index);
