#include "attention/operator/on_gpu.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attention/webgpu/attention.h"
#include "attention/webgpu/grid.h"
#include "attention/webgpu/storage.h"

/* Fixed by shaders/project.wgsl and shaders/place.wgsl. */
enum { PROJECT_TEAMS = 16, TEAM_ROWS = 4 };
enum { ADDS_BIAS = 1, INTERLEAVED = 2, RAGGED = 4 };

/* The axes of place.wgsl's grid. */
enum { HEAD, TOKEN, BATCH };

/* A few rows cannot fill a GPU, so for them a workgroup's teams share out the depth instead. */
static void add_projection(pt_gpu_plan *plan, const pt_operator *op, const int *buffers) {
    int64_t rows = (int64_t)op->shape.batch * op->shape.q_len;
    int team_rows = rows == 1 ? 1 : TEAM_ROWS, slices = rows < 2L * PROJECT_TEAMS ? PROJECT_TEAMS : 1;
    int cell_rows = team_rows * PROJECT_TEAMS / slices, depth = pt_operator_depth(op);
    uint64_t in_bytes = depth * sizeof(float), out_bytes = op->fresh[PT_QKV_Q].token_bytes;
    uint64_t panel_bytes = depth * pt_storage_bytes(op->weight_storage, PT_PANEL_COLUMNS);
    uint64_t strip_bytes = PT_PANEL_COLUMNS * sizeof(float);

    char constants[64];
    snprintf(constants, sizeof constants, "const ROWS = %du;\nconst SLICES = %du;\n", team_rows, slices);
    const char *files[] = {pt_gpu_storage_file(op->weight_storage), "project.wgsl", NULL};
    pt_gpu_grid grid = {
        .shader = pt_gpu_add_shader(plan, constants, files),
        .cells = {pt_ceil_div(rows, cell_rows), pt_operator_panels(op), 1, 1},
        .blocks = 1,
        .cell_work = {(double)(panel_bytes + cell_rows * in_bytes),
                      2.0 * cell_rows * depth * PT_PANEL_COLUMNS},
        .arguments = {rows, depth / 4},
        .view_count = 3,
        .views = {{.buffer = buffers[PT_BUFFER_INPUT],
                   .stride_bytes = {cell_rows * in_bytes},
                   .row_bytes = in_bytes,
                   .cell_bytes = cell_rows * in_bytes},
                  {.buffer = buffers[PT_BUFFER_WEIGHTS],
                   .stride_bytes = {0, panel_bytes},
                   .cell_bytes = panel_bytes},
                  {.buffer = buffers[PT_BUFFER_FRESH],
                   .stride_bytes = {cell_rows * out_bytes, strip_bytes},
                   .row_bytes = out_bytes,
                   .cell_bytes = (cell_rows - 1) * out_bytes + strip_bytes}},
    };
    pt_gpu_add_grid(plan, &grid);
}

static pt_gpu_view rows_view(int buffer, pt_layout layout, uint64_t cell_bytes) {
    return (pt_gpu_view){
        .buffer = buffer,
        .offset_bytes = layout.offset_bytes,
        .stride_bytes =
            {[HEAD] = layout.head_bytes, [TOKEN] = layout.token_bytes, [BATCH] = layout.batch_bytes},
        .row_bytes = layout.token_bytes,
        .cell_bytes = cell_bytes};
}

/* The views of place.wgsl. */
enum { FROM, BIAS, ANGLES, PASTS, TO, PLACE_VIEWS };

static int add_place_shader(pt_gpu_plan *plan, pt_storage storage) {
    /* Of an f32, as it narrows to a value or to a block's scale. */
    static const int dropped_bits[] = {[PT_STORAGE_F16] = 13, [PT_STORAGE_BF16] = 16, [PT_STORAGE_Q8_0] = 13};
    char constants[32];
    snprintf(constants, sizeof constants, "const DROPPED_BITS = %du;\n", dropped_bits[storage]);
    if (storage == PT_STORAGE_Q8_0)
        return pt_gpu_add_shader(plan, constants, (const char *[]){"place.wgsl", "place_q8_0.wgsl", NULL});
    const char *files[] = {pt_gpu_storage_file(storage), "place.wgsl", "place_floats.wgsl", NULL};
    return pt_gpu_add_shader(plan, constants, files);
}

/* A placement with nothing added, turned or shifted. What it does not read must still be bound. */
static pt_gpu_grid plain_rearrangement(pt_gpu_plan *plan, const pt_rearrangement *step, int batch, int from,
                                       int to) {
    size_t row_bytes = pt_storage_bytes(step->storage, step->width);
    if (step->storage != PT_STORAGE_Q8_0 && row_bytes % sizeof(uint32_t))
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED,
                         "on WebGPU, the operator's %s cache needs an even head_dim and v_dim, not %d",
                         pt_storage_names[step->storage], step->width);
    pt_gpu_view source = rows_view(from, step->from, step->width * sizeof(float));
    return (pt_gpu_grid){.shader = add_place_shader(plan, step->storage),
                         .cells = {[HEAD] = step->heads, [TOKEN] = step->tokens, [BATCH] = batch, 1},
                         .blocks = 1,
                         .cell_work = {.bytes = (double)(source.cell_bytes + row_bytes)},
                         .arguments = {step->width},
                         .view_count = PLACE_VIEWS,
                         .views = {source, source, source, source, rows_view(to, step->to, row_bytes)}};
}

/* The view starts at the shortest past, so that a long cache need not fit in one binding. */
static void shift_past(const pt_operator *op, const pt_operator_memory *memory, const int *buffers,
                       pt_gpu_grid *grid) {
    int64_t least = INT32_MAX, most = 0;
    for (int batch = 0; batch < op->shape.batch; batch++) {
        least = pt_min(least, pt_operator_past(op, memory, batch));
        most = pt_max(most, pt_operator_past(op, memory, batch));
    }
    grid->views[TO].offset_bytes += least * grid->views[TO].row_bytes;
    grid->views[TO].cell_bytes += (most - least) * grid->views[TO].row_bytes;
    if (least == most) return;
    grid->views[PASTS] =
        rows_view(buffers[PT_BUFFER_PASTS], (pt_layout){.batch_bytes = sizeof(int32_t)}, sizeof(int32_t));
    grid->arguments[2] |= RAGGED;
    grid->arguments[3] = least;
}

static void add_placement(pt_gpu_plan *plan, const pt_operator *op, const pt_operator_memory *memory,
                          const int *buffers, pt_qkv part) {
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    pt_gpu_grid grid =
        plain_rearrangement(plan, &step, op->shape.batch, buffers[PT_BUFFER_FRESH], buffers[step.target]);
    if (op->has_bias) {
        pt_layout bias = {step.first_column * sizeof(float), .head_bytes = step.width * sizeof(float)};
        grid.views[BIAS] = rows_view(buffers[PT_BUFFER_BIAS], bias, bias.head_bytes);
        grid.arguments[2] |= ADDS_BIAS;
    }
    if (step.rotary_dim) {
        size_t bytes = step.rotary_dim * sizeof(float);
        pt_layout angles = {.batch_bytes = step.tokens * bytes, .token_bytes = bytes};
        grid.views[ANGLES] = rows_view(buffers[PT_BUFFER_ANGLES], angles, bytes);
        grid.arguments[1] = step.rotary_dim;
        grid.arguments[2] |= op->interleaved ? INTERLEAVED : 0;
    }
    if (step.appends) shift_past(op, memory, buffers, &grid);
    pt_gpu_add_grid(plan, &grid);
}

void pt_gpu_add_operator(pt_gpu_plan *plan, const pt_operator *op, const pt_operator_memory *memory,
                         pt_kernel kernel, int buffers[PT_BUFFERS]) {
    for (pt_operator_buffer i = 0; i < PT_BUFFERS; i++) {
        uint64_t bytes = (uint64_t)pt_operator_buffer_bytes(op, i);
        if (bytes && buffers[i] == PT_GPU_NO_BUFFER)
            buffers[i] = pt_gpu_add_buffer(plan, pt_operator_buffer_names[i], bytes, memory->at[i]);
    }
    if (op->hidden) add_projection(plan, op, buffers);
    for (pt_qkv part = 0; part < PT_QKV_PARTS; part++) add_placement(plan, op, memory, buffers, part);

    pt_attention problem = pt_operator_problem(op, memory);
    pt_gpu_places places = {
        .q.buffer = buffers[PT_BUFFER_QUERIES],
        .k.buffer = buffers[PT_BUFFER_KEY_CACHE],
        .v.buffer = buffers[PT_BUFFER_VALUE_CACHE],
        .out.buffer = buffers[PT_BUFFER_OUTPUT],
        .addends = {{.buffer = buffers[PT_BUFFER_MASK]}, {.buffer = buffers[PT_BUFFER_POSITION_BIAS]}}};
    pt_gpu_add_attention(plan, &problem, &places, kernel);
}

/* A host clears what it will read back before it starts, which would lose the past; so a copy is read. */
static void read_cache(pt_gpu_plan *plan, const pt_operator *op, const int *buffers, pt_qkv part) {
    pt_rearrangement whole = pt_operator_rearrangement(op, part);
    whole.from = whole.to;
    whole.tokens = op->cache_keys;
    uint64_t bytes = (uint64_t)pt_operator_buffer_bytes(op, whole.target);
    int copy = pt_gpu_add_buffer(plan, pt_operator_buffer_names[whole.target], bytes, NULL);
    pt_gpu_grid grid = plain_rearrangement(plan, &whole, op->shape.batch, buffers[whole.target], copy);
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_read(plan, (pt_gpu_range){.buffer = copy, .bytes = bytes});
}

static bool run_and_collect(pt_gpu_host *host, const pt_gpu_plan *plan, const pt_operator_memory *memory,
                            pt_error *error) {
    static const pt_operator_buffer reads[] = {PT_BUFFER_KEY_CACHE, PT_BUFFER_VALUE_CACHE, PT_BUFFER_OUTPUT};
    char *results = malloc(pt_gpu_plan_output_bytes(plan)), *next = results;
    bool ok = (results || pt_fail_memory(error)) &&
              pt_gpu_plan_run(plan, host, &(pt_gpu_outcome){.output = results}, error);
    for (size_t i = 0; ok && i < PT_COUNT(reads); next += plan->reads[i++].bytes)
        memcpy(memory->at[reads[i]], next, plan->reads[i].bytes);
    free(results);
    return ok;
}

static double largest_in(const pt_operator *op, const pt_operator_memory *memory, pt_operator_buffer buffer) {
    const float *values = memory->at[buffer];
    size_t count = values ? (size_t)pt_operator_buffer_bytes(op, buffer) / sizeof *values : 0;
    float largest = 0;
    for (size_t i = 0; i < count; i++) largest = fmaxf(largest, fabsf(values[i]));
    return largest;
}

/* WGSL leaves an overflow indeterminate, so it might not show in the output. It is ruled out beforehand. */
static bool check_bounds(const pt_operator *op, const pt_operator_memory *memory, pt_error *error) {
    double fresh = op->hidden ? op->hidden * largest_in(op, memory, PT_BUFFER_INPUT) *
                                    largest_in(op, memory, PT_BUFFER_WEIGHTS)
                              : largest_in(op, memory, PT_BUFFER_FRESH);
    fresh += largest_in(op, memory, PT_BUFFER_BIAS);
    double turned = fresh * fmax(2 * largest_in(op, memory, PT_BUFFER_ANGLES), 1);
    double query = turned * fmax(fabsf(op->scale), 1);
    double key = fmax(turned, largest_in(op, memory, PT_BUFFER_KEY_CACHE));
    double value = fmax(fresh, largest_in(op, memory, PT_BUFFER_VALUE_CACHE));
    return fmax(op->shape.head_dim * query * fmax(key, 1), op->shape.kv_len * value) <=
               PT_GPU_LARGEST_SCORE ||
           pt_fail(error, PT_UNSUPPORTED,
                   "on WebGPU nothing tells when a sum overflows f32, and here one could; make the inputs or "
                   "the scale smaller");
}

bool pt_gpu_operate(pt_gpu_host *host, const pt_operator *op, const pt_operator_memory *memory,
                    pt_kernel kernel, pt_error *error) {
    assert(op->shape.storage == PT_STORAGE_F32);
    if (!check_bounds(op, memory, error)) return false;
    pt_gpu_plan *plan = pt_gpu_plan_new(&host->adapter);
    if (!plan) return pt_fail_memory(error);
    int buffers[PT_BUFFERS];
    for (int i = 0; i < PT_BUFFERS; i++) buffers[i] = PT_GPU_NO_BUFFER;
    pt_gpu_add_operator(plan, op, memory, kernel, buffers);
    read_cache(plan, op, buffers, PT_QKV_K);
    read_cache(plan, op, buffers, PT_QKV_V);
    pt_gpu_add_read(plan, (pt_gpu_range){.buffer = buffers[PT_BUFFER_OUTPUT],
                                         .bytes = (uint64_t)pt_operator_buffer_bytes(op, PT_BUFFER_OUTPUT)});
    bool ok = run_and_collect(host, plan, memory, error);
    pt_gpu_plan_free(plan);
    return ok;
}
