#include "attention/operator/on_cpu.h"

#include <string.h>

#include "attention/cpu/isa.h"

/* Every thread of the team calls this. */
static void project(const pt_isa *isa, const pt_operator *op, const pt_operator_memory *memory) {
    int64_t rows = (int64_t)op->shape.batch * op->shape.q_len, panels = pt_operator_panels(op);
    int depth = pt_operator_depth(op);
    size_t panel_bytes = depth * pt_storage_bytes(op->weight_storage, PT_PANEL_COLUMNS);
#pragma omp for collapse(2) schedule(dynamic)
    for (int64_t row = 0; row < rows; row += PT_PROJECTION_ROWS)
        for (int64_t panel = 0; panel < panels; panel += PT_PROJECTION_PANELS)
            isa->project(&(pt_projection){
                .input = (const float *)memory->at[PT_BUFFER_INPUT] + row * depth,
                .weights = (const char *)memory->at[PT_BUFFER_WEIGHTS] + panel * panel_bytes,
                .out = (float *)memory->at[PT_BUFFER_FRESH] + (row * panels + panel) * PT_PANEL_COLUMNS,
                .out_row_floats = panels * PT_PANEL_COLUMNS,
                .rows = (int)pt_min(rows - row, PT_PROJECTION_ROWS),
                .panels = (int)pt_min(panels - panel, PT_PROJECTION_PANELS),
                .depth = depth,
                .storage = op->weight_storage});
}

static void rotate(const pt_operator *op, const float *angles, float *row) {
    int pairs = op->rotary_dim / 2;
    for (int pair = 0; pair < pairs; pair++) {
        int first = op->interleaved ? 2 * pair : pair, second = first + (op->interleaved ? 1 : pairs);
        float cosine = angles[pair], sine = angles[pairs + pair], x = row[first], y = row[second];
        row[first] = x * cosine - y * sine;
        row[second] = y * cosine + x * sine;
    }
}

/* Every thread of the team calls this, and none waits at its end. */
static void place(const pt_operator *op, const pt_operator_memory *memory, pt_qkv part) {
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    pt_rows from = pt_layout_rows(memory->at[PT_BUFFER_FRESH], step.from);
    pt_rows to = pt_layout_rows(memory->at[step.target], step.to);
    const float *bias = memory->at[PT_BUFFER_BIAS], *angles = memory->at[PT_BUFFER_ANGLES];
#pragma omp for collapse(3) nowait
    for (int batch = 0; batch < op->shape.batch; batch++)
        for (int token = 0; token < step.tokens; token++)
            for (int head = 0; head < step.heads; head++) {
                float row[PT_MAX_HEAD_DIM];
                memcpy(row, pt_row(&from, batch, head, token), step.width * sizeof *row);
                for (int i = 0; bias && i < step.width; i++)
                    row[i] += bias[step.first_column + head * step.width + i];
                if (step.rotary_dim)
                    rotate(op, angles + ((size_t)batch * step.tokens + token) * step.rotary_dim, row);
                int past = step.appends ? pt_operator_past(op, memory, batch) : 0;
                pt_storage_pack(step.storage, row, step.width, pt_row(&to, batch, head, past + token));
            }
}

void pt_cpu_operate(pt_cpu_plan *plan, pt_cpu_options options, const pt_operator *op,
                    const pt_operator_memory *memory) {
    const pt_isa *isa = pt_isa_find(options.isa);
#pragma omp parallel num_threads(options.threads)
    {
        if (op->hidden) project(isa, op, memory);
        for (pt_qkv part = 0; part < PT_QKV_PARTS; part++) place(op, memory, part);
    }
    pt_attention problem = pt_operator_problem(op, memory);
    pt_cpu_attend(plan, &problem);
}
