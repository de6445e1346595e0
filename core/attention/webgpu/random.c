#include "attention/webgpu/random.h"

#include <assert.h>
#include <stdio.h>

#include "attention/webgpu/grid.h"
#include "attention/webgpu/storage.h"

enum { CELL_QUADS = 1024 };

static int random_bits(pt_gpu_random random) {
    if (random.bits) return random.bits;
    return random.storage == PT_STORAGE_F32 ? 24 : random.storage == PT_STORAGE_F16 ? 11 : 8;
}

/* The mixer is Chris Wellons's lowbias32. shaders/random.wgsl does the same sums. */
float pt_gpu_random_at(pt_gpu_random random, uint64_t index) {
    uint32_t x = (uint32_t)index + random.seed * 0x9e3779b9U;
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    x = (x ^ (x >> 15)) * 0x846ca68bU;
    int bits = random_bits(random);
    return ((float)(x >> (32 - bits)) / (float)(1 << (bits - 1)) - 1) * random.amplitude;
}

int pt_gpu_add_random(pt_gpu_plan *plan, const char *what, pt_gpu_random random, uint64_t elements) {
    assert(plan->pass_count == plan->setup_passes);
    int64_t quads = pt_ceil_div((int64_t)elements, 4);
    uint64_t quad_bytes = pt_storage_bytes(random.storage, 4), cell_bytes = CELL_QUADS * quad_bytes;
    int buffer = pt_gpu_add_buffer(plan, what, quads * quad_bytes, NULL);

    char constants[64];
    snprintf(constants, sizeof constants, "const CELL_QUADS = %du;\nconst BITS = %du;\n", CELL_QUADS,
             random_bits(random));
    const char *files[] = {pt_gpu_storage_file(plan, random.storage), "random.wgsl", NULL};
    pt_gpu_grid grid = {
        .shader = pt_gpu_add_shader(plan, constants, files),
        .cells = {pt_ceil_div(quads, CELL_QUADS), 1, 1, 1},
        .blocks = 1,
        .cell_work = {.bytes = (double)cell_bytes},
        .arguments = {random.seed, pt_gpu_float_word(random.amplitude), quads},
        .view_count = 1,
        .views = {{.buffer = buffer, .stride_bytes = {cell_bytes}, .cell_bytes = cell_bytes}},
    };
    pt_gpu_add_grid(plan, &grid);
    plan->setup_passes = plan->pass_count;
    return buffer;
}
