/* Which models the kernels can take through a step. */
#include "measure/token_graph.h"

#include "model/tensors.h"

enum { MAX_PRODUCT_WIDTH = 1 << 24 };

/* What the block has that no node does, or NULL. */
static const char *missing_kernel(const pt_block *b) {
    switch ((pt_block_kind)b->kind) {
    case PT_BLOCK_POOLED: return "attention over pooled keys";
    case PT_BLOCK_MAMBA: return "Mamba layers";
    case PT_BLOCK_MAMBA2: return "Mamba-2 layers";
    case PT_BLOCK_DELTANET: return "gated DeltaNet layers";
    case PT_BLOCK_CONVOLUTION: return "short convolutions";
    case PT_BLOCK_LAYER_INPUT: return "an embedding for each layer";
    default: break;
    }
    if (b->index_heads || b->index_top_k) return "sparse attention with an indexer";
    if (b->shares_kv) return "layers that share a cache";
    if (b->residual) return "several residual streams";
    if (b->loops) return "layers that run more than once";
    if (b->out_rank && b->out_groups) return "a low-rank output projection";
    if (b->top_k > PT_MAX_PICKS) return "more than 32 experts for each token";
    if (b->norms > 4) return "more than four norms in a block";
    if (b->kind == PT_BLOCK_LATENT && b->head_dim == b->rope_dim) return "latent heads that are all rotary";
    if ((b->kind == PT_BLOCK_LATENT ? b->rope_dim : b->head_dim) % 2) return "heads of an odd size";
    if (pt_block_attends(b) &&
        ((b->gate_dim && b->v_dim % b->gate_dim) || ((b->gated || b->k_is_v) && b->head_dim != b->v_dim)))
        return "gates or values that do not match its heads";
    return NULL;
}

static bool check_tensor(const pt_block *block, const pt_tensor *tensor, pt_error *error) {
    pt_format format = block->formats[tensor->role];
    const char *role = pt_roles[tensor->role].name;
    int values = pt_block_size_of(format.type).values;
    char name[PT_FORMAT_NAME_BYTES];
    format.group = 0; /* which says nothing of why */
    if (!values)
        return pt_fail_in(error, "weights", PT_UNSUPPORTED,
                          "no kernel multiplies %s, which is how this model's %s is stored; set `weights` to "
                          "f32, f16, bf16, q8_0, q6_k, q5_k_m, q4_k_m, q4_0 or mxfp4",
                          pt_format_name(format, name), role);
    /* K's up-projection is stored transposed, ready to be absorbed into the query. */
    int64_t columns = (int64_t)(tensor->role == PT_ROLE_K_UP ? tensor->rows / block->heads : tensor->columns);
    if (columns % values)
        return pt_fail_in(
            error, "weights", PT_UNSUPPORTED,
            "%s has rows of %lld weights, which are not whole blocks of %s; set `weights` to f16", role,
            (long long)columns, pt_format_name(format, name));
    if (tensor->rows * tensor->copies_used > MAX_PRODUCT_WIDTH || columns > MAX_PRODUCT_WIDTH)
        return pt_fail_in(error, "model", PT_UNSUPPORTED, "model's %s is wider than the limit of %d", role,
                          MAX_PRODUCT_WIDTH);
    return true;
}

static bool check_attention(const pt_block *b, pt_warnings *warnings, pt_error *error) {
    int widest = b->kind == PT_BLOCK_LATENT ? b->kv_rank + b->rope_dim : (int)pt_max(b->head_dim, b->v_dim);
    if (widest > PT_MAX_HEAD_DIM)
        return pt_fail_in(error, "model", PT_UNSUPPORTED, "model has heads of %d elements; the limit is %d",
                          widest, PT_MAX_HEAD_DIM);
    if (b->chunked) pt_warn(warnings, "Chunked attention is timed as a window of %d keys.", b->window);
    if (b->sinks)
        pt_warn(warnings, "Attention sinks, one more term in each softmax, are left out of the step.");
    return true;
}

static bool check_formats(const pt_model *model, const pt_block *block, pt_error *error) {
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        pt_use use = pt_roles[tensor->role].use;
        if ((use == PT_USE_PRODUCT || use == PT_USE_LOOKUP) && !check_tensor(block, tensor, error))
            return false;
    }
    return true;
}

static bool is_idle(const pt_block *block) {
    return block->for_images && block->kind != PT_BLOCK_EMBEDDING && block->kind != PT_BLOCK_HEAD;
}

/* Blocks come before formats, since another format would not help a model with such a block. */
bool pt_token_check_model(const pt_model *model, pt_warnings *warnings, pt_error *error) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        if (is_idle(at.block)) continue;
        const char *missing = model->is_draft_head ? "no embedding of its own" : missing_kernel(at.block);
        if (missing)
            return pt_fail_in(error, "model", PT_UNSUPPORTED,
                              "model has %s, which the kernels here cannot take through a whole token",
                              missing);
        if (pt_block_attends(at.block) && !check_attention(at.block, warnings, error)) return false;
    }
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (!is_idle(at.block) && !check_formats(model, at.block, error)) return false;
    return true;
}
