/* The product that bf16 instructions compute. A lane holds a pair: two bf16 values that are neighbours along
 * the sum, the first in its low half. Pairs lie in float memory, and are only ever moved as floats. */
#pragma once

#include "attention/cpu/body/vector.h"

enum {
    PAIR_STEP = 16,   /* rows and pairs come in multiples of this */
    PAIR_VECTORS = 2, /* the most in a row of b and c */
};

/* c[row][lane] = the sum over k of the dot product of the pairs a[row][k] and b[k][lane] */
typedef struct {
    const float *a;
    size_t a_row_pairs;
    const float *b;
    float *c;
    size_t rows, pairs;
    size_t width;    /* of b and c: whole vectors */
    bool accumulate; /* adds to c */
} pair_product;

/* A unit's file defines it. */
static void multiply_pairs(const pair_product *p);

/* Rounds to the nearest bf16, and halves away from zero. */
INLINE vec vec_pair(vec first, vec second) {
    return (vec)(((vec_bits)first + 0x8000) >> 16 | (((vec_bits)second + 0x8000) & 0xffff0000));
}
