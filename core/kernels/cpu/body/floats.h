/* Products of f32, f16 and bf16 weights. Vectors run along a row, and are widened once for a few tokens. */
#pragma once

#include "attention/half.h"
#include "kernels/cpu/body/streams.h"

enum { TILE_ROWS = 4, TILE_TOKENS = REGISTERS == 16 ? 3 : 4 };

INLINE float stored_float(pt_storage storage, const char *row, int column) {
    if (storage == PT_STORAGE_F32) return ((const float *)row)[column];
    return (storage == PT_STORAGE_F16 ? pt_f16_widen : pt_bf16_widen)(((const uint16_t *)row)[column]);
}

INLINE float sum_of_lanes(vec value) {
    float sum = 0;
    UNROLLED for (int lane = 0; lane < LANES; lane++) sum += value[lane];
    return sum;
}

/* Rows first, first + apart, and so on, for `tokens` from `token` on. */
INLINE void multiply_tile(const pt_product *product, pt_storage storage, int first, int apart, int token,
                          int tokens) {
    const int line_vectors = PT_LINE_BYTES / stored_bytes(storage, 1), line_values = line_vectors * LANES;
    const char *rows[TILE_ROWS];
    const void *const *inputs = product->inputs + token;
    vec sums[TILE_ROWS][TILE_TOKENS];
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        rows[r] = product->weights + (first + r * apart) * product->row_bytes;
        UNROLLED for (int t = 0; t < tokens; t++) sums[r][t] = vec_splat(0);
    }

    int whole = product->columns - product->columns % line_values;
    for (size_t column = 0; column < (size_t)whole; column += line_values) {
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            fetch(rows[r] + AHEAD_BYTES + column * PT_LINE_BYTES / line_values, PT_LINE_BYTES);
        }
        UNROLLED for (int i = 0; i < line_vectors; i++) {
            vec x[TILE_TOKENS];
            UNROLLED for (int t = 0; t < tokens; t++) {
                x[t] = in_register(vec_load_stored(PT_STORAGE_F32, inputs[t], column, i));
            }
            UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
                vec weights = vec_load_stored(storage, rows[r], column, i);
                UNROLLED for (int t = 0; t < tokens; t++) sums[r][t] = vec_fma(weights, x[t], sums[r][t]);
            }
        }
    }

    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED for (int t = 0; t < tokens; t++) product->sums[token + t][first + r * apart] =
            sum_of_lanes(sums[r][t]);
    }
    for (int r = 0; r < (apart ? TILE_ROWS : 1); r++)
        for (int column = whole; column < product->columns; column++)
            for (int t = 0; t < tokens; t++)
                product->sums[token + t][first + r * apart] +=
                    stored_float(storage, rows[r], column) * ((const float *)inputs[t])[column];
}

/* A row that is left over takes the whole tile. */
INLINE void multiply_floats(const pt_product *product, pt_storage storage) {
    int stretch = product->rows / TILE_ROWS;
    for (int row = 0; row < stretch + product->rows % TILE_ROWS; row++) {
        int first = row < stretch ? row : row + (TILE_ROWS - 1) * stretch,
            apart = row < stretch ? stretch : 0;
        int token = 0;
        for (; token + TILE_TOKENS <= product->tokens; token += TILE_TOKENS)
            multiply_tile(product, storage, first, apart, token, TILE_TOKENS);
        if (product->tokens - token >= 2) multiply_tile(product, storage, first, apart, token, 2);
        if ((product->tokens - token) % 2)
            multiply_tile(product, storage, first, apart, product->tokens - 1, 1);
    }
}
