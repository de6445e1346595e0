/* Products of quantised weights. Each lane works on a row of its own, so a format's code reads like the
 * scalar code for one block, nothing is summed across lanes, and a row can be any number of blocks. A block
 * is unpacked once, to a byte for each weight, and then serves every token. */
#pragma once

#include "kernels/cpu/body/streams.h"

enum { GROUP_WORDS = PT_GROUP_VALUES / 4, HALF_WORDS = GROUP_WORDS / 2 };

/* A place in LANES rows. */
typedef struct {
    const char *block; /* of the first lane */
    size_t stride;     /* from lane to lane */
    size_t group;      /* of inputs, at which the block starts */
    int tokens;
    const void *const *inputs;
    vec *sums; /* [token] */
} row_walk;

INLINE void load_block_words(const row_walk *at, size_t offset, vec_bits words[4]) {
    load_words(at->block + offset, at->stride, words);
}

INLINE vec from_ints(vec_ints whole) {
    return __builtin_convertvector(whole, vec);
}

/* Adds group `index` of the block, whose weights are scale * level - offset. */
INLINE void add_group(const row_walk *at, int index, const vec_bits levels[GROUP_WORDS], int largest,
                      vec scale, vec offset) {
    for (int token = 0; token < at->tokens; token++) {
        const pt_input_group *x = (const pt_input_group *)at->inputs[token] + at->group + index;
        vec dot = from_ints(dot_levels(levels, x->levels, GROUP_WORDS, largest));
        vec sum = at->sums[token];
        if (largest != ANY_LEVEL || LEVEL_BIAS != 0) sum = vec_fma(-offset, vec_splat(x->total), sum);
        at->sums[token] = vec_fma(dot, scale * vec_splat(x->scale), sum);
    }
}

/* The same for half of that group, whose weights are scale * (level - middle). */
INLINE void add_half(const row_walk *at, int index, int half, const vec_bits levels[HALF_WORDS], int middle,
                     vec scale) {
    for (int token = 0; token < at->tokens; token++) {
        const pt_input_group *x = (const pt_input_group *)at->inputs[token] + at->group + index;
        vec dot =
            from_ints(dot_levels(levels, x->levels + half * PT_GROUP_VALUES / 2, HALF_WORDS, 2 * middle - 1));
        vec centred = vec_fma(dot, vec_splat(x->scale), vec_splat(x->half_totals[half]) * (float)-middle);
        at->sums[token] = vec_fma(centred, scale, at->sums[token]);
    }
}

typedef void block_adder(const row_walk *at);

/* Rows first, first + apart, and so on. */
INLINE void multiply_lanes(const pt_product *product, int first, int apart, int tokens,
                           block_adder *add_block, size_t block_bytes, int block_values) {
    vec sums[PT_MAX_STEP_TOKENS];
    for (int token = 0; token < tokens; token++) sums[token] = vec_splat(0);
    row_walk at = {product->weights + first * product->row_bytes,
                   apart * product->row_bytes,
                   0,
                   tokens,
                   product->inputs,
                   sums};
    size_t blocks = (size_t)(product->columns / block_values), turn = first * blocks;
    for (const char *end = at.block + product->row_bytes; at.block < end; at.block += block_bytes) {
        if (block_values == PT_GROUP_VALUES) {
            /* Small blocks take turns to fetch for each lane. */
            fetch_ahead(at.block + turn++ % LANES * at.stride, LANES * block_bytes);
        } else {
            UNROLLED for (int lane = 0; lane < LANES; lane++)
                fetch_ahead(at.block + lane * at.stride, block_bytes);
        }
        add_block(&at);
        at.group += (size_t)(block_values / PT_GROUP_VALUES);
    }
    for (int token = 0; token < tokens; token++)
        for (int lane = 0; lane < LANES; lane++)
            product->sums[token][first + lane * apart] = sums[token][lane];
}

/* A row that is left over takes every lane. One token has a loop of its own, with its sum in a register. */
INLINE void multiply_blocks(const pt_product *product, block_adder *add_block, size_t block_bytes,
                            int block_values) {
    int stretch = product->rows / LANES;
    for (int row = 0; row < stretch + product->rows % LANES; row++) {
        int first = row < stretch ? row : row + (LANES - 1) * stretch, apart = row < stretch ? stretch : 0;
        if (product->tokens == 1)
            multiply_lanes(product, first, apart, 1, add_block, block_bytes, block_values);
        else
            multiply_lanes(product, first, apart, product->tokens, add_block, block_bytes, block_values);
    }
}
