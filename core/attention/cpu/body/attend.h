/* One task from start to finish. Its rows are divided into panels, narrow or wide, and its keys go by a tile
 * at a time, through score, softmax and weigh. */
#pragma once

#include "attention/cpu/body/narrow.h"
#include "attention/cpu/body/wide.h"

static void unfused_softmax(panel *p) {
    if (key_count(p->keys) <= 0) return;
    update_references(p, p->keys);
    for (int key = p->keys.first; key < p->keys.end; key += PT_TILE_KEYS) /* one long f32 sum would drift */
        exponentiate(p, overlap(keys_from(key, PT_TILE_KEYS), p->keys));
}

static void attend(const pt_task *task, pt_passes passes) {
    block b;
    start_block(&b, task, passes);
    bool narrow = task->rows <= NARROW_ROWS;
    (narrow ? add_narrow_panels : add_wide_panels)(&b);
    if (passes != PT_PASS_SOFTMAX) (narrow ? attend_narrow : attend_wide)(&b);
    for (panel *p = b.panels; p < b.end && passes & PT_PASS_SOFTMAX; p++) {
        if (passes != PT_PASS_ALL) unfused_softmax(p);
        end_softmax(p);
    }
}

/* Folds one row of `from` into `into`, under the larger of their references. */
static void merge_row(const pt_partial *into, const pt_partial *from, int row, size_t columns) {
    float reference = fmaxf(into->references[row], from->references[row]);
    float kept = expf(into->references[row] - reference), added = expf(from->references[row] - reference);
    into->references[row] = reference;
    into->totals[row] = into->totals[row] * kept + from->totals[row] * added;
    for (size_t i = row * columns; i < (row + 1) * columns; i += LANES)
        vec_store(into->sums + i, vec_load(into->sums + i) * kept + vec_load(from->sums + i) * added);
}

static void finish(const pt_task *task, const pt_partial *partials, int count) {
    int columns = task->problem->shape.v_dim;
    for (int row = 0; row < task->rows; row++) {
        for (int i = 1; i < count; i++) merge_row(partials, &partials[i], row, pt_padded(columns));
        const float *sums = partials->sums + row * pt_padded(columns);
        float *out = row_of(task, &task->problem->out, task->first_row + row);
        float factor = partials->totals[row] == 0 ? 0 : 1 / partials->totals[row];
        int i = 0;
        for (; i + LANES <= columns; i += LANES) vec_store(out + i, vec_load(sums + i) * factor);
        for (; i < columns; i++) out[i] = sums[i] * factor;
    }
}
