/* Seeded tensors on the GPU. */
#include "kernels/webgpu/layout.h"

enum { MOST_CELL_BYTES = 1 << 16, QUAD_BYTES = 16 };

static uint64_t most_slab_bytes(const pt_gpu_adapter *adapter) {
    /* Shaders count bytes in 32 bits, and a slab is rounded outwards at both ends. */
    return (uint64_t)pt_min((int64_t)adapter->max_buffer_bytes, INT32_MAX) - 2L * QUAD_BYTES;
}

static pt_slab largest_slab(const pt_gpu_adapter *adapter, const pt_seeded *matrix) {
    int64_t rows = pt_max((int64_t)(most_slab_bytes(adapter) / pt_seeded_row_bytes(matrix)), 1);
    return (pt_slab){.copies = (int)pt_min(pt_max(rows / matrix->rows, 1), matrix->copies),
                     .rows = (int)pt_min(rows, matrix->rows)};
}

int pt_step_slab_count(const pt_gpu_adapter *adapter, const pt_seeded *matrix) {
    pt_slab largest = largest_slab(adapter, matrix);
    return (int)(pt_ceil_div(matrix->copies, largest.copies) * pt_ceil_div(matrix->rows, largest.rows));
}

static uint64_t first_byte(const pt_seeded *matrix, const pt_slab *slab) {
    return slab->first_copy * pt_seeded_copy_bytes(matrix) + slab->first_row * pt_seeded_row_bytes(matrix);
}

pt_slab pt_step_slab(const pt_gpu_adapter *adapter, const pt_seeded *matrix, int index) {
    pt_slab slab = largest_slab(adapter, matrix);
    int in_a_copy = (int)pt_ceil_div(matrix->rows, slab.rows);
    slab.first_copy = index / in_a_copy * slab.copies;
    slab.first_row = index % in_a_copy * slab.rows;
    slab.copies = (int)pt_min(slab.copies, matrix->copies - slab.first_copy);
    slab.rows = (int)pt_min(slab.rows, matrix->rows - slab.first_row);
    slab.offset_bytes = first_byte(matrix, &slab) % QUAD_BYTES;
    return slab;
}

/* The masks of 16 blocks, so that they are whole quads: those to keep, then those to set. */
static void add_pattern(pt_step_layout *step, pt_type type) {
    if (step->patterns[type]) return;
    pt_seeded_pattern masks;
    pt_seeded_pattern_of(type, &masks);
    uint32_t words[8 * PT_COUNT(masks.keep)];
    int count = 4 * masks.words;
    for (int i = 0; i < count; i++) {
        words[i] = masks.keep[i % masks.words];
        words[count + i] = masks.set[i % masks.words];
    }
    step->patterns[type] = pt_gpu_add_buffer(step->plan, "a pattern", 2 * sizeof *words * count, words);
}

static int add_slab(const pt_step_layout *step, const char *what, const pt_seeded *matrix,
                    const pt_slab *slab) {
    uint64_t bytes = slab->offset_bytes + (uint64_t)slab->copies * slab->rows * pt_seeded_row_bytes(matrix);
    int buffer = pt_gpu_add_buffer(step->plan, what, bytes, NULL);
    uint64_t first_quad = first_byte(matrix, slab) / QUAD_BYTES;
    uint64_t pattern_quads = (uint64_t)pt_block_size_of(matrix->type).bytes;
    int64_t cell_bytes = pt_min(MOST_CELL_BYTES, (int64_t)pt_gpu_max_view_bytes(&step->plan->adapter) /
                                                     QUAD_BYTES * QUAD_BYTES);
    pt_gpu_grid grid = {
        .shader = pt_step_add_shader(step, "", (const char *[]){"fill.wgsl", NULL}),
        .cells = {pt_ceil_div((int64_t)bytes, cell_bytes), 1, 1, 1},
        .blocks = 1,
        .cell_work = {.bytes = (double)cell_bytes},
        .arguments = {matrix->seed, first_quad, first_quad % pattern_quads,
                      pt_ceil_div((int64_t)bytes, QUAD_BYTES)},
        .view_count = 2,
        .views = {{.buffer = buffer, .stride_bytes = {cell_bytes}, .cell_bytes = cell_bytes},
                  {.buffer = step->patterns[matrix->type],
                   .row_bytes = pattern_quads * QUAD_BYTES,
                   .cell_bytes = 2 * pattern_quads * QUAD_BYTES}},
    };
    pt_gpu_add_grid(step->plan, &grid);
    return buffer;
}

int pt_step_add_tensor(pt_step_layout *step, const char *what, const pt_seeded *matrix) {
    add_pattern(step, matrix->type);
    return add_slab(step, what, matrix, &(pt_slab){.copies = matrix->copies, .rows = matrix->rows});
}

int pt_step_add_slabs(pt_step_layout *step, const char *what, const pt_seeded *matrix) {
    add_pattern(step, matrix->type);
    const pt_gpu_adapter *adapter = &step->plan->adapter;
    int first = step->plan->buffer_count;
    for (int i = 0; i < pt_step_slab_count(adapter, matrix) && !step->plan->failure.kind; i++) {
        pt_slab slab = pt_step_slab(adapter, matrix, i);
        add_slab(step, what, matrix, &slab);
    }
    return first;
}
