#include "model/model.h"

#define IN(kind) (1u << PT_BLOCK_##kind)
#define FIELD(name, max, needed_by)                                                                          \
    { #name, offsetof(pt_block, name), max, needed_by }
#define SWITCH(name) FIELD(name, 1, 0)

enum { HEADED = IN(ATTENTION) | IN(LATENT) | IN(POOLED) | IN(MAMBA2) | IN(DELTANET) };

const pt_block_field pt_block_fields[] = {
    FIELD(norms, 8, 0),
    SWITCH(bias),
    SWITCH(out_bias),
    SWITCH(gated),
    FIELD(width, PT_MAX_WIDTH, IN(MLP) | IN(EXPERTS) | IN(MAMBA) | IN(CONVOLUTION) | IN(LAYER_INPUT)),
    FIELD(table_rows, PT_MAX_CONTEXT, IN(LAYER_INPUT)),
    FIELD(spare_rows, PT_MAX_VOCAB, 0),
    FIELD(residual, PT_RESIDUAL_ATTENDED, 0),
    FIELD(streams, PT_MAX_STREAMS, 0),
    FIELD(side_rank, PT_MAX_DIM, 0),
    FIELD(loops, PT_MAX_LOOPS - 1, 0),
    SWITCH(for_images),
    FIELD(heads, PT_MAX_MODEL_HEADS, HEADED),
    FIELD(kv_heads, PT_MAX_MODEL_HEADS, HEADED & ~IN(LATENT)),
    FIELD(head_dim, PT_MAX_DIM, HEADED),
    FIELD(v_dim, PT_MAX_DIM, HEADED & ~IN(MAMBA2)),
    FIELD(window, PT_MAX_CONTEXT, IN(POOLED)),
    SWITCH(chunked),
    FIELD(qk_norm, PT_QK_NORM_SHARED_WITH_BIAS, 0),
    SWITCH(sinks),
    FIELD(gate_dim, PT_MAX_DIM, 0),
    SWITCH(fused_qkv),
    SWITCH(k_is_v),
    SWITCH(shares_kv),
    FIELD(q_rank, PT_MAX_DIM, IN(POOLED)),
    FIELD(kv_rank, PT_MAX_DIM, IN(LATENT)),
    FIELD(rope_dim, PT_MAX_DIM, 0),
    FIELD(index_heads, PT_MAX_MODEL_HEADS, 0),
    FIELD(index_dim, PT_MAX_DIM, 0),
    FIELD(index_top_k, PT_MAX_CONTEXT, 0),
    FIELD(pool_tokens, PT_MAX_DIM, 0),
    SWITCH(pools_overlap),
    FIELD(out_rank, PT_MAX_DIM, IN(POOLED)),
    FIELD(out_groups, PT_MAX_MODEL_HEADS, IN(POOLED)),
    FIELD(state_dim, PT_MAX_DIM, IN(MAMBA) | IN(MAMBA2)),
    FIELD(conv_kernel, 64, IN(MAMBA) | IN(MAMBA2) | IN(DELTANET) | IN(CONVOLUTION)),
    SWITCH(conv_bias),
    FIELD(dt_rank, PT_MAX_DIM, IN(MAMBA)),
    FIELD(gate_rank, PT_MAX_DIM, 0),
    FIELD(inner_norms, PT_MAX_WIDTH, 0),
    FIELD(experts, PT_MAX_EXPERTS, IN(EXPERTS)),
    FIELD(top_k, PT_MAX_EXPERTS, IN(EXPERTS)),
    FIELD(shared_width, PT_MAX_WIDTH, 0),
    SWITCH(shared_router),
    SWITCH(shared_bias),
    SWITCH(router_bias),
    SWITCH(router_scales),
    FIELD(latent_width, PT_MAX_HIDDEN, 0),
    SWITCH(latent_norm),
    {0},
};

static bool within(const char *name, int value, int min, int max, pt_error *error) {
    if (value >= min && value <= max) return true;
    return pt_refuse(error, name, "is %d; it must be from %d to %d", value, min, max);
}

static bool validate_block(const pt_block *block, pt_error *error) {
    for (const pt_block_field *field = pt_block_fields; field->name; field++) {
        int min = (int)(field->needed_by >> block->kind & 1);
        if (!within(field->name, *pt_block_value(block, field), min, field->max, error)) return false;
    }
    if (block->kv_heads && block->heads % block->kv_heads)
        return pt_refuse(error, "kv_heads", "is %d; it must divide the %d heads", block->kv_heads,
                         block->heads);
    if (block->out_groups && block->heads % block->out_groups)
        return pt_refuse(error, "out_groups", "is %d; it must divide the %d heads", block->out_groups,
                         block->heads);
    bool has_rope_part = block->kind == PT_BLOCK_LATENT || block->kind == PT_BLOCK_POOLED;
    if (has_rope_part && !within("rope_dim", block->rope_dim, 0, block->head_dim, error)) return false;
    if (block->kind != PT_BLOCK_POOLED && !within("pool_tokens", block->pool_tokens, 0, 0, error))
        return false;
    if (block->residual && !within("streams", block->streams, 1, PT_MAX_STREAMS, error)) return false;
    if (block->index_heads && !within("index_dim", block->index_dim, 1, PT_MAX_DIM, error)) return false;
    if (block->chunked && !within("window", block->window, 1, PT_MAX_CONTEXT, error)) return false;
    return within("top_k", block->top_k, 0, block->experts, error);
}

bool pt_model_validate(const pt_model *model, pt_error *error) {
    if (!within("hidden", model->hidden, 1, PT_MAX_HIDDEN, error) ||
        !within("vocab", model->vocab, 1, PT_MAX_VOCAB, error))
        return false;
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (!pt_walk_repeats(model, &at) && !validate_block(at.block, error)) {
            pt_error_prefix(error, "in the %s block of layer %d, ", pt_block_kind_names[at.block->kind],
                            at.layer);
            return false;
        }
    return true;
}
