/* The product of pairs in vector registers, for a file that has defined
 *
 *     vec_dot_pairs(a, b, c)    in each lane, the dot product of a's pair and b's, plus c */
#pragma once

#include "attention/cpu/body/pairs.h"

enum { PAIR_ROWS = REGISTERS / 2 / PAIR_VECTORS };

INLINE void multiply_pair_rows(const pair_product *p, size_t row, size_t vectors) {
    vec sums[PAIR_ROWS][PAIR_VECTORS] = {0};
    const float *a = p->a + row * p->a_row_pairs, *b = p->b;
    for (size_t k = 0; k < p->pairs; k++, a++, b += vectors * LANES) {
        vec strip[PAIR_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) strip[v] = in_register(vec_load(b + v * LANES));
        UNROLLED for (size_t r = 0; r < PAIR_ROWS; r++) {
            vec pair = vec_splat(a[r * p->a_row_pairs]);
            UNROLLED for (size_t v = 0; v < vectors; v++) sums[r][v] =
                vec_dot_pairs(pair, strip[v], sums[r][v]);
        }
    }
    float *c = p->c + row * vectors * LANES;
    const bool accumulate = p->accumulate;
    UNROLLED for (size_t r = 0; r < PAIR_ROWS; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++, c += LANES) {
            vec_store(c, accumulate ? vec_load(c) + sums[r][v] : sums[r][v]);
        }
    }
}

static void multiply_pairs(const pair_product *p) {
    for (size_t row = 0; row < p->rows; row += PAIR_ROWS) {
        if (p->width == LANES)
            multiply_pair_rows(p, row, 1);
        else
            multiply_pair_rows(p, row, PAIR_VECTORS);
    }
}
