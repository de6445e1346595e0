/* The projection of every instruction set, or of those that are named. Its values are small whole numbers, so
 * it must be exact. Like main.c, this needs nothing but a C library. */
#include <stdio.h>
#include <stdlib.h>

#include "attention/cpu/cpu.h"
#include "attention/cpu/isa.h"

enum { MAX_DEPTH = 300, OUT_FLOATS = PT_PROJECTION_PANELS * PT_PANEL_COLUMNS + 3, UNWRITTEN = -12345 };

static float input[PT_PROJECTION_ROWS * MAX_DEPTH], out[PT_PROJECTION_ROWS][OUT_FLOATS];
static float weights[PT_PROJECTION_PANELS * MAX_DEPTH * PT_PANEL_COLUMNS], stored[PT_COUNT(weights)];

static void draw(float *values, size_t count, uint32_t seed) {
    for (size_t i = 0; i < count; i++) values[i] = (float)((seed = seed * 1664525 + 1013904223) >> 27) - 16;
}

static float wanted(const pt_projection *task, int row, int column) {
    if (row >= task->rows || column >= task->panels * PT_PANEL_COLUMNS) return UNWRITTEN;
    int first = column / PT_PANEL_COLUMNS * task->depth * PT_PANEL_COLUMNS + column % PT_PANEL_COLUMNS;
    float sum = 0;
    for (int k = 0; k < task->depth; k++)
        sum += input[row * task->depth + k] * weights[first + k * PT_PANEL_COLUMNS];
    return sum;
}

static bool is_right(const pt_isa *isa, pt_storage storage, int rows, int panels, int depth) {
    const pt_projection task = {input, (char *)stored, (float *)out, OUT_FLOATS,
                                rows,  panels,         depth,        storage};
    for (int i = 0; i < PT_PROJECTION_ROWS * OUT_FLOATS; i++) out[i / OUT_FLOATS][i % OUT_FLOATS] = UNWRITTEN;
    isa->project(&task);
    for (int i = 0; i < PT_PROJECTION_ROWS * OUT_FLOATS; i++)
        if (out[i / OUT_FLOATS][i % OUT_FLOATS] != wanted(&task, i / OUT_FLOATS, i % OUT_FLOATS)) {
            printf("%s is wrong in %s with %d rows, %d panels and a depth of %d\n", isa->name,
                   pt_storage_names[storage], rows, panels, depth);
            return false;
        }
    return true;
}

int main(int count, char **words) {
    static const int sizes[][3] = {{1, 1, 4},   {2, 8, 300},  {3, 1, 4},
                                   {7, 3, 128}, {95, 2, 132}, {96, 8, 260}};
    draw(input, PT_COUNT(input), 1);
    draw(weights, PT_COUNT(weights), 2);
    int failures = 0;
    for (pt_storage storage = PT_STORAGE_F32; storage <= PT_STORAGE_BF16; storage++) {
        pt_storage_pack(storage, weights, PT_COUNT(weights), stored);
        const char *name;
        for (int i = 0; (name = count > 1 ? words[i + 1] : pt_cpu_isa_name(i)); i++) {
            const pt_isa *isa = pt_isa_find(name);
            for (size_t j = 0; j < PT_COUNT(sizes); j++)
                failures += !isa || !is_right(isa, storage, sizes[j][0], sizes[j][1], sizes[j][2]);
        }
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
