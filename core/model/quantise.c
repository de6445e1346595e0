/* The mixes follow llama_tensor_get_type in llama.cpp's llama-quant.cpp (build 9222), without an importance
 * matrix. */
#include "model/quantise.h"

#include <assert.h>
#include <string.h>

/* Which layers of a mix get the wider type. */
typedef enum {
    NO_LAYER,
    EVERY_LAYER,
    FIRST_TWO,
    FIRST_FOUR,
    FIRST_EIGHTH,
    FIRST_SIXTEENTH,
    SENSITIVE
} layer_rule;

typedef struct {
    layer_rule where;
    pt_type wider, otherwise; /* 0: the scheme's own type */
} upgrade;

typedef struct {
    pt_type type;
    bool ggml;
    upgrade v, down;
    pt_type grouped_v; /* V when four or more heads share it */
    pt_type out, experts;
} scheme;

/* clang-format off */
#define SCHEMES(ROW) \
    ROW("auto", PT_BF16, false) \
    ROW("f32", PT_F32, false) ROW("f16", PT_F16, false) ROW("bf16", PT_BF16, false) \
    ROW("fp8", PT_FP8, false) ROW("int8", PT_INT8, false) ROW("int4", PT_UINT4, false) \
    ROW("nf4", PT_NF4, false) ROW("mxfp4", PT_MXFP4, false) ROW("nvfp4", PT_NVFP4, false) \
    ROW("q8_0", PT_Q8_0, true) \
    ROW("mxfp4_moe", PT_Q8_0, true, .experts = PT_MXFP4) \
    ROW("q6_k", PT_Q6_K, true) \
    ROW("q5_k_m", PT_Q5_K, true, {SENSITIVE, PT_Q6_K, 0}, {SENSITIVE, PT_Q6_K, 0}) \
    ROW("q5_k_s", PT_Q5_K, true) ROW("q5_1", PT_Q5_1, true) ROW("q5_0", PT_Q5_0, true) \
    ROW("q4_k_m", PT_Q4_K, true, {SENSITIVE, PT_Q6_K, 0}, {SENSITIVE, PT_Q6_K, 0}) \
    ROW("q4_k_s", PT_Q4_K, true, {FIRST_FOUR, PT_Q5_K, 0}, {FIRST_EIGHTH, PT_Q5_K, 0}) \
    ROW("q4_1", PT_Q4_1, true) ROW("q4_0", PT_Q4_0, true) \
    ROW("iq4_nl", PT_IQ4_NL, true, .down = {FIRST_EIGHTH, PT_Q5_K, 0}, .grouped_v = PT_Q5_K) \
    ROW("iq4_xs", PT_IQ4_XS, true, .down = {FIRST_EIGHTH, PT_Q5_K, 0}, .grouped_v = PT_Q5_K) \
    ROW("q3_k_l", PT_Q3_K, true, {EVERY_LAYER, PT_Q5_K, 0}, {EVERY_LAYER, PT_Q5_K, 0}, \
        .out = PT_Q5_K) \
    ROW("q3_k_m", PT_Q3_K, true, {FIRST_TWO, PT_Q5_K, PT_Q4_K}, {FIRST_SIXTEENTH, PT_Q5_K, PT_Q4_K}, \
        .out = PT_Q4_K) \
    ROW("q3_k_s", PT_Q3_K, true) \
    ROW("q2_k", PT_Q2_K, true, {EVERY_LAYER, PT_Q3_K, 0}, {EVERY_LAYER, PT_Q3_K, 0}, \
        .grouped_v = PT_Q4_K, .out = PT_Q3_K)
#define NAME(name, ...) name,
#define RULES(name, main_type, ...) {.type = main_type, .ggml = __VA_ARGS__},
/* clang-format on */

const char *const pt_scheme_names[] = {SCHEMES(NAME) NULL};
static const scheme schemes[] = {SCHEMES(RULES)};
_Static_assert(PT_COUNT(schemes) <= PT_MAX_SCHEMES, "raise the limit");

bool pt_role_is_quantised(pt_role role) {
    switch (role) {
    case PT_ROLE_HEAD:
    case PT_ROLE_EMBEDDING_PROJ:
    case PT_ROLE_ROUTER:
    case PT_ROLE_SHARED_ROUTER:
    case PT_ROLE_INDEX_WEIGHTS: return false;
    default: return pt_roles[role].use == PT_USE_PRODUCT;
    }
}

static pt_type upgraded(const scheme *mix, upgrade rule, int i, int n) {
    bool applies[] = {
        [EVERY_LAYER] = true,           [FIRST_TWO] = i < 2,
        [FIRST_FOUR] = i < 4,           [FIRST_EIGHTH] = i < n / 8,
        [FIRST_SIXTEENTH] = i < n / 16, [SENSITIVE] = i < n / 8 || i >= 7 * n / 8 || (i - n / 8) % 3 == 2,
    };
    pt_type type = applies[rule.where] ? rule.wider : rule.otherwise;
    return type ? type : mix->type;
}

/* Where a block stands, as llama.cpp's rules see it. */
typedef struct {
    const pt_model *model;
    const pt_block *block;
    int layer, v_index, v_count;
    int group;          /* query heads for each KV head */
    bool eight_experts; /* Mixtral: attention is so small a share that it gets more bits */
} place;

static pt_type v_type(const scheme *mix, const place *at) {

    pt_type type = upgraded(mix, mix->v, at->v_index, at->v_count);
    if (mix->grouped_v && at->group >= 4) type = mix->grouped_v;
    bool is_70b = at->model->layer_count == 80 && at->group > 1;
    if (is_70b && (type == PT_Q3_K || type == PT_Q4_K)) type = PT_Q5_K;
    return at->eight_experts ? PT_Q8_0 : type;
}

static pt_type out_type(const scheme *mix, const place *at) {
    if (!at->eight_experts) return mix->out ? mix->out : mix->type;
    bool narrow = (mix->type >= PT_Q2_K && mix->type <= PT_Q4_K) || mix->type >= PT_IQ4_NL;
    return narrow && mix->out != PT_Q5_K ? PT_Q5_K : mix->type;
}

static pt_type ggml_type(const scheme *mix, const place *at, pt_role role) {
    if (mix->experts && pt_role_is_routed(role)) return mix->experts;
    bool holds_v =
        at->block->kind == PT_BLOCK_DELTANET
            ? role == PT_ROLE_MIXER_IN
            : role == PT_ROLE_V || (at->block->fused_qkv && (role == PT_ROLE_Q || role == PT_ROLE_K));
    if (holds_v) return v_type(mix, at);
    pt_type head = mix->type == PT_Q8_0 ? PT_Q8_0 : PT_Q6_K;
    switch (role) {
    case PT_ROLE_HEAD: return head;
    case PT_ROLE_EMBEDDING: return at->model->tied ? head : mix->type;
    case PT_ROLE_LAYER_TABLE: return mix->type;
    case PT_ROLE_K: return at->eight_experts ? PT_Q8_0 : mix->type;

    case PT_ROLE_OUT: return out_type(mix, at);
    case PT_ROLE_DOWN:
    case PT_ROLE_EXPERT_DOWN:
    case PT_ROLE_SHARED_DOWN: return upgraded(mix, mix->down, at->layer, at->model->layer_count);
    default: return pt_role_is_quantised(role) ? mix->type : PT_F32;
    }
}

/* A row must be whole blocks, so rows such as gpt-oss's 2880 fall back to blocks of 32. */
static pt_type fitted(pt_type type, double columns) {
    int64_t row = (int64_t)columns;
    if (type == PT_F32 || row % pt_type_group(type) == 0) return type;
    if (row % 32) return PT_F16;
    return type == PT_Q4_K ? PT_Q5_0 : type == PT_Q5_K ? PT_Q5_1 : type == PT_Q6_K ? PT_Q8_0 : PT_IQ4_NL;
}

static bool has_v(const pt_block *block) {
    return block->kind == PT_BLOCK_DELTANET || (block->kind == PT_BLOCK_ATTENTION && !block->k_is_v);
}

static void apply_ggml(pt_model *model, const scheme *mix) {
    place here = {.model = model};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        here.v_count += has_v(at.block);
        if (at.block->kind == PT_BLOCK_ATTENTION && !here.group)
            here.group = at.block->heads / at.block->kv_heads;
        here.eight_experts |= at.block->experts == 8;
    }
    pt_format f32 = {PT_F32, 0};
    pt_model_store_as(model, f32, f32, pt_role_is_quantised);
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        here.block = at.block;
        here.layer = at.layer;
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            /* K's up-projection is stored transposed, ready to be absorbed into the query. */
            double row = tensor->role == PT_ROLE_K_UP ? tensor->rows / at.block->heads : tensor->columns;
            at.block->formats[tensor->role].type = fitted(ggml_type(mix, &here, tensor->role), row);
        }
        here.v_index += has_v(at.block);
    }
}

void pt_model_store_as(pt_model *model, pt_format format, pt_format wide, bool (*is_chosen)(pt_role)) {
    pt_format formats[PT_ROLE_COUNT];
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++) formats[role] = is_chosen(role) ? format : wide;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) memcpy(at.block->formats, formats, sizeof formats);
}

void pt_model_quantise(pt_model *model, int index) {
    assert(index >= 0 && index < (int)PT_COUNT(schemes));
    const scheme *chosen = &schemes[index];
    pt_format format = {chosen->type, 0};
    if (index == 0) return;
    model->extra_bytes = 0;
    if (chosen->ggml) {
        apply_ggml(model, chosen);
    } else if (!pt_format_is_quantised(format)) {
        pt_model_store_as(model, format, format, pt_role_is_quantised);
    } else if (pt_model_total(model).main_format.type != format.type) { /* else the checkpoint knows best */
        pt_model_store_as(model, format, (pt_format){PT_BF16, 0}, pt_role_is_quantised);
    }
}

bool pt_model_has_mxfp4_experts(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (at.block->experts && at.block->formats[PT_ROLE_EXPERT_UP].type == PT_MXFP4) return true;
    return false;
}

pt_packing pt_model_packing(const pt_model *model) {
    pt_format main_format = pt_model_total(model).main_format;
    if (main_format.type == PT_F32) return PT_PACKING_PLAIN;
    if (!pt_type_is_ggml(main_format.type)) return PT_PACKING_TORCH;
    if (model->embedding.formats[PT_ROLE_NORM].type == PT_F32) return PT_PACKING_GGUF; /* as in every GGUF */
    bool is_plain = !pt_format_is_quantised(main_format) || pt_model_has_mxfp4_experts(model);
    return is_plain ? PT_PACKING_PLAIN : PT_PACKING_TORCH;
}
