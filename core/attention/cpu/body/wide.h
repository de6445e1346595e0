/* Scoring and weighing for a task of many rows, as in prefill. Each lane holds a row, so the queries are
 * transposed once and K never is. Both products take tiles of f32. */
#pragma once

#include "attention/cpu/body/panel.h"
#include "attention/cpu/body/products.h"
#include "attention/cpu/body/transpose.h"

enum {
    WIDE_SUMS = REGISTERS * 3 / 4,
    FEW_ROWS = 64, /* up to here, copying a tile is a noticeable share of the work on it */
    WEIGH_ROWS = 6,
    WEIGH_VECTORS = WIDE_SUMS / WEIGH_ROWS,
};
_Static_assert((PT_TILE_KEYS + PT_SPARE_KEYS) * PANEL_VECTORS * LANES <= PT_FUSED_SCORES,
               "a tile's scores must fit");

/* The tile after the one in use, to be prefetched `pace` rows at a time between products. */
typedef struct {
    tile next;
    int pace;
} lookahead;

INLINE void score_wide_as(int vectors, const panel *p, const tile *k, lookahead *ahead) {
    const product_form form = {.rows = (int)pt_min(WIDE_SUMS / vectors, MAX_ROWS), .vectors = vectors};
    const size_t width = (size_t)vectors * LANES;
    product scored = {.a = (const float *)k->rows,
                      .a_row_floats = k->row_bytes / sizeof(float),
                      .a_step_floats = 1,
                      .b = (const char *)p->queries,
                      .b_step_bytes = width * sizeof(float),
                      .c = scores_at(p, k->keys.first),
                      .c_row_floats = width,
                      .depth = k->columns};
    for (int key = 0; key < key_count(k->keys); key += form.rows) {
        prefetch_rows(&ahead->next, ahead->pace);
        multiply(&scored, form, (size_t)key, 0);
    }
}

/* Reads up to MAX_ROWS - 1 keys past the tile. */
NOT_INLINE void score_wide(const panel *p, tile k, lookahead *ahead) {
    switch (p->width / LANES) {
    case 1: score_wide_as(1, p, &k, ahead); break;
    case 2: score_wide_as(2, p, &k, ahead); break;
    default: score_wide_as(PANEL_VECTORS, p, &k, ahead);
    }
}

/* Takes strips of `vectors` from `column` for as long as they fit, and returns where it stopped. */
INLINE int weigh_wide_strips(product *weighed, int rows, int vectors, int column, int end, lookahead *ahead) {
    for (; vectors && column + vectors * LANES <= end; column += vectors * LANES) {
        int row = 0; /* any even number of rows from four up is a sum of sixes and fours */
        for (; rows - row > 8 || rows - row == WEIGH_ROWS; row += WEIGH_ROWS) {
            prefetch_rows(&ahead->next, ahead->pace);
            multiply(weighed, (product_form){WEIGH_ROWS, vectors, .accumulate = true}, row, column);
        }
        for (; row < rows; row += 4) {
            prefetch_rows(&ahead->next, ahead->pace);
            multiply(weighed, (product_form){4, vectors, .accumulate = true}, row, column);
        }
    }
    return column;
}

NOT_INLINE void weigh_wide(const panel *p, tile v, lookahead *ahead) {
    product weighed = weighing(p, p->width, &v);
    int end = whole_vectors(v.columns), rows = (int)pt_max(p->rows + p->rows % 2, 4);
    int column = weigh_wide_strips(&weighed, rows, WEIGH_VECTORS, 0, end, ahead);
    column = weigh_wide_strips(&weighed, rows, WEIGH_VECTORS / 2, column, end, ahead);
    weigh_wide_strips(&weighed, rows, WEIGH_VECTORS / 4, column, end, ahead);
}

/* A tile as f32. A copy also spreads the rows over the cache's sets, which many rows repay. */
static tile tile_of_floats(const block *b, const tile *all, pt_key_range keys, float *scratch) {
    bool in_place = all->storage == PT_STORAGE_F32 && b->task->rows <= FEW_ROWS && is_dense(all) &&
                    all->columns % LANES == 0 && keys.end + MAX_ROWS <= all->keys.end;
    return in_place ? cut_tile(*all, keys) : widen(cut_tile(*all, keys), scratch);
}

static void attend_wide_tile(block *b, pt_key_range keys) {
    const pt_task *task = b->task;
    pt_key_range next = keys_from(keys.end, key_count(keys));
    int64_t weigh_products =
        pt_ceil_div(task->rows, WEIGH_ROWS) * pt_ceil_div(b->v.columns, (int64_t)WEIGH_VECTORS * LANES);
    lookahead next_k = {cut_tile(b->k, next), (int)pt_ceil_div(MAX_ROWS, b->end - b->panels)};
    lookahead next_v = {cut_tile(b->v, next), (int)pt_ceil_div(key_count(next), weigh_products)};
    tile k = b->passes & PT_PASS_SCORE ? tile_of_floats(b, &b->k, keys, task->key_tile) : b->k;
    tile v = b->passes & PT_PASS_WEIGH ? tile_of_floats(b, &b->v, keys, task->value_tile) : b->v;

    for (panel *p = b->panels; p < b->end; p++) {
        pt_key_range seen = overlap(keys, p->keys);
        if (key_count(seen) <= 0) continue;
        if (b->passes == PT_PASS_ALL) p->origin = seen.first;
        if (b->passes & PT_PASS_SCORE) {
            score_wide(p, cut_tile(k, seen), &next_k);
            mask(p, seen);
        }
        if (b->passes == PT_PASS_ALL) {
            update_references(p, seen);
            exponentiate(p, seen);
        }
        if (b->passes & PT_PASS_WEIGH) weigh_wide(p, cut_tile(v, seen), &next_v);
    }
}

static void add_wide_panels(block *b) {
    for (int row = 0, width; row < b->task->rows; row += width) {
        int vectors = whole_vectors(b->task->rows - row) / LANES;
        /* Two and two are faster than three and one. */
        width = LANES * (vectors == PANEL_VECTORS + 1 ? 2 : (int)pt_min(vectors, PANEL_VECTORS));
        panel *p = add_panel(b, row, width);
        if (b->passes & PT_PASS_SCORE) pack_wide_queries(p, b->task->problem->scale);
    }
}

static void attend_wide(block *b) {
    int count = b->task->rows <= FEW_ROWS ? PT_TILE_KEYS / 2 : PT_TILE_KEYS; /* so that a copy stays in L1 */
    for (int key = b->k.keys.first; key < b->k.keys.end; key += count)
        attend_wide_tile(b, overlap(keys_from(key, count), b->k.keys));
}
