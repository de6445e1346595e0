/* Products of quantised weights. Each lane works on a row of its own (cpu/panels.h), so a format's code reads
 * like the scalar code for one block, nothing is summed across lanes, and a row can be any number of blocks.
 * A block is unpacked once, to a byte for each weight, and then serves every token. */
#pragma once

#include "kernels/cpu/body/streams.h"

enum { GROUP_WORDS = PT_GROUP_VALUES / 4, HALF_WORDS = GROUP_WORDS / 2 };

/* A block of a panel. */
typedef struct {
    const char *block;
    int groups;
    size_t bytes;
    size_t group; /* of inputs, at which the block starts */
    int tokens;
    const void *const *inputs;
    vec *sums; /* [token] */
} panel_walk;

/* Offsets are those of a single block. */
INLINE vec_bits word_at(const panel_walk *at, size_t offset, int index) {
    return (vec_bits)vec_load((const float *)(at->block + LANES * (offset + 4 * (size_t)index)));
}

INLINE vec f16_at(const panel_walk *at, size_t offset) {
    return vec_from_f16((const uint16_t *)(at->block + LANES * offset));
}

INLINE vec from_ints(vec_ints whole) {
    return __builtin_convertvector(whole, vec);
}

/* A large block's lines, asked for all at once, would stall its arithmetic. And it is not read in order, so
 * all of the next one is fetched during it. */
INLINE void fetch_group(const panel_walk *at, int index) {
    if (index) __asm__ volatile("" : : "m"(*at->sums)); /* or GCC puts every fetch before all the sums */
    size_t share = at->bytes / (size_t)at->groups;
    fetch(at->block + (at->bytes > AHEAD_BYTES ? at->bytes : AHEAD_BYTES) + index * share, share);
}

/* Adds group `index` of the block, whose weights are scale * level - offset. */
INLINE void add_group(const panel_walk *at, int index, const vec_bits levels[GROUP_WORDS], int largest,
                      vec scale, vec offset) {
    fetch_group(at, index);
    for (int token = 0; token < at->tokens; token++) {
        const pt_input_group *x = (const pt_input_group *)at->inputs[token] + at->group + index;
        vec dot = from_ints(dot_levels(levels, x->levels, GROUP_WORDS, largest));
        vec sum = at->sums[token];
        if (largest != ANY_LEVEL || LEVEL_BIAS != 0) sum = vec_fma(-offset, vec_splat(x->total), sum);
        at->sums[token] = vec_fma(dot, scale * vec_splat(x->scale), sum);
    }
}

/* The same for half of that group, whose weights are scale * (level - PT_Q6_K_MIDDLE). */
INLINE void add_half(const panel_walk *at, int index, int half, const vec_bits levels[HALF_WORDS],
                     vec scale) {
    if (!half) fetch_group(at, index);
    for (int token = 0; token < at->tokens; token++) {
        const pt_input_group *x = (const pt_input_group *)at->inputs[token] + at->group + index;
        vec dot = from_ints(dot_levels(levels, x->levels + half * PT_GROUP_VALUES / 2, HALF_WORDS, 63));
        vec centred = vec_fma(dot, vec_splat(x->scale), vec_splat(x->half_offsets[half]));
        at->sums[token] = vec_fma(centred, scale, at->sums[token]);
    }
}

typedef void block_adder(const panel_walk *at);

/* Panels first, first + apart, and so on. */
INLINE void multiply_panels(const pt_product *product, int first, int apart, int panels, int tokens,
                            block_adder *add_block, size_t block_bytes, int block_values) {
    vec sums[STREAMS][PT_MAX_STEP_TOKENS];
    for (int i = 0; i < panels; i++)
        for (int token = 0; token < tokens; token++) sums[i][token] = vec_splat(0);

    size_t panel_bytes = LANES * product->row_bytes, group = 0;
    const char *block = product->weights + first * panel_bytes;
    for (const char *end = block + panel_bytes; block < end; block += LANES * block_bytes) {
        for (int i = 0; i < panels; i++) {
            panel_walk at = {block + i * (apart * panel_bytes),
                             block_values / PT_GROUP_VALUES,
                             LANES * block_bytes,
                             group,
                             tokens,
                             product->inputs,
                             sums[i]};
            add_block(&at);
        }
        group += (size_t)(block_values / PT_GROUP_VALUES);
    }

    for (int i = 0, row = first * LANES; i < panels; i++, row += apart * LANES)
        for (int token = 0; token < tokens; token++) {
            if (row + LANES <= product->rows)
                vec_store(product->sums[token] + row, sums[i][token]);
            else
                memcpy(product->sums[token] + row, &sums[i][token],
                       sizeof(float) * (size_t)(product->rows - row));
        }
}

/* One token has a loop of its own, in which unpacking and multiplying can mingle. */
INLINE void multiply_blocks(const pt_product *product, block_adder *add_block, size_t block_bytes,
                            int block_values) {
    int panels = (int)pt_ceil_div(product->rows, LANES), stretch = (int)pt_ceil_div(panels, STREAMS);
    for (int first = 0; first < stretch; first++) {
        int count = (int)pt_ceil_div(panels - first, stretch);
        if (product->tokens == 1)
            multiply_panels(product, first, stretch, count, 1, add_block, block_bytes, block_values);
        else
            multiply_panels(product, first, stretch, count, product->tokens, add_block, block_bytes,
                            block_values);
    }
}
