/* The whole of an instruction set's code, for its file to include after the primitives: the kernels, and
 * the two loops that find the machine's limits. */
#pragma once

#include "attention/cpu/body/attend.h"
#include "attention/cpu/body/project.h"
#include "attention/cpu/isa.h"

enum { READ_STEP_BYTES = 128, READ_AHEAD_BYTES = 8192 };

static float multiply_add(int steps, float seed) {
    vec sums[WIDE_SUMS], factor = vec_splat(seed), total = vec_splat(0);
    UNROLLED for (int i = 0; i < WIDE_SUMS; i++) sums[i] = vec_splat((float)i);
    for (int step = 0; step < steps; step++) {
        /* Each product depends on its own sum, so that the compiler cannot share or hoist any. */
        UNROLLED for (int i = 0; i < WIDE_SUMS; i++) sums[i] = vec_fma(sums[i], factor, sums[i]);
    }
    UNROLLED for (int i = 0; i < WIDE_SUMS; i++) total += sums[i];
    float result = 0;
    for (int lane = 0; lane < LANES; lane++) result += total[lane];
    return result;
}

static uint32_t read_streams(const char *memory, size_t stream_bytes, int streams) {
    vec_bits seen = {0};
    for (size_t offset = 0; offset < stream_bytes; offset += READ_STEP_BYTES)
        for (int stream = 0; stream < streams; stream++) {
            const char *at = memory + stream * stream_bytes + offset;
            prefetch(at + READ_AHEAD_BYTES, READ_STEP_BYTES);
            UNROLLED for (size_t i = 0; i < READ_STEP_BYTES; i += sizeof(vec)) {
                seen ^= (vec_bits)vec_load((const float *)(at + i));
            }
        }
    uint32_t result = 0;
    for (int lane = 0; lane < LANES; lane++) result ^= seen[lane];
    return result;
}

#define PT_ISA(name)                                                                                         \
    { name, LANES, attend, finish, project, multiply_add, 2 * LANES *WIDE_SUMS, read_streams }
