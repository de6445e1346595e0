/* Scoring and weighing for a task of a few rows, as in decode. There is too little arithmetic to pay for
 * a copy, so the lanes run along a head, and K and V go from the cache straight into registers. */
#pragma once

#include "attention/cpu/body/panel.h"
#include "attention/cpu/body/products.h"

enum {
    NARROW_WIDTH = 8,
    NARROW_BLOCK_ROWS = STREAM_SUMS / 2, /* that share one load of K or V */
    STEP_KEYS = 64,                      /* the most in a step */
};

/* Swaps the lanes of a and b whose number has `bit` set. */
INLINE void exchange(vec *a, vec *b, uint32_t bit) {
    vec_bits where;
    UNROLLED for (uint32_t lane = 0; lane < LANES; lane++) where[lane] = lane & bit ? UINT32_MAX : 0;
    vec_bits differ = ((vec_bits)*a ^ (vec_bits)*b) & where;
    *a = (vec)((vec_bits)*a ^ differ);
    *b = (vec)((vec_bits)*b ^ differ);
}

INLINE void cross(float *queries) {
    vec v[QUAD];
    UNROLLED for (size_t i = 0; i < QUAD; i++) v[i] = vec_load(queries + i * LANES);
    exchange(&v[0], &v[1], 1);
    exchange(&v[2], &v[3], 1);
    exchange(&v[0], &v[2], 2);
    exchange(&v[1], &v[3], 2);
    UNROLLED for (size_t i = 0; i < QUAD; i++) vec_store(queries + i * LANES, v[i]);
}

/* As vec_sums, for sums of products with crossed queries. */
INLINE vec crossed_sums(const vec *v) {
    vec quads[LANES / QUAD];
    UNROLLED for (int i = 0; i < LANES / QUAD; i++, v += QUAD) {
        quads[i] = v[0] + vec_swap_ones(v[1]) + vec_swap_twos(v[2] + vec_swap_ones(v[3]));
    }
    return vec_quad_sums(quads);
}

/* Lays the queries out [vector][row][lane]. From QUAD rows up they are crossed: in lane l, place r holds row
 * r ^ (l % QUAD). Summing across lanes then needs a third fewer operations. */
static void pack_narrow_queries(const panel *p) {
    const pt_attention *problem = p->task->problem;
    const size_t columns = (size_t)problem->shape.head_dim, width = (size_t)p->width;
    memset(p->queries, 0, width * pt_padded((int)columns) * sizeof(float));
    for (int row = 0; row < p->rows; row++) {
        const float *query = row_of(p->task, &problem->q, p->first_row + row);
        float *to = p->queries + (size_t)row * LANES;
        size_t i = 0;
        for (; i + LANES <= columns; i += LANES)
            vec_store(to + i * width, vec_load(query + i) * problem->scale);
        for (size_t lane = 0; i + lane < columns; lane++)
            to[i * width + lane] = query[i + lane] * problem->scale;
    }
    if (width < QUAD) return;
    for (size_t i = 0; i < width * pt_padded((int)columns); i += (size_t)QUAD * LANES) cross(p->queries + i);
}

/* Folds sums[key][row] for `rows` of the panel's `width` into scores[key][row]. */
INLINE void store_scores(const vec *sums, int rows, int width, float *scores) {
    const int run = rows == width ? LANES : rows; /* lanes that are neighbours in memory too */
    UNROLLED for (int i = 0; i < STREAM_SUMS; i += LANES) {
        vec folded = width < QUAD ? vec_sums(&sums[i]) : crossed_sums(&sums[i]);
        UNROLLED for (int lane = 0; lane < LANES; lane += run) {
            size_t key = (size_t)(i + lane) / rows, row = (size_t)(i + lane) % rows;
            memcpy(scores + key * width + row, (float *)&folded + lane, run * sizeof(float));
        }
    }
}

/* The scale of one block of each key of a q8_0 tile. The integer pipes gather them, so that they can be
 * widened a vector at a time. */
INLINE void widen_scales(const tile *t, int index, float to[STEP_KEYS]) {
    uint16_t halves[STEP_KEYS + LANES];
    const size_t count = (size_t)key_count(t->keys), row_bytes = t->row_bytes;
    const char *row = t->rows;
#pragma GCC unroll 8
    for (size_t key = 0; key < count; key++, row += row_bytes)
        halves[key] = ((const pt_q8_0_block *)row)[index].scale;
    memset(halves + count, 0, LANES * sizeof *halves);
    for (size_t key = 0; key < count; key += LANES) vec_store(to + key, vec_from_f16(halves + key));
}

/* Lays out [block][STEP_KEYS][width] the weights times each block's scales, which spares scaling V. */
INLINE void scale_weights(const tile *v, size_t width, const float *weights, float *to) {
    const size_t count = (size_t)key_count(v->keys);
    for (int index = 0; index < v->columns / PT_Q8_0_VALUES; index++, to += STEP_KEYS * width) {
        float scales[STEP_KEYS];
        widen_scales(v, index, scales);
#pragma GCC unroll 4
        for (size_t key = 0; key < count; key++) {
            const float scale = scales[key];
            UNROLLED for (size_t row = 0; row < width; row += QUAD) {
                quad scaled;
                memcpy(&scaled, weights + key * width + row, sizeof scaled);
                scaled *= scale;
                memcpy(to + key * width + row, &scaled, sizeof scaled);
            }
        }
    }
}

INLINE void score_narrow_as(int width, pt_storage storage, const panel *p, const tile *k, fetcher *ahead) {
    const int rows = (int)pt_min(width, NARROW_BLOCK_ROWS), keys = STREAM_SUMS / rows;
    /* Several keys at once hide the latency of a multiply-add. Where the arithmetic is slight anyway, one at
     * a time reads memory in order, which is faster. */
    const bool in_order = LANES >= 16 && rows <= 2 && storage != PT_STORAGE_Q8_0;
    const dots_form form = {rows, in_order ? 1 : (int)pt_min(keys, DOT_KEYS), width, storage};
    float *scores = scores_at(p, k->keys.first);
    dots d = {p->queries, k->rows, k->row_bytes, pt_padded(k->columns), *ahead, p->task->key_tile, STEP_KEYS};
    for (int i = 0; has_scales_ready(storage, width) && i < k->columns / PT_Q8_0_VALUES; i++)
        widen_scales(k, i, p->task->key_tile + (size_t)i * STEP_KEYS);
    for (size_t key = 0, end = (size_t)key_count(k->keys); key < end; key += keys)
        for (size_t row = 0; row < (size_t)width; row += rows) {
            vec sums[STREAM_SUMS];
            UNROLLED for (size_t i = 0; i < (size_t)keys; i += form.keys)
                dot(&d, form, row, key + i, &sums[i * rows]);
            store_scores(sums, rows, width, scores + key * width + row);
        }
    *ahead = d.ahead;
}

/* Takes strips of `vectors` from `column` for as long as they fit, and returns where it stopped. */
INLINE int weigh_narrow_strips(product *weighed, int width, pt_storage storage, int vectors, int column,
                               int end) {
    const int rows = (int)pt_min(width, NARROW_BLOCK_ROWS);
    const product_form form = {rows, vectors, storage, .accumulate = true,
                               .ahead_bytes = stored_bytes(storage, vectors * TURN_STEPS) * rows / width};
    for (; vectors && column + vectors * LANES <= end; column += vectors * LANES)
        for (int row = 0; row < width; row += rows) multiply(weighed, form, row, column);
    return column;
}

INLINE void weigh_narrow_as(int width, pt_storage storage, const panel *p, const tile *v, fetcher *ahead) {
    const int widest = (int)pt_min(STREAM_SUMS / pt_min(width, NARROW_BLOCK_ROWS), MAX_VECTORS);
    product weighed = weighing(p, width, v);
    weighed.ahead = *ahead;
    if (has_scales_ready(storage, width)) {
        scale_weights(v, (size_t)width, weighed.a, p->task->value_tile);
        weighed.a = p->task->value_tile;
        weighed.a_block_floats = (size_t)STEP_KEYS * width;
    }
    int column = 0, end = whole_vectors(v->columns);
    /* Two vectors only just cover the latency of a multiply-add. Take three, but leave no single one. */
    if (widest == 2 && storage != PT_STORAGE_Q8_0)
        column =
            weigh_narrow_strips(&weighed, width, storage, 3, 0, end / LANES % 3 == 1 ? end - 2 * LANES : end);
    column = weigh_narrow_strips(&weighed, width, storage, widest, column, end);
    column = weigh_narrow_strips(&weighed, width, storage, widest / 2, column, end);
    column = weigh_narrow_strips(&weighed, width, storage, widest / 4, column, end);
    weigh_narrow_strips(&weighed, width, storage, widest / 8, column, end);
    *ahead = weighed.ahead;
}

/* Meanwhile it takes `ahead` through as many bytes as the tile has. */
typedef void narrow_step(const panel *p, const tile *t, fetcher *ahead);

typedef struct {
    narrow_step *score, *weigh;
} narrow_steps;

#define DEFINE_STEPS(width, storage)                                                                         \
    static void score_##width##_##storage(const panel *p, const tile *t, fetcher *ahead) {                   \
        score_narrow_as(width, PT_STORAGE_##storage, p, t, ahead);                                           \
    }                                                                                                        \
    static void weigh_##width##_##storage(const panel *p, const tile *t, fetcher *ahead) {                   \
        weigh_narrow_as(width, PT_STORAGE_##storage, p, t, ahead);                                           \
    }
#define LIST_STEPS(width, storage)                                                                           \
    [width][PT_STORAGE_##storage] = {score_##width##_##storage, weigh_##width##_##storage},
#define EACH_STORAGE(X, width) X(width, F32) X(width, F16) X(width, BF16) X(width, Q8_0)
#define EACH_FORM(X) EACH_STORAGE(X, 1) EACH_STORAGE(X, 2) EACH_STORAGE(X, 4) EACH_STORAGE(X, 8)

EACH_FORM(DEFINE_STEPS)
static const narrow_steps NARROW_STEPS[NARROW_WIDTH + 1][PT_STORAGE_Q8_0 + 1] = {EACH_FORM(LIST_STEPS)};
