#include "attention/webgpu/grid.h"

#include <math.h>
#include <string.h>

enum { BINDING_ALIGNMENT_BYTES = 256 }; /* the most that an adapter may ask for */

/* Below any laptop's integrated GPU. */
static const double unprobed_bytes_per_s = 10e9, unprobed_flops_per_s = 100e9;
/* A kernel that reaches only a tenth of this share still ends before a driver resets the GPU. */
static const double roofline_share = 0.25;

/* The cells of one pass. */
typedef struct {
    int64_t first[PT_GPU_AXES], count[PT_GPU_AXES];
} box;

/* `Grid` in shaders/grid.wgsl. */
typedef struct {
    uint32_t origin[PT_GPU_AXES], cells[PT_GPU_AXES], arguments[4];
    uint32_t blocks, padding[3];
    struct {
        uint32_t strides[PT_GPU_AXES], start, row, plane, padding;
    } views[PT_GPU_MAX_BINDINGS];
} uniforms;
_Static_assert(sizeof(uniforms) == sizeof(uint32_t[PT_GPU_UNIFORM_WORDS]), "a pass holds one Grid");

uint64_t pt_gpu_max_view_bytes(const pt_gpu_adapter *adapter) {
    /* Shaders count bytes in 32 bits, and a binding is rounded outwards at both ends. */
    return (uint64_t)pt_min((int64_t)adapter->max_binding_bytes, INT32_MAX) - BINDING_ALIGNMENT_BYTES - 16;
}

double pt_gpu_work_seconds(const pt_gpu_adapter *adapter, pt_gpu_work work) {
    double bytes_per_s = adapter->bytes_per_s > 0 ? adapter->bytes_per_s : unprobed_bytes_per_s;
    double flops_per_s = adapter->flops_per_s > 0 ? adapter->flops_per_s : unprobed_flops_per_s;
    return fmax(work.bytes / bytes_per_s, work.flops / flops_per_s) / roofline_share;
}

static int64_t cell_count(const int64_t counts[PT_GPU_AXES]) {
    int64_t cells = 1;
    for (int axis = 0; axis < PT_GPU_AXES; axis++) cells *= counts[axis];
    return cells;
}

static double box_seconds(const pt_gpu_plan *plan, const pt_gpu_grid *grid, const box *cells) {
    return (double)cell_count(cells->count) * pt_gpu_work_seconds(&plan->adapter, grid->cell_work);
}

static bool is_short(const pt_gpu_plan *plan, const pt_gpu_grid *grid, const box *cells) {
    return cell_count(cells->count) == 1 || box_seconds(plan, grid, cells) <= PT_GPU_SUBMISSION_SECONDS;
}

static uint64_t start_bytes(const pt_gpu_view *view, const box *cells) {
    uint64_t bytes = view->offset_bytes;
    for (int axis = 0; axis < PT_GPU_AXES; axis++) bytes += cells->first[axis] * view->stride_bytes[axis];
    return bytes;
}

static uint64_t reach_bytes(const pt_gpu_view *view, const box *cells, int axis) {
    return (cells->count[axis] - 1) * view->stride_bytes[axis];
}

static uint64_t span_bytes(const pt_gpu_plan *plan, const pt_gpu_view *view, const box *cells) {
    uint64_t bytes = view->cell_bytes;
    for (int axis = 0; axis < PT_GPU_AXES; axis++) bytes += reach_bytes(view, cells, axis);
    return pt_min((int64_t)bytes, (int64_t)(plan->buffers[view->buffer].bytes - start_bytes(view, cells)));
}

static void add_pass(pt_gpu_plan *plan, const pt_gpu_grid *grid, const box *cells) {
    pt_gpu_pass pass = {
        .shader = grid->shader, .binding_count = grid->view_count, .seconds = box_seconds(plan, grid, cells)};
    uniforms values = {.blocks = grid->blocks};
    memcpy(values.arguments, grid->arguments, sizeof values.arguments);
    for (int axis = 0; axis < PT_GPU_AXES; axis++) {
        values.origin[axis] = cells->first[axis];
        values.cells[axis] = cells->count[axis];
    }
    for (int i = 0; i < grid->view_count; i++) {
        const pt_gpu_view *view = &grid->views[i];
        uint64_t start = start_bytes(view, cells), slack = start % BINDING_ALIGNMENT_BYTES;
        uint64_t bytes = (slack + span_bytes(plan, view, cells) + 15) / 16 * 16;
        pass.bindings[i] = (pt_gpu_range){view->buffer, start - slack, bytes};
        for (int axis = 0; axis < PT_GPU_AXES; axis++)
            values.views[i].strides[axis] = view->stride_bytes[axis];
        values.views[i].start = slack;
        values.views[i].row = view->row_bytes;
        values.views[i].plane = view->plane_bytes;
    }
    /* A part of the grid starts as many workgroups as the whole would, or it would leave cores idle. */
    int64_t groups = pt_min(grid->blocks * cell_count(cells->count),
                            pt_ceil_div(grid->blocks * cell_count(grid->cells), pt_max(grid->rounds, 1)));
    int64_t folds = pt_ceil_div(groups, plan->adapter.max_groups);
    if (folds > plan->adapter.max_groups)
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED, "%lld workgroups are past the limit of %s", (long long)groups,
                         plan->adapter.name);
    pass.groups[0] = pt_ceil_div(groups, folds);
    pass.groups[1] = folds;
    memcpy(pass.uniforms, &values, sizeof values);
    pt_gpu_add_pass(plan, &pass);
}

static const pt_gpu_view *oversized_view(const pt_gpu_plan *plan, const pt_gpu_grid *grid, const box *cells) {
    for (int i = 0; i < grid->view_count; i++)
        if (span_bytes(plan, &grid->views[i], cells) > pt_gpu_max_view_bytes(&plan->adapter))
            return &grid->views[i];
    return NULL;
}

static int widest_axis(const pt_gpu_view *view, const box *cells) {
    int widest = 0;
    for (int axis = 1; axis < PT_GPU_AXES; axis++)
        if (reach_bytes(view, cells, axis) > reach_bytes(view, cells, widest)) widest = axis;
    return widest;
}

/* Cutting it keeps together the workgroups that would have run together. */
static int slowest_axis(const box *cells) {
    int axis = PT_GPU_AXES - 1;
    while (axis > 0 && cells->count[axis] == 1) axis--;
    return axis;
}

static void add_box(pt_gpu_plan *plan, const pt_gpu_grid *grid, box cells) {
    if (plan->failure.kind) return;
    const pt_gpu_view *view = oversized_view(plan, grid, &cells);
    int axis = view ? widest_axis(view, &cells) : slowest_axis(&cells);
    if (view && reach_bytes(view, &cells, axis) == 0) {
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED,
                         "one workgroup would reach over %llu bytes; the limit on %s is %llu",
                         (unsigned long long)view->cell_bytes, plan->adapter.name,
                         (unsigned long long)pt_gpu_max_view_bytes(&plan->adapter));
        return;
    }
    if (!view && is_short(plan, grid, &cells)) {
        add_pass(plan, grid, &cells);
        return;
    }
    box rest = cells;
    cells.count[axis] /= 2;
    rest.first[axis] += cells.count[axis];
    rest.count[axis] -= cells.count[axis];
    add_box(plan, grid, cells);
    add_box(plan, grid, rest);
}

void pt_gpu_add_grid(pt_gpu_plan *plan, const pt_gpu_grid *grid) {
    box all = {0};
    memcpy(all.count, grid->cells, sizeof all.count);
    add_box(plan, grid, all);
}
