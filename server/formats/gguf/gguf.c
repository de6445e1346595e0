/* Sizes come from the tensors' own shapes; metadata only says how they divide into heads, and which layers
 * slide. */
#include "formats/gguf/gguf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/gguf/slots.h"
#include "model/tensors.h"

typedef struct {
    const char *name;
    int full_every; /* 0: a window, if stated, is on every layer */
    int window;     /* when the file states none */
    bool chunked, output_gate;
} architecture;

/* clang-format off */
static const architecture architectures[] = {
    {"llama"}, {"llama4", 4, 8192, .chunked = true}, {"mistral3"}, {"granite"}, {"smollm3"}, {"olmo2", 4}, {"glm4moe"},
    {"qwen2"}, {"qwen2moe"}, {"qwen2vl"}, {"qwen3"}, {"qwen3moe"}, {"qwen3vl"}, {"qwen3vlmoe"},
    {"qwen3next", .output_gate = true}, {"qwen35", .output_gate = true}, {"qwen35moe", .output_gate = true},
    {"gemma"}, {"gemma2", 2, 4096}, {"gemma3", 6}, {"gemma4", 6},
    {"phi2"}, {"phi3"}, {"phimoe"}, {"gpt-oss", 2, 128},
    {"deepseek"}, {"deepseek2"}, {"deepseek32"}, {"glm-dsa"},
};
/* clang-format on */

typedef struct {
    const pt_gguf *file;
    const architecture *architecture;
    pt_model *model;
    const pt_slots *ends, *slots; /* outside the layers; of this layer */
    int layer;
    const char *missing; /* the first thing that was needed and absent */
} builder;

static const pt_gguf_value *find(const builder *b, const char *key) {
    char full_key[96];
    snprintf(full_key, sizeof full_key, "%s.%s", b->architecture->name, key);
    return pt_gguf_find(b->file, full_key);
}

/* This layer's, where the key has a list. */
static int setting(const builder *b, const char *key, int fallback) {
    return pt_gguf_int(b->file, find(b, key), b->layer, fallback);
}

static int needed(builder *b, int value, const char *name) {
    if (value <= 0 && !b->missing) b->missing = name;
    return value > 0 ? value : 1;
}

static int needed_setting(builder *b, const char *key) {
    return needed(b, setting(b, key, 0), key);
}

/* 0 if the slot is empty. A matrix's inputs are axis 0 and its outputs axis 1. */
static int size(const pt_slots *slots, int slot, int axis) {
    return slots->at[slot].largest ? (int)slots->at[slot].largest->dims[axis] : 0;
}

static bool has(const builder *b, int slot) {
    return b->slots->at[slot].largest;
}

static void take_format(pt_block *block, int role, const pt_slot *slot) {
    if (slot->largest) block->formats[role].type = slot->largest->type;
}

/* Where a role has no tensor of its own, it is part of this one. */
static int fused_slot(int role) {
    switch (role) {
    case PT_ROLE_Q:
    case PT_ROLE_K:
    case PT_ROLE_V:
    case PT_ROLE_MIXER_IN: return PT_SLOT_QKV;
    case PT_ROLE_EXPERT_GATE:
    case PT_ROLE_EXPERT_UP: return PT_SLOT_GATE_UP;
    case PT_ROLE_GATE: return PT_ROLE_UP;
    case PT_ROLE_K_UP: return PT_ROLE_V_UP;
    default: return role;
    }
}

static void take_formats(const pt_model *model, pt_block *block, const pt_slots *slots) {
    for (int role = 0; role < PT_ROLE_COUNT; role++) block->formats[role].type = PT_F32;
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    for (int i = 0; i < tensors.count; i++) {
        int role = tensors.at[i].role;
        take_format(block, role, &slots->at[slots->at[role].largest ? role : fused_slot(role)]);
    }
}

static int window_of(const builder *b) {
    const pt_gguf_value *pattern = find(b, "attention.sliding_window_pattern");
    int period = pt_gguf_int(b->file, pattern, b->layer, b->architecture->full_every);
    bool slides = pattern && pattern->is_array ? period : period <= 0 || (b->layer + 1) % period;
    return slides ? setting(b, "attention.sliding_window", b->architecture->window) : 0;
}

static void size_attention(builder *b, pt_block *block) {
    const pt_slots *s = b->slots;
    block->kv_heads =
        needed(b, setting(b, "attention.head_count_kv", block->heads), "attention.head_count_kv");
    block->gated = b->architecture->output_gate;
    block->fused_qkv = has(b, PT_SLOT_QKV);
    block->head_dim = block->fused_qkv
                          ? block->v_dim
                          : needed(b, size(s, PT_ROLE_Q, 1), "attn_q") / block->heads / (1 + block->gated);
    block->bias = s->at[PT_ROLE_Q].has_bias || s->at[PT_SLOT_QKV].has_bias;
    block->sinks = has(b, PT_ROLE_SINKS);
    block->window = window_of(b);
    block->chunked = block->window && b->architecture->chunked;
    block->shares_kv =
        b->layer >= b->model->layer_count - (int64_t)setting(b, "attention.shared_kv_layers", 0);
    if (!block->fused_qkv && !block->shares_kv) {
        needed(b, size(s, PT_ROLE_K, 1), "attn_k");
        block->k_is_v = !has(b, PT_ROLE_V);
    }
    if (has(b, PT_SLOT_Q_NORM))
        block->qk_norm =
            size(s, PT_SLOT_Q_NORM, 0) == block->head_dim ? PT_QK_NORM_SHARED : PT_QK_NORM_PER_HEAD;
}

static void size_latent(builder *b, pt_block *block) {
    const pt_slots *s = b->slots;
    block->q_rank = size(s, PT_ROLE_Q_DOWN, 1);
    block->head_dim =
        needed(b, size(s, block->q_rank ? PT_ROLE_Q_UP : PT_ROLE_Q, 1), "attn_q") / block->heads;
    block->kv_rank = needed(b, size(s, PT_SLOT_KV_NORM, 0), "attn_kv_a_norm");
    block->rope_dim = size(s, PT_ROLE_KV_DOWN, 1) - block->kv_rank;
    block->index_heads = size(s, PT_ROLE_INDEX_WEIGHTS, 1);
    block->index_dim = size(s, PT_ROLE_INDEX_K, 1);
    block->index_top_k = setting(b, "attention.indexer.top_k", 0);
    if (!has(b, PT_ROLE_K_UP))
        pt_warn(&b->model->warnings,
                "This file predates llama.cpp's latent cache: with it, llama.cpp keeps the far "
                "larger expanded keys and values. The latent cache is costed here.");
}

static void add_mixer(builder *b, pt_layer *layer) {
    const pt_slots *s = b->slots;
    bool recurs = has(b, PT_ROLE_MIXER_OUT), latent = has(b, PT_ROLE_KV_DOWN);
    pt_block *block = pt_layer_add(layer, recurs   ? PT_BLOCK_DELTANET
                                          : latent ? PT_BLOCK_LATENT
                                                   : PT_BLOCK_ATTENTION);
    block->norms = s->at[PT_SLOT_MIXER_NORM].count;
    if (recurs) {
        block->v_dim = needed(b, size(s, PT_SLOT_STATE_NORM, 0), "ssm_norm");
        block->heads = size(s, PT_ROLE_MIXER_OUT, 0) / block->v_dim;
        block->kv_heads = needed_setting(b, "ssm.group_count");
        block->head_dim = needed_setting(b, "ssm.state_size");
        block->conv_kernel = needed(b, size(s, PT_ROLE_CONV, 0), "ssm_conv1d");
        return;
    }
    block->heads = needed_setting(b, "attention.head_count");
    block->v_dim = needed(b, size(s, PT_ROLE_OUT, 0), "attn_output") / block->heads;
    block->out_bias = s->at[PT_ROLE_OUT].has_bias;
    (latent ? size_latent : size_attention)(b, block);
}

static void add_feed_forward(builder *b, pt_layer *layer) {
    const pt_slots *s = b->slots;
    bool routed = has(b, PT_ROLE_ROUTER), dense = has(b, PT_ROLE_UP) || !routed;
    if (dense) {
        pt_block *mlp = pt_layer_add(layer, PT_BLOCK_MLP);
        mlp->norms = s->at[PT_SLOT_FEED_NORM].count;
        mlp->width = needed(b, size(s, PT_ROLE_DOWN, 0), "ffn_down");
        mlp->gated = has(b, PT_ROLE_GATE) || needed(b, size(s, PT_ROLE_UP, 1), "ffn_up") > mlp->width;
        mlp->bias = s->at[PT_ROLE_UP].has_bias;
    }
    if (!routed) return;
    pt_block *block = pt_layer_add(layer, PT_BLOCK_EXPERTS);
    block->norms = s->at[dense ? PT_SLOT_EXPERT_NORM : PT_SLOT_FEED_NORM].count;
    block->experts = size(s, PT_ROLE_ROUTER, 1);
    block->top_k = needed_setting(b, "expert_used_count");
    block->width = needed(b, size(s, PT_ROLE_EXPERT_DOWN, 0), "ffn_down_exps");
    block->gated = has(b, PT_ROLE_EXPERT_GATE) || has(b, PT_SLOT_GATE_UP);
    block->bias = s->at[PT_ROLE_EXPERT_DOWN].has_bias;
    block->router_bias = s->at[PT_ROLE_ROUTER].has_bias;
    block->router_scales = dense && has(b, PT_ROLE_ROUTER_SCALES);
    block->shared_width = size(s, PT_ROLE_SHARED_DOWN, 0);
    block->shared_router = has(b, PT_ROLE_SHARED_ROUTER);
}

static void build_layer(builder *b, pt_layer *layer) {
    add_mixer(b, layer);
    add_feed_forward(b, layer);
    if (!b->ends->at[PT_ROLE_LAYER_TABLE].largest) return;
    pt_block *input = pt_layer_add(layer, PT_BLOCK_LAYER_INPUT);
    input->norms = 1;
    input->width = size(b->ends, PT_ROLE_LAYER_TABLE, 0) / b->model->layer_count;
    input->table_rows = size(b->ends, PT_ROLE_LAYER_TABLE, 1);
}

static void build_ends(builder *b, pt_model *model) {
    const pt_slots *ends = b->ends;
    model->hidden = needed(b, size(ends, PT_ROLE_EMBEDDING, 0), "token_embd");
    model->vocab = size(ends, PT_ROLE_EMBEDDING, 1);
    model->trained_context = (int)pt_max(setting(b, "context_length", 0), 0);
    model->tied = !ends->at[PT_ROLE_HEAD].largest;
    model->norm_kind = ends->at[PT_ROLE_NORM].has_bias ? PT_NORM_SCALE_AND_BIAS : PT_NORM_SCALE;
    model->embedding.inner_norms = size(ends, PT_SLOT_STATE_NORM, 0);
    model->head.norms = ends->at[PT_ROLE_NORM].count;
    model->head.bias = ends->at[PT_ROLE_HEAD].has_bias;
    snprintf(model->family, sizeof model->family, "%s", b->architecture->name);
    pt_gguf_text(b->file, "general.name", model->name, sizeof model->name);
    if (!*model->name) memcpy(model->name, model->family, sizeof model->name);
}

/* Memory follows the file to the byte, whatever the blocks leave out. */
static void settle_formats(pt_model *model, const pt_slots *slots, pt_gguf_totals in_file) {
    const pt_slots *ends = &slots[model->layer_count];
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        bool is_end = at.block == &model->embedding || at.block == &model->head;
        take_formats(model, at.block, is_end ? ends : &slots[at.layer]);
        if (at.block->kind == PT_BLOCK_LAYER_INPUT)
            take_format(at.block, PT_ROLE_LAYER_TABLE, &ends->at[PT_ROLE_LAYER_TABLE]);
    }
    if (model->tied) take_format(&model->head, PT_ROLE_HEAD, &ends->at[PT_ROLE_EMBEDDING]);

    pt_model_totals in_blocks = pt_model_total(model);
    model->extra_bytes = in_file.bytes - in_blocks.weight_bytes;
    if (in_file.parameters != in_blocks.parameters)
        pt_warn(&model->warnings,
                "The file holds %.0f parameters, and the layers as understood here %.0f. Memory follows the "
                "file; "
                "times follow the layers.",
                in_file.parameters, in_blocks.parameters);
}

static bool build(builder *b, pt_slots *slots, pt_error *error) {
    pt_model *model = b->model;
    pt_gguf_totals in_file = pt_sort_tensors(b->file, slots, model->layer_count, &model->warnings);
    b->ends = &slots[model->layer_count];
    build_ends(b, model);
    if (b->missing)
        return pt_fail(error, PT_INVALID, "the GGUF file has no %s, so it is no whole model", b->missing);
    for (b->layer = 0; b->layer < model->layer_count; b->layer++) {
        b->slots = &slots[b->layer];
        build_layer(b, &model->layers[b->layer]);
        if (b->missing)
            return pt_fail(error, PT_INVALID, "the GGUF file has no usable %s for layer %d of its %d",
                           b->missing, b->layer, model->layer_count);
    }
    if (!pt_model_validate(model, error)) {
        pt_error_blame_file(error, "model");
        pt_error_prefix(error, "the GGUF file is inconsistent: ");
        return false;
    }
    settle_formats(model, slots, in_file);
    return true;
}

static const architecture *find_architecture(const pt_gguf *file, pt_error *error) {
    char name[64], known[400] = "";
    pt_gguf_text(file, "general.architecture", name, sizeof name);
    for (size_t i = 0; i < PT_COUNT(architectures); i++) {
        if (strcmp(architectures[i].name, name) == 0) return &architectures[i];
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 architectures[i].name);
    }
    pt_error_set(error, PT_UNSUPPORTED,
                 "the GGUF file's general.architecture, \"%s\", is not supported; these are: %s. Try the "
                 "model's config.json with `weights` set to the file's format",
                 name, known);
    return NULL;
}

static pt_model *read_model(const pt_gguf *file, pt_error *error) {
    builder b = {.file = file, .architecture = find_architecture(file, error)};
    if (!b.architecture) return NULL;
    int64_t layers = (int64_t)setting(&b, "block_count", 0) - setting(&b, "nextn_predict_layers", 0);
    if (layers < 1 || layers > PT_MAX_LAYERS) {
        pt_error_set(error, PT_INVALID, "the GGUF file's block_count must be from 1 to %d", PT_MAX_LAYERS);
        return NULL;
    }
    b.model = pt_model_new((int)layers);
    pt_slots *slots = calloc((size_t)layers + 1, sizeof *slots);
    bool ok = ((b.model && slots) || pt_fail_memory(error)) && build(&b, slots, error);
    free(slots);
    if (ok) return b.model;
    pt_model_free(b.model);
    return NULL;
}

pt_model *pt_gguf_read(const char *bytes, size_t size, pt_error *error) {
    pt_gguf file;
    pt_model *model = pt_gguf_join(bytes, size, &file, error) ? read_model(&file, error) : NULL;
    pt_gguf_release(&file);
    return model;
}
