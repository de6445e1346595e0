/* The rules are those of llama_tensor_get_type in llama.cpp's llama-quant.cpp. */
#include "model/mixes.h"

#include "model/quantise.h"

/* Where a block stands, as those rules see it. */
typedef struct {
    const pt_mix *mix;
    const pt_model *model;
    const pt_block *block;
    int layer, v_index, v_count, down_index;
    int group; /* query heads for each KV head */
    int experts;
} place;

static pt_type or_main(const place *at, pt_type type) {
    return type ? type : at->mix->main;
}

/* Its attention is so small a share that it gets more bits. */
static bool is_mixtral(const place *at) {
    return at->experts == 8;
}

static bool applies(pt_layer_rule rule, int i, int n) {
    switch (rule) {
    case PT_EVERY_LAYER: return true;
    case PT_FIRST_TWO: return i < 2;
    case PT_FIRST_FOUR: return i < 4;
    case PT_FIRST_EIGHTH: return i < n / 8;
    case PT_FIRST_SIXTEENTH: return i < n / 16;
    case PT_MIDDLE_LAYERS: return i >= n / 8 && i < 7 * n / 8;
    case PT_SENSITIVE_LAYERS: return i < n / 8 || i >= 7 * n / 8 || (i - n / 8) % 3 == 2;
    default: return false;
    }
}

static pt_type type_in(const place *at, pt_layer_types types, int i, int n) {
    return or_main(at, applies(types.where, i, n) ? types.there : types.otherwise);
}

static pt_type v_type(const place *at) {
    const pt_mix *mix = at->mix;
    pt_type type = type_in(at, mix->v, at->v_index, at->v_count);
    if (mix->is_tiny) return at->group >= 4 || at->experts >= 4 ? PT_Q4_K : type;
    if (mix->grouped_v && at->group >= 4) type = mix->grouped_v;
    bool is_70b = at->model->layer_count == 80 && at->group > 1 && !at->experts;
    if (is_70b && (type == PT_Q3_K || type == PT_Q4_K)) type = PT_Q5_K;
    return is_mixtral(at) ? PT_Q8_0 : type;
}

/* The tiny mixes count matrices, of which a layer with a shared expert has two. */
static pt_type down_type(place *at) {
    const pt_mix *mix = at->mix;
    int i = mix->is_tiny ? at->down_index++ : at->layer, n = at->model->layer_count;
    return is_mixtral(at) && applies(mix->mixtral_down, i, n) ? mix->down.there
                                                              : type_in(at, mix->down, i, n);
}

static pt_type head_type(const place *at, double columns) {
    bool is_whole = (int64_t)columns % pt_type_group(at->mix->main) == 0;
    return at->mix->main == PT_Q8_0 || !is_whole ? PT_Q8_0 : at->mix->head ? at->mix->head : PT_Q6_K;
}

/* A DeltaNet with a decay for each channel keeps its Q, K and V apart. */
static bool holds_v(const pt_block *block, pt_role role) {
    if (block->kind == PT_BLOCK_DELTANET) return role == PT_ROLE_MIXER_IN && !block->dt_rank;
    return role == PT_ROLE_V || (block->fused_qkv && (role == PT_ROLE_Q || role == PT_ROLE_K));
}

static pt_type type_of(place *at, const pt_tensor *tensor) {
    const pt_mix *mix = at->mix;
    if (mix->experts && pt_role_is_routed(tensor->role)) return mix->experts;
    if (holds_v(at->block, tensor->role)) return v_type(at);
    switch (tensor->role) {
    case PT_ROLE_HEAD: return head_type(at, tensor->columns);
    case PT_ROLE_LAYER_TABLE:
    case PT_ROLE_EMBEDDING:
        return at->model->tied ? head_type(at, tensor->columns) : or_main(at, mix->embedding);
    case PT_ROLE_Q: return or_main(at, mix->q_and_k);
    case PT_ROLE_K: return !is_mixtral(at) ? or_main(at, mix->q_and_k) : mix->is_tiny ? PT_Q4_K : PT_Q8_0;
    case PT_ROLE_OUT:
        return !is_mixtral(at) ? or_main(at, mix->out) : mix->keeps_mixtral_out ? mix->main : PT_Q5_K;
    case PT_ROLE_GATE:
    case PT_ROLE_UP:
    case PT_ROLE_EXPERT_GATE:
    case PT_ROLE_EXPERT_UP:
    case PT_ROLE_SHARED_GATE:
    case PT_ROLE_SHARED_UP: return type_in(at, mix->gate_and_up, at->layer, at->model->layer_count);
    case PT_ROLE_DOWN:
    case PT_ROLE_EXPERT_DOWN:
    case PT_ROLE_SHARED_DOWN: return down_type(at);
    case PT_ROLE_INDEX_Q:
    case PT_ROLE_INDEX_K: return at->block->kind == PT_BLOCK_ATTENTION ? PT_F32 : mix->main;
    case PT_ROLE_POOLING: return mix->main;
    case PT_ROLE_STREAM_MIX: return PT_F16;
    default: return pt_role_is_quantised(tensor->role) ? mix->main : PT_F32;
    }
}

/* A row must be whole blocks, so rows such as gpt-oss's 2880 fall back to blocks of 32. */
static pt_type fitted(pt_type type, double columns) {
    int64_t row = (int64_t)columns;
    if (!pt_type_group(type) || row % pt_type_group(type) == 0) return type;
    if (row % 32) return PT_F16;
    return type == PT_Q4_K ? PT_Q5_0 : type == PT_Q5_K ? PT_Q5_1 : type == PT_Q6_K ? PT_Q8_0 : PT_IQ4_NL;
}

static bool has_v(const pt_block *block) {
    return block->kind == PT_BLOCK_DELTANET || (block->kind == PT_BLOCK_ATTENTION && !block->k_is_v);
}

void pt_model_mix(pt_model *model, const pt_mix *mix) {
    place here = {.mix = mix, .model = model};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        here.v_count += has_v(at.block);
        if (at.block->kind == PT_BLOCK_ATTENTION && !here.group)
            here.group = at.block->heads / at.block->kv_heads;
        if (at.block->experts) here.experts = at.block->experts;
    }
    pt_model_store_as(model, pt_format_of(PT_F32), pt_format_of(PT_F32), pt_role_is_quantised);
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        here.block = at.block;
        here.layer = at.layer;
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            /* K's up-projection is stored transposed, ready to be absorbed into the query. */
            double row = tensor->role == PT_ROLE_K_UP ? tensor->rows / at.block->heads : tensor->columns;
            at.block->formats[tensor->role] = pt_format_of(fitted(type_of(&here, tensor), row));
        }
        here.v_index += has_v(at.block);
    }
}
