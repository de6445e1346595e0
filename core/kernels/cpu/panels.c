#include "kernels/cpu/panels.h"

#include <string.h>

#include "base/util.h"

enum { WORD_BYTES = 4, RUN_BYTES = 16 << 10, SHARE_BYTES = 2 << 20 };

size_t pt_panelled_rows(const pt_seeded *matrix) {
    return (size_t)pt_ceil_div(matrix->rows, PT_PANEL_ROWS) * PT_PANEL_ROWS;
}

uint64_t pt_panelled_bytes(const pt_seeded *matrix) {
    return (uint64_t)matrix->copies * pt_panelled_rows(matrix) * pt_seeded_row_bytes(matrix);
}

static void spread_block(const pt_block_size *layout, const char *block, size_t lanes, size_t lane,
                         char *to) {
    size_t scale_bytes = (size_t)layout->scale_bytes, first_scale = (size_t)layout->first_scale;
    size_t scales_end = first_scale + (size_t)layout->scales * scale_bytes;
    for (size_t at = first_scale; at < scales_end; at += scale_bytes)
        for (size_t i = 0; i < scale_bytes; i++) to[lanes * at + lane * scale_bytes + i] = block[at + i];

    size_t end = first_scale ? first_scale : (size_t)layout->bytes; /* scales come first or last */
    for (size_t at = first_scale ? 0 : scales_end; at < end; at += WORD_BYTES)
        memcpy(to + lanes * at + lane * WORD_BYTES, block + at, WORD_BYTES);
}

static void fill_lane(const pt_seeded *matrix, uint64_t first_byte, size_t lanes, size_t lane, char *panel) {
    pt_block_size layout = pt_block_size_of(matrix->type);
    size_t block_bytes = (size_t)layout.bytes, row_bytes = pt_seeded_row_bytes(matrix);
    char run[RUN_BYTES];
    for (size_t done = 0, length; done < row_bytes; done += length) {
        length =
            (size_t)pt_min((int64_t)(sizeof run / block_bytes * block_bytes), (int64_t)(row_bytes - done));
        pt_seeded_fill(matrix, first_byte + done, length, run);
        for (size_t at = 0; at < length; at += block_bytes)
            spread_block(&layout, run + at, lanes, lane, panel + lanes * (done + at));
    }
}

void pt_panels_fill(const pt_seeded *matrix, int lanes, char *panels) {
    size_t row_bytes = pt_seeded_row_bytes(matrix), rows = (size_t)matrix->rows,
           held_rows = pt_panelled_rows(matrix);
#pragma omp for schedule(dynamic, pt_ceil_div(SHARE_BYTES, row_bytes)) nowait
    for (size_t i = 0; i < (size_t)matrix->copies * rows; i++) {
        size_t held = i / rows * held_rows + i % rows, lane = held % (size_t)lanes;
        if (pt_block_size_of(matrix->type).values == 1)
            pt_seeded_fill(matrix, i * row_bytes, row_bytes, panels + held * row_bytes);
        else
            fill_lane(matrix, i * row_bytes, (size_t)lanes, lane, panels + (held - lane) * row_bytes);
    }
}
