#include "attention/webgpu/random.h"

#include <assert.h>
#include <stdio.h>

#include "attention/webgpu/grid.h"
#include "attention/webgpu/storage.h"

enum { CELL_UNITS = 1024 }; /* a unit is a quad, or a word of q8_0 */

static int random_bits(pt_gpu_random random) {
    if (random.bits) return random.bits;
    return random.storage == PT_STORAGE_F32 ? 24 : random.storage == PT_STORAGE_F16 ? 11 : 8;
}

/* The mixer is Chris Wellons's lowbias32. shaders/random*.wgsl do the same sums. */
static uint32_t hash(pt_gpu_random random, uint64_t index) {
    uint32_t x = (uint32_t)index + random.seed * 0x9e3779b9U;
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    return (x ^ (x >> 15)) * 0x846ca68bU;
}

/* The top four bits of a block's first hash give its scale, 9/16 to 16/16 of 1/128, and its first sign. */
static float q8_0_at(pt_gpu_random random, uint64_t index) {
    uint32_t first = hash(random, index - index % PT_Q8_0_VALUES);
    int level = (int)pt_max(hash(random, index) >> 24, 1) - 128;
    if (index % PT_Q8_0_VALUES == 0) level = first >> 28 & 1 ? -INT8_MAX : INT8_MAX;
    return (float)(level * (16 - (int)(first >> 29))) / 2048 * random.amplitude;
}

float pt_gpu_random_at(pt_gpu_random random, uint64_t index) {
    if (random.storage == PT_STORAGE_Q8_0) return q8_0_at(random, index);
    int bits = random_bits(random);
    return ((float)(hash(random, index) >> (32 - bits)) / (float)(1 << (bits - 1)) - 1) * random.amplitude;
}

static int add_shader(pt_gpu_plan *plan, pt_gpu_random random) {
    char constants[64];
    snprintf(constants, sizeof constants, "const CELL_UNITS = %du;\nconst BITS = %du;\n", CELL_UNITS,
             random_bits(random));
    if (random.storage == PT_STORAGE_Q8_0)
        return pt_gpu_add_shader(plan, constants, (const char *[]){"random.wgsl", "random_q8_0.wgsl", NULL});
    const char *files[] = {pt_gpu_storage_file(random.storage), "random.wgsl", "random_floats.wgsl", NULL};
    return pt_gpu_add_shader(plan, constants, files);
}

int pt_gpu_add_random(pt_gpu_plan *plan, const char *what, pt_gpu_random random, uint64_t elements) {
    assert(plan->pass_count == plan->setup_passes);
    uint64_t unit_bytes =
        random.storage == PT_STORAGE_Q8_0 ? sizeof(uint32_t) : pt_storage_bytes(random.storage, 4);
    uint64_t bytes = elements * pt_storage_bytes(random.storage, PT_Q8_0_VALUES) / PT_Q8_0_VALUES;
    uint64_t cell_bytes = CELL_UNITS * unit_bytes;
    int64_t units = pt_ceil_div((int64_t)bytes, (int64_t)unit_bytes);
    int buffer = pt_gpu_add_buffer(plan, what, units * unit_bytes, NULL);
    pt_gpu_grid grid = {
        .shader = add_shader(plan, random),
        .cells = {pt_ceil_div(units, CELL_UNITS), 1, 1, 1},
        .blocks = 1,
        .cell_work = {.bytes = (double)cell_bytes},
        .arguments = {random.seed, pt_gpu_float_word(random.amplitude), units},
        .view_count = 1,
        .views = {{.buffer = buffer, .stride_bytes = {cell_bytes}, .cell_bytes = cell_bytes}},
    };
    pt_gpu_add_grid(plan, &grid);
    plan->setup_passes = plan->pass_count;
    return buffer;
}
