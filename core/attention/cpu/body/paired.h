/* A task of the flash kernel in bf16 arithmetic. As in the wide form each lane holds a row, but here that
 * goes for the sums too, so both products have one shape and the weights are never transposed:
 *
 *     scores[key][row]   = K[key][pair of columns]  x  Q[pair of columns][row]
 *     sums[column][row] += V[column][pair of keys]  x  weights[pair of keys][row] */
#pragma once

#include <assert.h>

#include "attention/cpu/body/pairs.h"
#include "attention/cpu/body/transpose.h"

enum { STEP_KEYS = 2 * PAIR_STEP, TILE_PAIRS = PT_TILE_KEYS / 2 };
_Static_assert(PT_TILE_KEYS % STEP_KEYS == 0 && PT_LINE_FLOATS % PAIR_STEP == 0,
               "padding must be whole steps");
_Static_assert(4 * PT_MAX_HEAD_DIM <= PT_FUSED_SCORES, "four rows of pairs must fit");

INLINE size_t pairs_of(int columns) {
    return pt_padded((columns + 1) / 2);
}

/* Both counts are multiples of four. */
static void transpose(const float *from, size_t rows, size_t columns, float *to, size_t to_row_floats) {
    for (size_t row = 0; row < rows; row += 4, from += 4 * columns) {
        const float *four[] = {from, from + columns, from + 2 * columns, from + 3 * columns};
        for (size_t i = 0; i < columns; i += 4)
            transpose_quads(four, i, 1, to + i * to_row_floats + row, to_row_floats);
    }
}

/* The scale waits for the scores, so that a query that is bf16 already loses nothing. */
static void pair_queries(const panel *p) {
    int columns = p->task->problem->shape.head_dim;
    size_t width = (size_t)p->width, filled = ((size_t)columns + 1) / 2;
    pack_wide_queries(p, 1);
    if (columns % 2) memset(p->queries + columns * width, 0, width * sizeof(float));
    for (size_t pair = 0; pair < filled; pair++)
        for (size_t lane = 0; lane < width; lane += LANES) {
            const float *first = p->queries + 2 * pair * width + lane;
            vec_store(p->queries + pair * width + lane, vec_pair(vec_load(first), vec_load(first + width)));
        }
    memset(p->queries + filled * width, 0, (pairs_of(columns) - filled) * width * sizeof(float));
}

/* A key is pairs as it is. The copy aligns it, and ends it with the scratch memory's zeros. */
static void pair_keys(tile k, float *to) {
    size_t stride = pt_tile_stride((int)pairs_of(k.columns));
    for (size_t key = 0; key < (size_t)key_count(k.keys); key++)
        memcpy(to + key * stride, k.rows + key * k.row_bytes, k.used_bytes);
}

static void pair_rows(const uint16_t *first, const uint16_t *second, int columns, float *to) {
    int i = 0;
    for (; i + LANES <= columns; i += LANES)
        vec_store(to + i,
                  (vec)((vec_bits)vec_from_bf16(first + i) >> 16 | (vec_bits)vec_from_bf16(second + i)));
    for (; i < columns; i++) memcpy(to + i, (uint16_t[]){first[i], second[i]}, sizeof(float));
    for (; i % PT_LINE_FLOATS; i++) to[i] = 0;
}

/* Lays a tile out [column][TILE_PAIRS], with zeros from its last key to the end of a step. */
static void pair_values(tile v, float *scratch, float *to) {
    static const uint16_t zeros[PT_MAX_HEAD_DIM];
    size_t columns = pt_padded(v.columns), keys = (size_t)key_count(v.keys);
    for (size_t pair = 0; pair < pairs_of(key_count(v.keys)); pair += 4) {
        const uint16_t *rows[8];
        for (size_t i = 0, key = 2 * pair; i < PT_COUNT(rows); i++, key++)
            rows[i] = key < keys ? (const uint16_t *)(v.rows + key * v.row_bytes) : zeros;
        for (size_t i = 0; i < 4; i++)
            pair_rows(rows[2 * i], rows[2 * i + 1], v.columns, scratch + i * columns);
        transpose(scratch, 4, columns, to + pair, TILE_PAIRS);
    }
}

/* Turns the scores of twice `pairs` keys into pairs of weights, in place. */
static void pair_weights(panel *p, size_t pairs) {
    size_t width = (size_t)p->width;
    for (size_t lane = 0; lane < width; lane += LANES) {
        float *scores = p->scores + lane;
        vec reference = vec_load(p->references + lane), total = vec_splat(0);
        for (size_t pair = 0; pair < pairs; pair += EXP_VECTORS / 2) {
            vec weights[EXP_VECTORS];
            UNROLLED for (size_t i = 0; i < EXP_VECTORS; i++) {
                weights[i] = vec_load(scores + (2 * pair + i) * width) - reference;
            }
            vec_exp(weights, EXP_VECTORS);
            UNROLLED for (size_t i = 0; i < EXP_VECTORS / 2; i++) {
                vec_store(scores + (pair + i) * width, vec_pair(weights[2 * i], weights[2 * i + 1]));
                total += weights[2 * i] + weights[2 * i + 1];
            }
        }
        vec_store(p->totals + lane, vec_load(p->totals + lane) + total);
    }
}

/* Takes a panel through `keys`, which start `skipped` keys into the tiles, at a whole step. */
static void attend_paired_panel(const block *b, panel *p, pt_key_range keys, size_t skipped) {
    size_t width = (size_t)p->width, pairs = pairs_of(key_count(keys)), scored = key_count(keys) * width;
    size_t key_stride = pt_tile_stride((int)pairs_of(b->k.columns));
    p->origin = keys.first;
    multiply_pairs(&(pair_product){.a = b->task->key_tile + skipped * key_stride,
                                   .a_row_pairs = key_stride,
                                   .b = p->queries,
                                   .c = p->scores,
                                   .rows = pt_padded(key_count(keys)),
                                   .pairs = pairs_of(b->k.columns),
                                   .width = width});
    scale_vectors(p->scores, scored / LANES, LANES, vec_splat(b->task->problem->scale));
    mask(p, keys);
    for (size_t i = scored; i < 2 * pairs * width; i += LANES) vec_store(p->scores + i, vec_splat(-INFINITY));
    update_references(p, keys);
    pair_weights(p, pairs);
    multiply_pairs(&(pair_product){.a = b->task->value_tile + skipped / 2,
                                   .a_row_pairs = TILE_PAIRS,
                                   .b = p->scores,
                                   .c = p->sums,
                                   .rows = pt_padded(b->v.columns),
                                   .pairs = pairs,
                                   .width = width,
                                   .accumulate = true});
}

static void attend_paired_tile(block *b, pt_key_range keys) {
    pair_keys(cut_tile(b->k, keys), b->task->key_tile);
    pair_values(cut_tile(b->v, keys), b->task->scores, b->task->value_tile);
    pt_key_range next = keys_from(keys.end, PT_TILE_KEYS);
    tile next_k = cut_tile(b->k, next), next_v = cut_tile(b->v, next);
    int pace = (int)pt_ceil_div(PT_TILE_KEYS, b->end - b->panels);
    for (panel *p = b->panels; p < b->end; p++) {
        prefetch_rows(&next_k, pace);
        prefetch_rows(&next_v, pace);
        pt_key_range seen = overlap(keys, p->keys);
        if (key_count(seen) <= 0) continue;
        int skipped = (seen.first - keys.first) / STEP_KEYS * STEP_KEYS;
        attend_paired_panel(b, p, (pt_key_range){keys.first + skipped, seen.end}, (size_t)skipped);
    }
}

static void attend_paired(const pt_task *task) {
    assert(task->rows > 0);
    block b;
    start_block(&b, task, PT_PASS_ALL);
    for (int row = 0; row < task->rows; row += PAIR_VECTORS * LANES) {
        panel *p = add_panel(&b, row, task->rows - row > LANES ? PAIR_VECTORS * LANES : LANES);
        p->sums_by_column = true;
        pair_queries(p);
    }
    for (int key = task->keys.first; key < task->keys.end; key += PT_TILE_KEYS)
        attend_paired_tile(&b, overlap(keys_from(key, PT_TILE_KEYS), task->keys));

    size_t columns = pt_padded(b.v.columns);
    for (panel *p = b.panels; p < b.end; p++) {
        memcpy(task->value_tile, p->sums, columns * p->width * sizeof(float));
        transpose(task->value_tile, columns, (size_t)p->width, p->sums, columns);
        end_softmax(p);
    }
}
