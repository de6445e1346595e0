/* The operator's projection. A row or two go at the pace of memory, straight from the stored weights. More
 * rows work on copies of a run of the depth, since a model's widths are powers of two and its own rows would
 * all fall in one set of the cache. */
#pragma once

#include "attention/cpu/body/products.h"
#include "attention/cpu/projection.h"

enum {
    STREAMED_ROWS = 2,
    STREAM_AHEAD_BYTES = 4096,
    RUN_STEPS = 128,
    RUN_STRIDE = RUN_STEPS + PT_LINE_FLOATS,
    STRIP_VECTORS = REGISTERS < 32 || LANES == 16 ? 2 : 4,
    STRIP_ROWS = 6,
    SUMS_STRIDE = PT_PROJECTION_PANELS * PT_PANEL_COLUMNS + PT_LINE_FLOATS,
};
_Static_assert(PT_PROJECTION_ROWS % STRIP_ROWS == 0, "a task's last strip stays inside its copies");

INLINE void stream_as(pt_storage storage, const pt_projection *task) {
    const int step_bytes = stored_bytes(storage, PT_PANEL_COLUMNS / LANES);
    const product_form form = {1, PT_PANEL_COLUMNS / LANES, storage, false, TURN_STEPS * step_bytes};
    for (size_t which = 0; which < (size_t)task->panels; which++)
        for (int row = 0; row < task->rows; row++) {
            const char *weights = task->weights + which * task->depth * step_bytes;
            product p = {.a = task->input,
                         .a_row_floats = task->depth,
                         .a_step_floats = 1,
                         .b = weights,
                         .b_step_bytes = step_bytes,
                         .c = task->out + which * PT_PANEL_COLUMNS,
                         .c_row_floats = task->out_row_floats,
                         .depth = task->depth,
                         .ahead.at = weights + STREAM_AHEAD_BYTES};
            multiply(&p, form, row, 0);
        }
}

/* Adds one run of one panel to `p`'s sums, and meanwhile asks for the panel's next run. */
INLINE void project_run(product *p, int rows, tile stored, float *scratch) {
    const product_form form = {STRIP_ROWS, STRIP_VECTORS, PT_STORAGE_F32, true, 0};
    tile wide = widen(stored, scratch);
    p->b = wide.rows;
    p->b_step_bytes = wide.row_bytes;
    const int run_bytes = p->depth * (int)stored.row_bytes, strips = (int)pt_ceil_div(rows, STRIP_ROWS);
    const char *next = stored.rows + run_bytes;
    for (int row = 0; row < rows; row += STRIP_ROWS) {
        for (const char *end = next + run_bytes / strips; next < end; next += PT_LINE_BYTES)
            __builtin_prefetch(next, 0, 2);
        for (int column = 0; column < PT_PANEL_COLUMNS; column += STRIP_VECTORS * LANES)
            multiply(p, form, row, column);
    }
}

NOT_INLINE void project_by_runs(const pt_projection *task) {
    _Alignas(PT_LINE_BYTES) float input[PT_PROJECTION_ROWS][RUN_STRIDE],
        sums[PT_PROJECTION_ROWS][SUMS_STRIDE];
    _Alignas(PT_LINE_BYTES) float weights[RUN_STEPS * (PT_PANEL_COLUMNS + PT_LINE_FLOATS)];
    size_t whole_rows = pt_ceil_div(task->rows, STRIP_ROWS) * STRIP_ROWS;
    memset(input, 0, whole_rows * sizeof *input);
    memset(sums, 0, whole_rows * sizeof *sums);
    size_t step_bytes = pt_storage_bytes(task->storage, PT_PANEL_COLUMNS);
    for (int first = 0; first < task->depth; first += RUN_STEPS) {
        int steps = (int)pt_min(RUN_STEPS, task->depth - first);
        for (size_t row = 0; row < (size_t)task->rows; row++)
            memcpy(input[row], task->input + row * task->depth + first, steps * sizeof(float));
        for (size_t which = 0; which < (size_t)task->panels; which++) {
            tile stored = {task->weights + (which * task->depth + first) * step_bytes,
                           step_bytes,
                           step_bytes,
                           task->storage,
                           PT_PANEL_COLUMNS,
                           keys_from(0, steps)};
            product p = {.a = (float *)input,
                         .a_row_floats = RUN_STRIDE,
                         .a_step_floats = 1,
                         .c = (float *)sums + which * PT_PANEL_COLUMNS,
                         .c_row_floats = SUMS_STRIDE,
                         .depth = steps};
            project_run(&p, task->rows, stored, weights);
        }
    }
    for (int row = 0; row < task->rows; row++)
        memcpy(task->out + row * task->out_row_floats, sums[row],
               sizeof(float[PT_PANEL_COLUMNS]) * task->panels);
}

static void project(const pt_projection *task) {
    if (task->rows > STREAMED_ROWS)
        project_by_runs(task);
    else if (task->storage == PT_STORAGE_F16)
        stream_as(PT_STORAGE_F16, task);
    else if (task->storage == PT_STORAGE_BF16)
        stream_as(PT_STORAGE_BF16, task);
    else
        stream_as(PT_STORAGE_F32, task);
}
