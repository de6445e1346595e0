/* Seeded tensors: the weights and caches of a step. Their bytes are a hash of their place, with the bits of
 * each scale forced so that values are of about unit size and average zero. So a CPU or a shader fills one at
 * the speed of memory, and the reference can work out any row without holding the rest. */
#pragma once

#include "kernels/blocks.h"

/* [copies][rows][columns], dense. With no copies, there is none. */
typedef struct {
    pt_type type;
    int copies, rows, columns;
    uint32_t seed;
} pt_seeded;

size_t pt_seeded_row_bytes(const pt_seeded *matrix);
uint64_t pt_seeded_copy_bytes(const pt_seeded *matrix);
uint64_t pt_seeded_bytes(const pt_seeded *matrix);

/* Little-endian word i of a matrix is (pt_seeded_hash(seed, i) & keep[i % words]) | set[i % words]. */
typedef struct {
    int words; /* of four blocks */
    uint32_t keep[sizeof(pt_q6_k_block)], set[sizeof(pt_q6_k_block)];
} pt_seeded_pattern;
void pt_seeded_pattern_of(pt_type type, pt_seeded_pattern *masks);

/* The mixer is Chris Wellons's lowbias32. It repeats after 16 GiB. */
static inline uint32_t pt_seeded_hash(uint32_t seed, uint32_t word) {
    uint32_t x = word + seed * 0x9e3779b9U;
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

/* Writes `bytes` of the matrix, from `first_byte` on. */
void pt_seeded_fill(const pt_seeded *matrix, uint64_t first_byte, size_t bytes, void *to);

/* `row` counts through the copies. */
void pt_seeded_widen_row(const pt_seeded *matrix, int64_t row, double *values);
