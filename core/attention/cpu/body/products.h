/* The two register kernels that do all the multiplying. Their forms are constants wherever they are inlined.
 *
 * Both can prefetch from `ahead` as they go, at the pace at which they consume. A few lines at a time from
 * inside the arithmetic is what keeps the memory bus and the multipliers busy together. */
#pragma once

#include "attention/cpu/body/tile.h"

enum {
    MAX_ROWS = 8,
    MAX_VECTORS = 8,
    TURN_STEPS = 4,              /* in one turn of a product's loop */
    LONG_STEP_SUMS = 24,         /* a step this long gains nothing from unrolling */
    STREAM_SUMS = REGISTERS / 2, /* accumulators of a kernel that also has to widen what it loads */
    DOT_KEYS = 4,                /* more at once would run out of address registers */
};

enum { BLOCK_VECTORS = PT_Q8_0_VALUES / LANES };

/* Whether q8_0's scales are widened before the products. Fewer rows wait for memory, which would idle
 * meanwhile. */
INLINE bool has_scales_ready(pt_storage storage, int rows) {
    return storage == PT_STORAGE_Q8_0 && rows >= QUAD;
}

INLINE const pt_q8_0_block *block_at(const char *row, size_t column, int index) {
    return (const pt_q8_0_block *)row + column / PT_Q8_0_VALUES + index / BLOCK_VECTORS;
}

/* As vec_load_stored, but it leaves q8_0's scale to the caller. */
INLINE vec load_unscaled(pt_storage storage, const char *row, size_t column, int index) {
    if (storage != PT_STORAGE_Q8_0) return vec_load_stored(storage, row, column, index);
    size_t first = column % PT_Q8_0_VALUES + (size_t)(index % BLOCK_VECTORS) * LANES;
    return vec_from_i8(block_at(row, column, index)->values + first);
}

/* c[row][column] = sum over k of a[row][k] * b[k][column]
 * If b's scales are ready, each of its blocks of columns has an `a` of its own, with them multiplied in. */
typedef struct {
    const float *a;
    size_t a_row_floats, a_step_floats, a_block_floats;
    const char *b;
    size_t b_step_bytes;
    float *c;
    size_t c_row_floats;
    int depth;
    fetcher ahead;
} product;

typedef struct {
    int rows, vectors;
    pt_storage storage; /* of b */
    bool accumulate;    /* adds to c */
    int ahead_bytes;    /* to prefetch in each turn */
} product_form;

INLINE void store_block(const product *p, product_form form, float *c, vec sums[MAX_ROWS][MAX_VECTORS]) {
    UNROLLED for (int r = 0; r < form.rows; r++, c += p->c_row_floats) {
        UNROLLED for (int v = 0; v < form.vectors; v++) {
            float *to = c + (size_t)v * LANES;
            vec_store(to, form.accumulate ? vec_load(to) + sums[r][v] : sums[r][v]);
        }
    }
}

/* An outer product: each element of a, in every lane, times each vector of b. */
INLINE void multiply_step(const product *p, product_form form, const float *a, const char *b, size_t column,
                          vec sums[MAX_ROWS][MAX_VECTORS]) {
    const int alike =
        form.storage == PT_STORAGE_Q8_0 ? (int)pt_min(form.vectors, BLOCK_VECTORS) : form.vectors;
    UNROLLED for (int first = 0; first < form.vectors; first += alike, a += p->a_block_floats) {
        vec strip[MAX_VECTORS];
        UNROLLED for (int v = 0; v < alike; v++) strip[v] = load_unscaled(form.storage, b, column, first + v);
        UNROLLED for (int r = 0; r < form.rows; r++) {
            vec element = vec_splat(a[r * p->a_row_floats]), *sum = &sums[r][first];
            if (form.storage == PT_STORAGE_Q8_0 && !has_scales_ready(form.storage, form.rows))
                element *= vec_splat_f16(block_at(b, column, first)->scale);
            UNROLLED for (int v = 0; v < alike; v++) sum[v] = vec_fma(element, strip[v], sum[v]);
        }
    }
}

/* One block of c. */
INLINE void multiply(product *p, product_form form, size_t row, size_t column) {
    vec sums[MAX_ROWS][MAX_VECTORS];
    UNROLLED for (int r = 0; r < form.rows; r++) {
        UNROLLED for (int v = 0; v < form.vectors; v++) sums[r][v] = vec_splat(0);
    }
    const float *a = p->a + row * p->a_row_floats + column / PT_Q8_0_VALUES * p->a_block_floats;
    const char *b = p->b;
    const int bursts = form.ahead_bytes % (TURN_STEPS * PT_LINE_BYTES) ? 1 : TURN_STEPS;
    const bool unroll = form.ahead_bytes || form.rows * form.vectors < LONG_STEP_SUMS;
    int k = p->depth;
    for (; unroll && k >= TURN_STEPS; k -= TURN_STEPS) {
        UNROLLED for (int i = 0; i < TURN_STEPS; i++, a += p->a_step_floats, b += p->b_step_bytes) {
            if (form.ahead_bytes && i < bursts) fetch(&p->ahead, form.ahead_bytes / bursts);
            multiply_step(p, form, a, b, column, sums);
        }
    }
    for (; k > 0; k--, a += p->a_step_floats, b += p->b_step_bytes)
        multiply_step(p, form, a, b, column, sums);
    store_block(p, form, p->c + row * p->c_row_floats + column, sums);
}

/* Inner products of queries, laid out [vector][row][lane], with stored keys of whole lines of floats. */
typedef struct {
    const float *queries;
    const char *keys;
    size_t key_bytes, columns;
    fetcher ahead;
    const float *scales; /* if they are ready: [block][block_floats], by key */
    size_t block_floats;
} dots;

typedef struct {
    int rows, keys;
    int width; /* rows in the queries' layout */
    pt_storage storage;
} dots_form;

/* `scales` is NULL to leave them out. */
INLINE void dot_step(const dots *d, dots_form form, const float *queries, const char *keys, size_t column,
                     int index, const vec *scales, vec *sums) {
    vec strip[DOT_KEYS];
    UNROLLED for (int k = 0; k < form.keys; k++) {
        strip[k] = load_unscaled(form.storage, keys + k * d->key_bytes, column, index);
        if (scales) strip[k] *= scales[k];
    }
    UNROLLED for (int r = 0; r < form.rows; r++) {
        vec query = in_register(vec_load(queries + (size_t)(index * form.width + r) * LANES));
        UNROLLED for (int k = 0; k < form.keys; k++) {
            sums[k * form.rows + r] = vec_fma(query, strip[k], sums[k * form.rows + r]);
        }
    }
}

/* A q8_0 scale multiplies the block's vectors or its rows' sums, whichever are fewer. */
INLINE void dot_block(const dots *d, dots_form form, const float *queries, const char *keys,
                      const float *from, vec *sums) {
    const bool early = form.rows >= BLOCK_VECTORS;
    vec scales[DOT_KEYS], unscaled[STREAM_SUMS] = {0};
    UNROLLED for (int k = 0; k < form.keys; k++) {
        scales[k] = has_scales_ready(form.storage, form.rows)
                        ? vec_splat(from[k])
                        : vec_splat_f16(block_at(keys + k * d->key_bytes, 0, 0)->scale);
    }
    UNROLLED for (int v = 0; v < BLOCK_VECTORS; v++) {
        dot_step(d, form, queries, keys, 0, v, early ? scales : NULL, early ? sums : unscaled);
    }
    if (early) return;
    UNROLLED for (int i = 0; i < form.keys * form.rows; i++) {
        sums[i] = vec_fma(unscaled[i], scales[i / form.rows], sums[i]);
    }
}

/* Leaves each of sums[key][row] with a score spread over its lanes. */
INLINE void dot(dots *d, dots_form form, size_t row, size_t key, vec *sums) {
    const int vectors = form.storage == PT_STORAGE_Q8_0 ? BLOCK_VECTORS : PT_LINE_FLOATS / LANES;
    const float *queries = d->queries + row * LANES, *scales = d->scales + key;
    const char *keys = d->keys + key * d->key_bytes;
    UNROLLED for (int i = 0; i < form.keys * form.rows; i++) sums[i] = vec_splat(0);
    for (size_t column = 0; column < d->columns; column += (size_t)vectors * LANES) {
        fetch(&d->ahead, stored_bytes(form.storage, vectors * form.keys) * form.rows / form.width);
        if (form.storage == PT_STORAGE_Q8_0) {
            dot_block(d, form, queries, keys, scales, sums);
            keys += sizeof(pt_q8_0_block);
            scales += d->block_floats;
        } else {
            UNROLLED for (int v = 0; v < vectors; v++)
                dot_step(d, form, queries, keys, column, v, NULL, sums);
        }
        queries += (size_t)vectors * form.width * LANES;
    }
}
