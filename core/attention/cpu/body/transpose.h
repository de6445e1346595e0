/* Turning rows into columns, four by four, for the forms in which each lane holds a row. */
#pragma once

#include "attention/cpu/body/panel.h"

INLINE void transpose_quads(const float *const rows[4], size_t column, float scale, float *to, size_t width) {
    quad a, b, c, d;
    quad *const in[] = {&a, &b, &c, &d};
    UNROLLED for (int i = 0; i < 4; i++) memcpy(in[i], rows[i] + column, sizeof(quad));
    quad ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    quad cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    UNROLLED for (int i = 0; i < 4; i++) {
        quad ab = i < 2 ? ab_low : ab_high, cd = i < 2 ? cd_low : cd_high;
        quad out = scale * (i % 2 ? (quad){ab[2], ab[3], cd[2], cd[3]} : (quad){ab[0], ab[1], cd[0], cd[1]});
        memcpy(to + i * width, &out, sizeof out);
    }
}

/* Lays the queries out [column][width]. The padding repeats the last row. */
static void pack_wide_queries(const panel *p, float scale) {
    const pt_attention *problem = p->task->problem;
    size_t columns = (size_t)problem->shape.head_dim, width = (size_t)p->width;
    for (int row = 0; row < p->rows; row++) {
        const float *query = row_of(p->task, &problem->q, p->first_row + row);
        for (size_t i = 0; i < columns; i += PT_LINE_FLOATS) __builtin_prefetch(query + i);
    }
    for (int row = 0; row < p->width; row += 4) {
        const float *rows[4];
        for (int j = 0; j < 4; j++)
            rows[j] = row_of(p->task, &problem->q, p->first_row + (int)pt_min(row + j, p->rows - 1));
        float *to = p->queries + row;
        size_t i = 0;
        for (; i + 4 <= columns; i += 4) transpose_quads(rows, i, scale, to + i * width, width);
        for (; i < columns; i++)
            for (int j = 0; j < 4; j++) to[i * width + j] = rows[j][i] * scale;
    }
}
