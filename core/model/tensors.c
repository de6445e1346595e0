#include "model/tensors.h"

#include <assert.h>
#include <math.h>

#define PRODUCT(name, split)                                                                                 \
    { name, PT_USE_PRODUCT, PT_SPLIT_##split }

const pt_role_info pt_roles[PT_ROLE_COUNT] = {
    [PT_ROLE_NORM] = {"norm", PT_USE_NORM, PT_SPLIT_NONE},
    [PT_ROLE_EMBEDDING] = {"embedding", PT_USE_LOOKUP, PT_SPLIT_ROWS},
    [PT_ROLE_POSITION] = {"position", PT_USE_LOOKUP, PT_SPLIT_NONE},
    [PT_ROLE_EMBEDDING_PROJ] = PRODUCT("embedding_proj", NONE),
    [PT_ROLE_HEAD] = PRODUCT("lm_head", ROWS),
    [PT_ROLE_Q] = PRODUCT("q_proj", ROWS),
    [PT_ROLE_K] = PRODUCT("k_proj", KV_HEADS),
    [PT_ROLE_V] = PRODUCT("v_proj", KV_HEADS),
    [PT_ROLE_OUT] = PRODUCT("out_proj", COLUMNS),
    [PT_ROLE_SINKS] = {"sinks", PT_USE_OTHER, PT_SPLIT_ROWS},
    [PT_ROLE_ATTENTION_GATE] = PRODUCT("attention_gate", ROWS),
    [PT_ROLE_Q_DOWN] = PRODUCT("q_down", NONE),
    [PT_ROLE_Q_UP] = PRODUCT("q_up", ROWS),
    [PT_ROLE_KV_DOWN] = PRODUCT("kv_down", NONE),
    [PT_ROLE_K_UP] = PRODUCT("k_up", ROWS),
    [PT_ROLE_V_UP] = PRODUCT("v_up", ROWS),
    [PT_ROLE_OUT_DOWN] = PRODUCT("out_down", ROWS),
    [PT_ROLE_POOLING] = PRODUCT("kv_pooling", NONE),
    [PT_ROLE_INDEX_Q] = PRODUCT("indexer_q", NONE),
    [PT_ROLE_INDEX_K] = PRODUCT("indexer_k", NONE),
    [PT_ROLE_INDEX_WEIGHTS] = PRODUCT("indexer_weights", NONE),
    [PT_ROLE_MIXER_IN] = PRODUCT("mixer_in", ROWS),
    [PT_ROLE_MIXER_GATES] = PRODUCT("mixer_gates", ROWS),
    [PT_ROLE_MIXER_X] = PRODUCT("mixer_x", COLUMNS),
    [PT_ROLE_MIXER_DT] = PRODUCT("mixer_dt", ROWS),
    [PT_ROLE_MIXER_OUT] = PRODUCT("mixer_out", COLUMNS),
    [PT_ROLE_CONV] = {"convolution", PT_USE_OTHER, PT_SPLIT_ROWS},
    [PT_ROLE_DYNAMICS] = {"dynamics", PT_USE_OTHER, PT_SPLIT_ROWS},
    [PT_ROLE_GATE] = PRODUCT("mlp_gate", ROWS),
    [PT_ROLE_UP] = PRODUCT("mlp_up", ROWS),
    [PT_ROLE_DOWN] = PRODUCT("mlp_down", COLUMNS),
    [PT_ROLE_ROUTER] = PRODUCT("router", NONE),
    [PT_ROLE_ROUTER_SCALES] = {"router_scales", PT_USE_OTHER, PT_SPLIT_NONE},
    [PT_ROLE_EXPERT_GATE] = PRODUCT("expert_gate", ROWS),
    [PT_ROLE_EXPERT_UP] = PRODUCT("expert_up", ROWS),
    [PT_ROLE_EXPERT_DOWN] = PRODUCT("expert_down", COLUMNS),
    [PT_ROLE_SHARED_GATE] = PRODUCT("shared_gate", ROWS),
    [PT_ROLE_SHARED_UP] = PRODUCT("shared_up", ROWS),
    [PT_ROLE_SHARED_DOWN] = PRODUCT("shared_down", COLUMNS),
    [PT_ROLE_SHARED_ROUTER] = PRODUCT("shared_router", NONE),
    [PT_ROLE_LATENT_IN] = PRODUCT("expert_latent_in", NONE),
    [PT_ROLE_LATENT_OUT] = PRODUCT("expert_latent_out", NONE),
    [PT_ROLE_LAYER_TABLE] = {"layer_embedding", PT_USE_LOOKUP, PT_SPLIT_ROWS},
    [PT_ROLE_LAYER_PROJ] = PRODUCT("layer_input_proj", NONE),
    [PT_ROLE_STREAM_MIX] = PRODUCT("stream_mix", NONE),
    [PT_ROLE_SCALARS] = {"scalars", PT_USE_OTHER, PT_SPLIT_NONE},
};

bool pt_role_is_routed(pt_role role) {
    return role >= PT_ROLE_EXPERT_GATE && role <= PT_ROLE_EXPERT_DOWN;
}

static pt_tensor *add(pt_tensors *list, pt_role role, double rows, double columns, bool bias) {
    assert(list->count < (int)PT_COUNT(list->at));
    pt_tensor *tensor = &list->at[list->count++];
    *tensor =
        (pt_tensor){role, rows, columns, .bias_elements = bias ? rows : 0, .copies = 1, .copies_used = 1};
    return tensor;
}

static void add_norm(pt_tensors *list, double scales, double normed_elements, bool bias) {
    if (normed_elements > 0) add(list, PT_ROLE_NORM, scales, 1, bias)->normed_elements = normed_elements;
}

static void add_attention_output(pt_tensors *list, const pt_block *b, double hidden) {
    double heads = b->heads;
    if (b->sinks) add(list, PT_ROLE_SINKS, heads, 1, false);
    if (b->gate_dim) add(list, PT_ROLE_ATTENTION_GATE, heads * b->gate_dim, hidden, false);
    if (!b->out_rank || !b->out_groups) {
        add(list, PT_ROLE_OUT, hidden, heads * b->v_dim, b->out_bias);
        return;
    }
    double narrowed = (double)b->out_groups * b->out_rank;
    add(list, PT_ROLE_OUT_DOWN, narrowed, heads * b->v_dim / b->out_groups, false);
    add(list, PT_ROLE_OUT, hidden, narrowed, b->out_bias);
}

static void add_attention(pt_tensors *list, const pt_block *b, double hidden) {
    double q_width = (double)b->heads * b->head_dim;
    double k_width = b->shares_kv ? 0 : (double)b->kv_heads * b->head_dim;
    add(list, PT_ROLE_Q, q_width * (1 + b->gated), hidden, b->bias);
    if (!b->shares_kv) add(list, PT_ROLE_K, k_width, hidden, b->bias);
    if (!b->shares_kv && !b->k_is_v) add(list, PT_ROLE_V, (double)b->kv_heads * b->v_dim, hidden, b->bias);
    if (b->qk_norm) {
        double shared_scales = (b->shares_kv ? 1.0 : 2.0) * b->head_dim;
        add_norm(list, b->qk_norm == PT_QK_NORM_PER_HEAD ? q_width + k_width : shared_scales,
                 q_width + k_width, b->qk_norm == PT_QK_NORM_SHARED_WITH_BIAS);
    }
    if (b->index_heads) {
        add(list, PT_ROLE_INDEX_Q, (double)b->index_heads * b->index_dim, hidden, false);
        add(list, PT_ROLE_INDEX_K, b->index_dim, hidden, false);
        add_norm(list, 2.0 * b->index_dim, (b->index_heads + 1.0) * b->index_dim, false);
    }
    add_attention_output(list, b, hidden);
}

static void add_latent(pt_tensors *list, const pt_block *b, double hidden) {
    double heads = b->heads, q_input = b->q_rank ? b->q_rank : hidden;
    if (b->q_rank) add(list, PT_ROLE_Q_DOWN, b->q_rank, hidden, b->bias);
    add(list, b->q_rank ? PT_ROLE_Q_UP : PT_ROLE_Q, heads * b->head_dim, q_input, false);
    add(list, PT_ROLE_KV_DOWN, b->kv_rank + b->rope_dim, hidden, b->bias);
    add_norm(list, b->q_rank + b->kv_rank, b->q_rank + b->kv_rank, false);
    add(list, PT_ROLE_K_UP, heads * (b->head_dim - b->rope_dim), b->kv_rank, false);
    add(list, PT_ROLE_V_UP, heads * b->v_dim, b->kv_rank, false);
    if (b->index_heads) {
        add(list, PT_ROLE_INDEX_Q, (double)b->index_heads * b->index_dim, q_input, false);
        add(list, PT_ROLE_INDEX_K, b->index_dim, hidden, false);
        add_norm(list, b->index_dim, b->index_dim, true);
        add(list, PT_ROLE_INDEX_WEIGHTS, b->index_heads, hidden, false);
    }
    add_attention_output(list, b, hidden);
}

/* Each token offers a vector and a weight to its pool, and where pools overlap, to the next one too. */
static double pool_offer_elements(const pt_block *b) {
    return 2.0 * (1 + b->pools_overlap) * (b->head_dim + (b->index_heads ? b->index_dim : 0));
}

static void add_pooled(pt_tensors *list, const pt_block *b, double hidden) {
    add(list, PT_ROLE_Q_DOWN, b->q_rank, hidden, false);
    add(list, PT_ROLE_Q_UP, (double)b->heads * b->head_dim, b->q_rank, false);
    add(list, PT_ROLE_KV_DOWN, b->head_dim, hidden, false);
    add_norm(list, b->q_rank + b->head_dim, b->q_rank + b->head_dim, false);
    if (b->pool_tokens) {
        double pooled = b->head_dim + (b->index_heads ? b->index_dim : 0);
        add(list, PT_ROLE_POOLING, pool_offer_elements(b), hidden, false);
        add(list, PT_ROLE_SCALARS, b->pool_tokens, pool_offer_elements(b) / 2,
            false); /* by place in a pool */
        add_norm(list, pooled, pooled / b->pool_tokens, false);
    }
    if (b->index_heads) {
        add(list, PT_ROLE_INDEX_Q, (double)b->index_heads * b->index_dim, b->q_rank, false);
        add(list, PT_ROLE_INDEX_WEIGHTS, b->index_heads, hidden, false);
    }
    add_attention_output(list, b, hidden);
}

static void add_mamba(pt_tensors *list, const pt_block *b, double hidden) {
    double selective = b->dt_rank + 2.0 * b->state_dim; /* dt, B and C */
    add(list, PT_ROLE_MIXER_IN, 2.0 * b->width, hidden, b->bias);
    add(list, PT_ROLE_CONV, b->width, b->conv_kernel, b->conv_bias);
    add(list, PT_ROLE_MIXER_X, selective, b->width, false);
    if (b->inner_norms) add_norm(list, selective, selective, false);
    add(list, PT_ROLE_MIXER_DT, b->width, b->dt_rank, true);
    add(list, PT_ROLE_DYNAMICS, b->width, b->state_dim + 1, false); /* A and D */
    add(list, PT_ROLE_MIXER_OUT, hidden, b->width, b->out_bias);
}

static void add_mamba2(pt_tensors *list, const pt_block *b, double hidden) {
    double channels = pt_block_conv_channels(b), inner = (double)b->heads * b->head_dim;
    add(list, PT_ROLE_MIXER_IN, channels + inner + b->heads, hidden, b->bias);
    add(list, PT_ROLE_CONV, channels, b->conv_kernel, b->conv_bias);
    add(list, PT_ROLE_DYNAMICS, b->heads, 3, false);
    add_norm(list, inner, inner, false);
    add(list, PT_ROLE_MIXER_OUT, hidden, inner, b->out_bias);
}

/* Its gates are the output's, the decay, and each head's rate of writing. */
static void add_deltanet(pt_tensors *list, const pt_block *b, double hidden) {
    double channels = pt_block_conv_channels(b), heads = b->heads, inner = heads * b->v_dim;
    double gates = (b->gate_rank ? b->gate_rank : inner) + (b->dt_rank ? b->dt_rank : heads) + heads;
    add(list, PT_ROLE_MIXER_IN, channels, hidden, b->bias);
    add(list, PT_ROLE_MIXER_GATES, gates, hidden, b->bias);
    if (b->dt_rank) add(list, PT_ROLE_MIXER_DT, heads * b->head_dim, b->dt_rank, true);
    if (b->gate_rank) add(list, PT_ROLE_MIXER_DT, inner, b->gate_rank, false);
    add(list, PT_ROLE_CONV, channels, b->conv_kernel, b->conv_bias);
    add(list, PT_ROLE_DYNAMICS, heads, b->dt_rank ? 1 : 2, false);
    add_norm(list, b->v_dim, inner, false);
    add(list, PT_ROLE_MIXER_OUT, hidden, inner, b->out_bias);
}

static void add_convolution(pt_tensors *list, const pt_block *b, double hidden) {
    add(list, PT_ROLE_MIXER_IN, 3.0 * b->width, hidden, b->bias); /* with a gate before it and one after */
    add(list, PT_ROLE_CONV, b->width, b->conv_kernel, b->conv_bias);
    add(list, PT_ROLE_MIXER_OUT, hidden, b->width, b->out_bias);
}

/* The up and down roles follow `gate` in their enum. */
static void add_mlp(pt_tensors *list, pt_role gate, double width, double input, bool gated, bool bias) {
    if (gated) add(list, gate, width, input, bias);
    add(list, gate + 1, width, input, bias);
    add(list, gate + 2, input, width, bias);
}

static void add_experts(pt_tensors *list, const pt_block *b, double hidden) {
    add(list, PT_ROLE_ROUTER, b->experts, hidden, b->router_bias);
    if (b->router_scales) add(list, PT_ROLE_ROUTER_SCALES, hidden + b->experts, 1, false);
    if (b->latent_width) add(list, PT_ROLE_LATENT_IN, b->latent_width, hidden, b->shared_bias);

    int first = list->count;
    add_mlp(list, PT_ROLE_EXPERT_GATE, b->width, b->latent_width ? b->latent_width : hidden, b->gated,
            b->bias);
    for (int i = first; i < list->count; i++) {
        list->at[i].copies = b->experts;
        list->at[i].copies_used = b->top_k;
    }

    if (b->latent_norm) add_norm(list, b->latent_width, b->latent_width, false);
    if (b->latent_width) add(list, PT_ROLE_LATENT_OUT, hidden, b->latent_width, b->shared_bias);
    if (b->shared_width || b->shared_bias) /* at no width, its output's bias remains */
        add_mlp(list, PT_ROLE_SHARED_GATE, b->shared_width, hidden, b->gated, b->shared_bias);
    if (b->shared_router) add(list, PT_ROLE_SHARED_ROUTER, 1, hidden, false);
}

static void add_layer_input(pt_tensors *list, const pt_block *b, double hidden) {
    if (b->side_rank) {
        add(list, PT_ROLE_STREAM_MIX, b->side_rank, hidden, false);
        add(list, PT_ROLE_STREAM_MIX, hidden, b->side_rank, false);
        add_norm(list, hidden, hidden, false);
    }
    add(list, PT_ROLE_LAYER_TABLE, b->table_rows, b->width, false);
    add(list, PT_ROLE_LAYER_PROJ, 2.0 * b->width, hidden, false); /* of the token's embedding, and the gate */
    add(list, PT_ROLE_LAYER_PROJ, hidden, b->width, false);
}

static void add_embedding(pt_tensors *list, const pt_model *model, const pt_block *b) {
    add(list, PT_ROLE_EMBEDDING, model->vocab + b->spare_rows, b->width ? b->width : model->hidden, false)
        ->borrowed = model->is_draft_head;
    if (b->width) add(list, PT_ROLE_EMBEDDING_PROJ, model->hidden, b->width, false);
    if (model->is_draft_head) add(list, PT_ROLE_EMBEDDING_PROJ, model->hidden, 2.0 * model->hidden, false);
    if (b->table_rows) add(list, PT_ROLE_POSITION, b->table_rows, model->hidden, false);
    add_norm(list, b->inner_norms, b->inner_norms, false);
}

static void add_head(pt_tensors *list, const pt_model *model, const pt_block *b) {
    if (b->width) add(list, PT_ROLE_EMBEDDING_PROJ, b->width, model->hidden, false);
    add(list, PT_ROLE_HEAD, model->vocab, b->width ? b->width : model->hidden, b->bias)->borrowed =
        model->tied;
}

/* The embedding makes the streams of one, and the head makes one of them. */
static void add_residual(pt_tensors *list, const pt_block *b, double hidden) {
    bool is_end = b->kind == PT_BLOCK_EMBEDDING || b->kind == PT_BLOCK_HEAD;
    double streams = b->streams;
    switch ((pt_residual)b->residual) {
    case PT_RESIDUAL_PLAIN: break;
    case PT_RESIDUAL_HYPER:
        add(list, PT_ROLE_STREAM_MIX, streams * (is_end ? 1 : 2 + streams), streams * hidden, true);
        add(list, PT_ROLE_SCALARS, is_end ? 1 : 3, 1, false);
        break;
    case PT_RESIDUAL_ALTERNATING:
        add(list, PT_ROLE_STREAM_MIX, is_end ? (streams - 1) * hidden : streams, hidden, false);
        if (is_end) break;
        add(list, PT_ROLE_STREAM_MIX, streams * (1 + streams), streams, false);
        add(list, PT_ROLE_SCALARS, hidden, 1, false);
        add_norm(list, hidden, hidden, false);
        break;
    case PT_RESIDUAL_ATTENDED:
        add(list, PT_ROLE_STREAM_MIX, 1, hidden, false);
        add_norm(list, hidden, streams * hidden, false);
        break;
    }
}

void pt_block_tensors(const pt_model *model, const pt_block *b, pt_tensors *tensors) {
    double hidden = model->hidden, normed = hidden * b->norms;
    tensors->count = 0;
    add_norm(tensors, model->norm_kind == PT_NORM_PLAIN ? 0 : normed, normed,
             model->norm_kind == PT_NORM_SCALE_AND_BIAS);
    add_residual(tensors, b, hidden);
    if (b->for_images) add(tensors, PT_ROLE_SCALARS, 1, 1, false);
    switch ((pt_block_kind)b->kind) {
    case PT_BLOCK_EMBEDDING: add_embedding(tensors, model, b); break;
    case PT_BLOCK_ATTENTION: add_attention(tensors, b, hidden); break;
    case PT_BLOCK_LATENT: add_latent(tensors, b, hidden); break;
    case PT_BLOCK_POOLED: add_pooled(tensors, b, hidden); break;
    case PT_BLOCK_MAMBA: add_mamba(tensors, b, hidden); break;
    case PT_BLOCK_MAMBA2: add_mamba2(tensors, b, hidden); break;
    case PT_BLOCK_DELTANET: add_deltanet(tensors, b, hidden); break;
    case PT_BLOCK_CONVOLUTION: add_convolution(tensors, b, hidden); break;
    case PT_BLOCK_MLP: add_mlp(tensors, PT_ROLE_GATE, b->width, hidden, b->gated, b->bias); break;
    case PT_BLOCK_EXPERTS: add_experts(tensors, b, hidden); break;
    case PT_BLOCK_LAYER_INPUT: add_layer_input(tensors, b, hidden); break;
    case PT_BLOCK_HEAD: add_head(tensors, model, b); break;
    }
}

double pt_tensor_bytes(const pt_block *block, const pt_tensor *tensor) {
    return ceil(tensor->copies *
                (pt_format_bytes(block->formats[tensor->role], tensor->rows, tensor->columns) +
                 pt_format_bytes(block->formats[PT_ROLE_NORM], 1, tensor->bias_elements)));
}

double pt_block_cache_elements(const pt_block *b) {
    if (b->kind == PT_BLOCK_LATENT) return b->kv_rank + b->rope_dim;
    if (b->kind == PT_BLOCK_POOLED) return b->head_dim;
    return b->kind == PT_BLOCK_ATTENTION ? (double)b->kv_heads * (b->head_dim + b->v_dim) : 0;
}

double pt_block_far_entries(const pt_block *b) {
    return b->pool_tokens ? 1.0 / b->pool_tokens : 0;
}

double pt_block_state_elements(const pt_block *b) {
    double heads = b->heads;
    switch (b->kind) {
    case PT_BLOCK_POOLED: return (1.0 + b->pools_overlap) * b->pool_tokens * pool_offer_elements(b);
    case PT_BLOCK_MAMBA: return (double)b->width * b->state_dim;
    case PT_BLOCK_MAMBA2: return heads * b->head_dim * b->state_dim;
    case PT_BLOCK_DELTANET: return heads * b->head_dim * b->v_dim;
    default: return 0;
    }
}

double pt_block_conv_channels(const pt_block *b) {
    double heads = b->heads, groups = b->kv_heads;
    switch (b->kind) {
    case PT_BLOCK_MAMBA:
    case PT_BLOCK_CONVOLUTION: return b->width;
    case PT_BLOCK_MAMBA2: return heads * b->head_dim + 2 * groups * b->state_dim;
    case PT_BLOCK_DELTANET: return heads * b->v_dim + 2 * groups * b->head_dim;
    default: return 0;
    }
}

double pt_stream_elements(const pt_model *model, const pt_block *block) {
    return (double)model->hidden * (block->residual ? block->streams : 1);
}

/* A block's main format is that of its largest tensor. */
static pt_model_totals block_totals(const pt_model *model, const pt_block *block) {
    pt_model_totals totals = {0};
    double largest = 0;
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    for (pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        if (tensor->borrowed) tensor->rows = 0;
        double elements = tensor->rows * tensor->columns + tensor->bias_elements;
        totals.parameters += elements * tensor->copies;
        totals.active_parameters += elements * tensor->copies_used;
        totals.weight_bytes += pt_tensor_bytes(block, tensor);
        if (elements * tensor->copies <= largest) continue;
        largest = elements * tensor->copies;
        totals.main_format = block->formats[tensor->role];
    }
    return totals;
}

pt_model_totals pt_model_total(const pt_model *model) {
    pt_model_totals totals = {.weight_bytes = model->extra_bytes}, by_position[PT_MAX_LAYER_BLOCKS + 1] = {0};
    double by_type[PT_TYPE_COUNT] = {0};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_model_totals *own = &by_position[at.position];
        if (!pt_walk_repeats(model, &at)) *own = block_totals(model, at.block);
        totals.parameters += own->parameters;
        totals.active_parameters += own->active_parameters;
        totals.weight_bytes += own->weight_bytes;
        by_type[own->main_format.type] += own->parameters;
        if (by_type[own->main_format.type] > by_type[totals.main_format.type])
            totals.main_format = own->main_format;
    }
    return totals;
}
