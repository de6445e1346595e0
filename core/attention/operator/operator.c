#include "attention/operator/operator.h"

#include <math.h>

enum { ALIGN_BYTES = 64 };

/* clang-format off */
const char *const pt_operator_buffer_names[] = {
    "the input", "the weights", "the new Q, K and V", "the bias", "the rotary angles", "the mask",
    "the position bias", "the pasts", "the lengths", "K", "V", "Q", "the output"};
/* clang-format on */

pt_layout pt_head_major(int heads, int tokens, size_t row_bytes) {
    return (pt_layout){0, row_bytes * heads * tokens, row_bytes * tokens, row_bytes};
}

pt_layout pt_token_major(int heads, int tokens, size_t row_bytes) {
    return (pt_layout){0, row_bytes * heads * tokens, row_bytes, row_bytes * heads};
}

pt_rearrangement pt_operator_rearrangement(const pt_operator *op, pt_qkv part) {
    const pt_attention_shape *shape = &op->shape;
    pt_rearrangement step = {.heads = shape->q_heads,
                             .tokens = shape->q_len,
                             .width = part == PT_QKV_V ? shape->v_dim : shape->head_dim,
                             .rotary_dim = part == PT_QKV_V ? 0 : op->rotary_dim,
                             .appends = part != PT_QKV_Q,
                             .target = PT_BUFFER_QUERIES,
                             .storage = PT_STORAGE_F32,
                             .from = op->fresh[part]};
    if (step.appends) {
        step.heads = shape->kv_heads;
        step.tokens = op->new_keys;
        step.first_column = (shape->q_heads + (part == PT_QKV_V ? shape->kv_heads : 0)) * shape->head_dim;
        step.target = part == PT_QKV_K ? PT_BUFFER_KEY_CACHE : PT_BUFFER_VALUE_CACHE;
        step.storage = shape->storage;
    }
    step.to = pt_head_major(step.heads, step.appends ? op->cache_keys : step.tokens,
                            pt_storage_bytes(step.storage, step.width));
    return step;
}

void pt_operator_pack_columns(pt_operator *op, size_t row_floats) {
    size_t row_bytes = row_floats * sizeof(float);
    for (pt_qkv part = 0; part < PT_QKV_PARTS; part++) {
        pt_rearrangement step = pt_operator_rearrangement(op, part);
        op->fresh[part] = (pt_layout){step.first_column * sizeof(float), step.tokens * row_bytes,
                                      step.width * sizeof(float), row_bytes};
    }
}

void pt_operator_project(pt_operator *op, int hidden, pt_storage weight_storage) {
    op->hidden = hidden;
    op->weight_storage = weight_storage;
    pt_operator_pack_columns(op, (size_t)pt_operator_panels(op) * PT_PANEL_COLUMNS);
}

int pt_operator_columns(const pt_operator *op) {
    const pt_attention_shape *shape = &op->shape;
    return shape->q_heads * shape->head_dim + shape->kv_heads * (shape->head_dim + shape->v_dim);
}

int pt_operator_panels(const pt_operator *op) {
    return (int)pt_ceil_div(pt_operator_columns(op), PT_PANEL_COLUMNS);
}

int pt_operator_depth(const pt_operator *op) {
    return (int)pt_ceil_div(op->hidden, 4) * 4;
}

size_t pt_operator_weight_at(const pt_operator *op, int row, int column) {
    size_t panel = column / PT_PANEL_COLUMNS;
    return (panel * pt_operator_depth(op) + row) * PT_PANEL_COLUMNS + column % PT_PANEL_COLUMNS;
}

double pt_operator_projection_flops(const pt_operator *op) {
    return 2.0 * op->shape.batch * op->shape.q_len * op->hidden * pt_operator_columns(op);
}

static double fresh_floats(const pt_operator *op) {
    const pt_attention_shape *shape = &op->shape;
    if (op->hidden) return (double)shape->batch * shape->q_len * pt_operator_panels(op) * PT_PANEL_COLUMNS;
    return shape->batch * ((double)shape->q_len * shape->q_heads * shape->head_dim +
                           (double)op->new_keys * shape->kv_heads * (shape->head_dim + shape->v_dim));
}

static double addend_floats(const pt_operator *op, int index) {
    pt_addend_dims dims = op->addends[index];
    return (double)dims.batches * dims.heads * dims.queries * op->shape.kv_len;
}

double pt_operator_buffer_bytes(const pt_operator *op, pt_operator_buffer buffer) {
    const pt_attention_shape *shape = &op->shape;
    const double word = sizeof(float), tokens = (double)shape->batch * shape->q_len;
    const double slots = (double)shape->batch * shape->kv_heads * op->cache_keys;
    switch (buffer) {
    case PT_BUFFER_INPUT: return word * tokens * pt_operator_depth(op);
    case PT_BUFFER_WEIGHTS:
        return (double)pt_operator_panels(op) * pt_operator_depth(op) *
               (double)pt_storage_bytes(op->weight_storage, PT_PANEL_COLUMNS);
    case PT_BUFFER_FRESH: return word * fresh_floats(op);
    case PT_BUFFER_BIAS: return op->has_bias ? word * pt_operator_columns(op) : 0;
    case PT_BUFFER_ANGLES: return word * tokens * op->rotary_dim;
    case PT_BUFFER_MASK: return word * addend_floats(op, 0);
    case PT_BUFFER_POSITION_BIAS: return word * addend_floats(op, 1);
    case PT_BUFFER_PASTS:
    case PT_BUFFER_LENGTHS: return op->ragged ? word * shape->batch : 0;
    case PT_BUFFER_KEY_CACHE: return slots * (double)pt_storage_bytes(shape->storage, shape->head_dim);
    case PT_BUFFER_VALUE_CACHE: return slots * (double)pt_storage_bytes(shape->storage, shape->v_dim);
    case PT_BUFFER_QUERIES: return word * tokens * shape->q_heads * shape->head_dim;
    default: return word * tokens * shape->q_heads * shape->v_dim;
    }
}

static double aligned_bytes(const pt_operator *op, pt_operator_buffer buffer) {
    return ceil(pt_operator_buffer_bytes(op, buffer) / ALIGN_BYTES) * ALIGN_BYTES;
}

double pt_operator_block_bytes(const pt_operator *op) {
    double bytes = 0;
    for (pt_operator_buffer buffer = 0; buffer < PT_BUFFERS; buffer++) bytes += aligned_bytes(op, buffer);
    return bytes;
}

pt_operator_memory pt_operator_spread(const pt_operator *op, void *block) {
    pt_operator_memory memory = {0};
    char *next = block;
    for (pt_operator_buffer buffer = 0; buffer < PT_BUFFERS; buffer++) {
        size_t bytes = (size_t)aligned_bytes(op, buffer);
        if (bytes) memory.at[buffer] = next;
        next += bytes;
    }
    return memory;
}

int pt_operator_past(const pt_operator *op, const pt_operator_memory *memory, int batch) {
    const int32_t *pasts = memory->at[PT_BUFFER_PASTS];
    return pasts ? pasts[batch] : op->shape.kv_len - op->new_keys;
}

static pt_addend addend_rows(const pt_operator *op, int index, void *values) {
    pt_addend_dims dims = op->addends[index];
    pt_layout dense = pt_head_major(dims.heads, dims.queries, op->shape.kv_len * sizeof(float));
    return (pt_addend){values, dims.batches > 1 ? dense.batch_bytes : 0,
                       dims.heads > 1 ? dense.head_bytes : 0, dims.queries > 1 ? dense.token_bytes : 0};
}

static pt_rows placed_rows(const pt_operator *op, const pt_operator_memory *memory, pt_qkv part) {
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    return pt_layout_rows(memory->at[step.target], step.to);
}

pt_attention pt_operator_problem(const pt_operator *op, const pt_operator_memory *memory) {
    const pt_attention_shape *shape = &op->shape;
    return (pt_attention){
        .shape = *shape,
        .scale = op->scale,
        .q = placed_rows(op, memory, PT_QKV_Q),
        .k = placed_rows(op, memory, PT_QKV_K),
        .v = placed_rows(op, memory, PT_QKV_V),
        .out = pt_layout_rows(memory->at[PT_BUFFER_OUTPUT],
                              pt_token_major(shape->q_heads, shape->q_len, shape->v_dim * sizeof(float))),
        .addends = {addend_rows(op, 0, memory->at[PT_BUFFER_MASK]),
                    addend_rows(op, 1, memory->at[PT_BUFFER_POSITION_BIAS])},
        .kv_lens = memory->at[PT_BUFFER_LENGTHS],
        .pasts = memory->at[PT_BUFFER_PASTS],
    };
}
