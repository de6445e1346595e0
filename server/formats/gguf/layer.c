/* Makes one layer's blocks of its tensors. */
#include <stdio.h>

#include "formats/gguf/builder.h"

enum { GEMMA3N_CACHES = 20 }; /* which llama.cpp fixes, whatever the file says */

const pt_gguf_value *pt_builder_find(const pt_builder *b, const char *key) {
    char full_key[128];
    snprintf(full_key, sizeof full_key, "%s.%s", b->architecture, key);
    return pt_gguf_find(b->file, full_key);
}

int pt_builder_setting(const pt_builder *b, const char *key, int fallback) {
    return pt_gguf_int(b->file, pt_builder_find(b, key), b->layer, fallback);
}

int pt_builder_needs(pt_builder *b, int value, const char *name) {
    if (value <= 0 && !b->missing) b->missing = name;
    return value > 0 ? value : 1;
}

static int needed_setting(pt_builder *b, const char *key) {
    return pt_builder_needs(b, pt_builder_setting(b, key, 0), key);
}

static int size(const pt_builder *b, int slot, int axis) {
    return pt_slot_size(b->slots, slot, axis);
}

static int needed_size(pt_builder *b, int slot, int axis, const char *name) {
    return pt_builder_needs(b, size(b, slot, axis), name);
}

static bool has(const pt_builder *b, int slot) {
    return b->slots->at[slot].largest;
}

static bool has_bias(const pt_builder *b, int slot) {
    return b->slots->at[slot].has_bias;
}

/* llama.cpp heeds a window only beside full layers, so not Phi-3's or Mistral's. */
static int window_of(const pt_builder *b) {
    const pt_gguf_value *pattern = pt_builder_find(b, "attention.sliding_window_pattern");
    int period = pt_gguf_int(b->file, pattern, b->layer, pt_family_default(b->family, FULL_EVERY));
    bool slides = period > 0 && ((pattern && pattern->is_array) || (b->layer + 1) % period);
    int implied = b->family->gguf_implies_window ? pt_family_default(b->family, WINDOW) : 0;
    return slides ? pt_builder_setting(b, "attention.sliding_window", implied) : 0;
}

static bool shares_kv(const pt_builder *b) {
    int fallback = has(b, PT_SLOT_STREAM_ROUTER) ? b->model->layer_count - GEMMA3N_CACHES : 0;
    return b->layer >=
           b->model->layer_count - (int64_t)pt_builder_setting(b, "attention.shared_kv_layers", fallback);
}

static void size_indexer(pt_builder *b, pt_block *block) {
    int64_t top_k = pt_builder_setting(b, "attention.indexer.top_k", 0);
    if (has(b, PT_ROLE_INDEX_Q) || block->kind == PT_BLOCK_LATENT)
        block->index_top_k =
            (int)pt_min(top_k * pt_builder_setting(b, "attention.indexer.block_size", 1), INT32_MAX);
    if (!has(b, PT_ROLE_INDEX_Q) || !pt_builder_setting(b, "attention.indexer.types", 1)) return;
    block->index_dim = has(b, PT_ROLE_INDEX_K) ? size(b, PT_ROLE_INDEX_K, 1)
                                               : needed_setting(b, "attention.indexer.key_length");
    block->index_heads = size(b, PT_ROLE_INDEX_Q, 1) / block->index_dim;
}

static void size_attention(pt_builder *b, pt_block *block) {
    block->kv_heads = pt_builder_needs(b, pt_builder_setting(b, "attention.head_count_kv", block->heads),
                                       "attention.head_count_kv");
    block->gated = pt_family_default(b->family, OUTPUT_GATE);
    block->fused_qkv = has(b, PT_SLOT_QKV);
    int64_t all_heads = (int64_t)block->heads * (1 + block->gated) + block->kv_heads;
    block->head_dim =
        block->fused_qkv
            ? (int)((size(b, PT_SLOT_QKV, 1) - (int64_t)block->kv_heads * block->v_dim) / all_heads)
            : needed_size(b, PT_ROLE_Q, 1, "attn_q") / block->heads / (1 + block->gated);
    block->bias = has_bias(b, PT_ROLE_Q) || has_bias(b, PT_SLOT_QKV);
    block->window = window_of(b);
    block->chunked = block->window && pt_family_default(b->family, CHUNKED);
    block->shares_kv = shares_kv(b);
    if (!block->fused_qkv && !block->shares_kv) {
        block->kv_heads = needed_size(b, PT_ROLE_K, 1, "attn_k") / (int)pt_max(block->head_dim, 1);
        block->k_is_v = !has(b, PT_ROLE_V);
    }
    if (has(b, PT_SLOT_Q_NORM))
        block->qk_norm = b->slots->at[PT_SLOT_Q_NORM].largest->elements != block->head_dim
                             ? PT_QK_NORM_PER_HEAD
                         : has_bias(b, PT_SLOT_Q_NORM) ? PT_QK_NORM_SHARED_WITH_BIAS
                                                       : PT_QK_NORM_SHARED;
}

static void size_latent(pt_builder *b, pt_block *block) {
    block->q_rank = size(b, PT_ROLE_Q_DOWN, 1);
    block->head_dim = needed_size(b, block->q_rank ? PT_ROLE_Q_UP : PT_ROLE_Q, 1, "attn_q") / block->heads;
    block->kv_rank = needed_size(b, PT_SLOT_KV_NORM, 0, "attn_kv_a_norm");
    block->rope_dim = size(b, PT_ROLE_KV_DOWN, 1) - block->kv_rank;
    if (!has(b, PT_ROLE_K_UP))
        pt_warn(&b->model->warnings,
                "This file predates llama.cpp's latent cache: with it, llama.cpp keeps the far "
                "larger expanded keys and values. The latent cache is costed here.");
}

static void size_pooled(pt_builder *b, pt_block *block) {
    block->kv_heads = 1;
    block->head_dim = block->v_dim = needed_size(b, PT_ROLE_KV_DOWN, 1, "attn_kv");
    block->rope_dim = pt_builder_setting(b, "rope.dimension_count", 0);
    block->q_rank = needed_size(b, PT_ROLE_Q_DOWN, 1, "attn_q_a");
    block->window = needed_setting(b, "attention.sliding_window");
    block->out_groups = needed_setting(b, "attention.output_group_count");
    block->out_rank = size(b, PT_ROLE_OUT, 0) / block->out_groups;
    block->pool_tokens = size(b, PT_SLOT_POOL_PLACES, 1);
    block->pools_overlap = size(b, PT_SLOT_POOL_PLACES, 0) > block->head_dim;
}

static void add_attention(pt_builder *b, pt_layer *layer) {
    pt_block_kind kind = has(b, PT_ROLE_OUT_DOWN)  ? PT_BLOCK_POOLED
                         : has(b, PT_ROLE_KV_DOWN) ? PT_BLOCK_LATENT
                                                   : PT_BLOCK_ATTENTION;
    pt_block *block = pt_layer_add(layer, kind);
    block->heads = needed_setting(b, "attention.head_count");
    block->v_dim = needed_size(b, PT_ROLE_OUT, 0, "attn_output") / block->heads;
    block->out_bias = has_bias(b, PT_ROLE_OUT);
    block->sinks = has(b, PT_ROLE_SINKS);
    block->gate_dim = size(b, PT_ROLE_MIXER_GATES, 1) / block->heads;
    (kind == PT_BLOCK_POOLED   ? size_pooled
     : kind == PT_BLOCK_LATENT ? size_latent
                               : size_attention)(b, block);
    size_indexer(b, block);
}

/* One with a decay for each channel has as many heads of keys as of values, under attention's names. */
static void size_deltanet(pt_builder *b, pt_block *block, int inner) {
    block->v_dim = needed_size(b, PT_SLOT_STATE_NORM, 0, "ssm_norm");
    block->heads = inner / block->v_dim;
    block->dt_rank = size(b, PT_ROLE_MIXER_DT, 0);
    block->gate_rank = size(b, PT_SLOT_GATE_RANK, 0);
    block->kv_heads = block->dt_rank ? block->heads : needed_setting(b, "ssm.group_count");
    block->head_dim = block->dt_rank ? block->v_dim : needed_setting(b, "ssm.state_size");
}

static void add_mixer(pt_builder *b, pt_layer *layer, pt_block_kind kind) {
    pt_block *block = pt_layer_add(layer, kind);
    int inner = needed_size(b, has(b, PT_ROLE_OUT) ? PT_ROLE_OUT : PT_ROLE_MIXER_OUT, 0, "ssm_out");
    block->conv_kernel = needed_size(b, PT_ROLE_CONV, 0, "ssm_conv1d");
    block->conv_bias = has_bias(b, PT_ROLE_CONV);
    block->bias = has_bias(b, PT_ROLE_MIXER_IN);
    block->out_bias = has_bias(b, PT_ROLE_MIXER_OUT);
    if (kind == PT_BLOCK_MAMBA || kind == PT_BLOCK_MAMBA2)
        block->state_dim = needed_setting(b, "ssm.state_size");
    if (kind == PT_BLOCK_MAMBA || kind == PT_BLOCK_CONVOLUTION) block->width = inner;
    if (kind == PT_BLOCK_DELTANET) size_deltanet(b, block, inner);
    if (kind == PT_BLOCK_MAMBA) {
        block->dt_rank = needed_size(b, PT_ROLE_MIXER_DT, 0, "ssm_dt");
        block->inner_norms = has(b, PT_SLOT_STEP_NORM);
    } else if (kind == PT_BLOCK_MAMBA2) {
        block->heads = needed_setting(b, "ssm.time_step_rank");
        block->kv_heads = needed_setting(b, "ssm.group_count");
        block->head_dim = inner / block->heads;
    }
}

static void add_mlp(pt_builder *b, pt_layer *layer) {
    pt_block *mlp = pt_layer_add(layer, PT_BLOCK_MLP);
    mlp->norms = b->slots->at[PT_SLOT_FEED_NORM].count;
    mlp->width = needed_size(b, PT_ROLE_DOWN, 0, "ffn_down");
    mlp->gated = has(b, PT_ROLE_GATE) || needed_size(b, PT_ROLE_UP, 1, "ffn_up") > mlp->width;
    mlp->bias = has_bias(b, PT_ROLE_UP);
}

static void add_experts(pt_builder *b, pt_layer *layer) {
    bool is_beside_mlp = has(b, PT_ROLE_UP);
    pt_block *block = pt_layer_add(layer, PT_BLOCK_EXPERTS);
    block->norms = b->slots->at[is_beside_mlp ? PT_SLOT_EXPERT_NORM : PT_SLOT_FEED_NORM].count;
    block->experts = size(b, PT_ROLE_ROUTER, 1);
    block->top_k = needed_setting(b, "expert_used_count");
    block->width = needed_size(b, PT_ROLE_EXPERT_DOWN, 0, "ffn_down_exps");
    block->gated = has(b, PT_ROLE_EXPERT_GATE) || has(b, PT_SLOT_GATE_UP);
    block->bias = has_bias(b, PT_ROLE_EXPERT_DOWN);
    block->router_bias = has_bias(b, PT_ROLE_ROUTER);
    block->router_scales = is_beside_mlp && has(b, PT_ROLE_ROUTER_SCALES);
    block->shared_width = size(b, PT_ROLE_SHARED_DOWN, 0);
    block->shared_router = has(b, PT_ROLE_SHARED_ROUTER);
    block->latent_width = size(b, PT_ROLE_LATENT_IN, 1);
    block->latent_norm = has(b, PT_SLOT_LATENT_NORM);
}

static void add_layer_input(pt_builder *b, pt_layer *layer) {
    pt_block *input = pt_layer_add(layer, PT_BLOCK_LAYER_INPUT), *embedding = &b->model->embedding,
             *head = &b->model->head;
    input->norms = 1;
    input->width = pt_slot_size(b->ends, PT_ROLE_LAYER_TABLE, 0) / b->model->layer_count;
    input->table_rows = pt_slot_size(b->ends, PT_ROLE_LAYER_TABLE, 1);
    input->side_rank = size(b, PT_SLOT_SIDE_BRANCH, 1);
    if (!has(b, PT_SLOT_STREAM_ROUTER)) return;
    input->residual = embedding->residual = head->residual = PT_RESIDUAL_ALTERNATING;
    input->streams = embedding->streams = head->streams = size(b, PT_SLOT_STREAM_ROUTER, 1);
}

static void join_blocks(pt_builder *b, pt_layer *layer) {
    int streams = pt_builder_setting(b, "hyper_connection.count", 0),
        span = pt_builder_setting(b, "attn_res.block_size", 0);
    if (span > 0) pt_model_attend_to_depth(b->model, b->layer, span);
    if (streams > 0) pt_model_widen_stream(b->model, b->layer, streams);
    for (int i = 0; i < layer->count; i++) layer->blocks[i].loops = pt_builder_setting(b, "num_loops", 1) - 1;
}

/* A layer may lack its attention or its MLP only where the metadata says so. */
void pt_build_gguf_layer(pt_builder *b, pt_layer *layer) {
    int mixer = pt_family_default(b->family, MIXER);
    bool is_optional = !pt_family_default(b->family, HAS_MLP);
    if (mixer && (has(b, PT_ROLE_CONV) || has(b, PT_ROLE_MIXER_OUT)))
        add_mixer(b, layer, mixer);
    else if (has(b, PT_ROLE_OUT) || pt_builder_setting(b, "attention.head_count_kv", 1))
        add_attention(b, layer);

    bool needs_mlp = is_optional ? !layer->count : pt_builder_setting(b, "feed_forward_length", 1);
    if (has(b, PT_ROLE_UP) || (needs_mlp && !has(b, PT_ROLE_ROUTER))) add_mlp(b, layer);
    if (has(b, PT_ROLE_ROUTER)) add_experts(b, layer);
    if (layer->count) layer->blocks[0].norms += b->slots->at[PT_SLOT_MIXER_NORM].count;
    join_blocks(b, layer);
    if (b->ends->at[PT_ROLE_LAYER_TABLE].largest) add_layer_input(b, layer);
}
