#include "model/quantise.h"

#include <assert.h>
#include <string.h>

#include "model/mixes.h"

typedef struct {
    bool is_mix;
    pt_mix mix; /* of a scheme that is none, only the main type counts */
} scheme;

/* Of llama.cpp's mixes, those that need an importance matrix are as made with one, and the others without. */
/* clang-format off */
#define SENSITIVE_Q6  .v = {PT_SENSITIVE_LAYERS, PT_Q6_K, 0}, .down = {PT_SENSITIVE_LAYERS, PT_Q6_K, 0}
#define EVERY(type)   {PT_EVERY_LAYER, type, 0}
#define EIGHTH(type)  {PT_FIRST_EIGHTH, type, 0}
#define WIDE          .keeps_mixtral_out = true
#define TINY(wider)   .is_tiny = true, .v = EVERY(wider), .down = EIGHTH(wider), .embedding = (wider), .head = PT_Q5_K
#define SCHEMES(PLAIN, MIX) \
    PLAIN("auto", PT_BF16) PLAIN("f32", PT_F32) PLAIN("f16", PT_F16) PLAIN("bf16", PT_BF16) \
    PLAIN("fp8", PT_FP8) PLAIN("int8", PT_INT8) PLAIN("int4", PT_UINT) \
    PLAIN("nf4", PT_NF4) PLAIN("mxfp4", PT_MXFP4) PLAIN("nvfp4", PT_NVFP4) \
    MIX("q8_0", PT_Q8_0, WIDE) \
    MIX("mxfp4_moe", PT_Q8_0, WIDE, .experts = PT_MXFP4) \
    MIX("q6_k", PT_Q6_K, WIDE) \
    MIX("q5_k_m", PT_Q5_K, WIDE, SENSITIVE_Q6) \
    MIX("q5_k_s", PT_Q5_K, WIDE) MIX("q5_1", PT_Q5_1, WIDE) MIX("q5_0", PT_Q5_0, WIDE) \
    MIX("q4_k_m", PT_Q4_K, SENSITIVE_Q6) \
    MIX("q4_k_s", PT_Q4_K, .v = {PT_FIRST_FOUR, PT_Q5_K, 0}, .down = EIGHTH(PT_Q5_K)) \
    MIX("q4_1", PT_Q4_1, WIDE) MIX("q4_0", PT_Q4_0, WIDE) \
    MIX("iq4_nl", PT_IQ4_NL, .down = EIGHTH(PT_Q5_K), .grouped_v = PT_Q5_K) \
    MIX("iq4_xs", PT_IQ4_XS, .down = EIGHTH(PT_Q5_K), .grouped_v = PT_Q5_K) \
    MIX("q3_k_l", PT_Q3_K, WIDE, .v = EVERY(PT_Q5_K), .down = EVERY(PT_Q5_K), .out = PT_Q5_K) \
    MIX("q3_k_m", PT_Q3_K, .v = {PT_FIRST_TWO, PT_Q5_K, PT_Q4_K}, .down = {PT_FIRST_SIXTEENTH, PT_Q5_K, PT_Q4_K}, \
        .out = PT_Q4_K) \
    MIX("iq3_m", PT_IQ3_S, .v = EVERY(PT_Q4_K), .down = EIGHTH(PT_Q4_K), .mixtral_down = PT_SENSITIVE_LAYERS, \
        .out = PT_Q4_K) \
    MIX("iq3_s", PT_IQ3_S, .grouped_v = PT_Q4_K) \
    MIX("q3_k_s", PT_Q3_K, .out = PT_Q3_K) \
    MIX("iq3_xs", PT_IQ3_S, .grouped_v = PT_Q4_K, .q_and_k = PT_IQ3_XXS, \
        .gate_and_up = {PT_MIDDLE_LAYERS, PT_IQ3_XXS, 0}) \
    MIX("iq3_xxs", PT_IQ3_XXS, .grouped_v = PT_Q4_K, .q_and_k = PT_IQ2_S, .out = PT_IQ3_S, \
        .embedding = PT_IQ3_S, .head = PT_Q5_K) \
    MIX("q2_k", PT_Q2_K, .v = EVERY(PT_Q3_K), .down = EVERY(PT_Q3_K), .grouped_v = PT_Q4_K, .out = PT_Q3_K) \
    MIX("q2_k_s", PT_Q2_K, WIDE, .down = EIGHTH(PT_Q4_K), .grouped_v = PT_Q4_K) \
    MIX("iq2_m", PT_IQ2_S, TINY(PT_IQ3_S), .out = PT_IQ3_S) \
    MIX("iq2_s", PT_IQ2_XS, TINY(PT_IQ3_S), .out = PT_IQ3_S) \
    MIX("iq2_xs", PT_IQ2_XS, TINY(PT_Q2_K)) \
    MIX("iq2_xxs", PT_IQ2_XXS, TINY(PT_Q2_K)) \
    MIX("iq1_m", PT_IQ1_M, TINY(PT_Q2_K), .out = PT_IQ2_XXS) \
    MIX("iq1_s", PT_IQ1_S, TINY(PT_Q2_K), .out = PT_IQ2_XXS)
#define NAME(name, ...) name,
#define PLAIN_RULES(name, type) {.mix = {.main = (type)}},
#define MIX_RULES(name, type, ...) {true, {.main = (type), __VA_ARGS__}},
/* clang-format on */

const char *const pt_scheme_names[] = {SCHEMES(NAME, NAME) NULL};
static const scheme schemes[] = {SCHEMES(PLAIN_RULES, MIX_RULES)};
_Static_assert(PT_COUNT(schemes) <= PT_MAX_SCHEMES, "raise the limit");

bool pt_role_is_quantised(pt_role role) {
    switch (role) {
    case PT_ROLE_HEAD:
    case PT_ROLE_EMBEDDING_PROJ:
    case PT_ROLE_ROUTER:
    case PT_ROLE_SHARED_ROUTER:
    case PT_ROLE_POOLING:
    case PT_ROLE_STREAM_MIX:
    case PT_ROLE_INDEX_WEIGHTS: return false;
    default: return pt_roles[role].use == PT_USE_PRODUCT;
    }
}

void pt_model_store_as(pt_model *model, pt_format format, pt_format wide, bool (*is_chosen)(pt_role)) {
    pt_format formats[PT_ROLE_COUNT];
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++) formats[role] = is_chosen(role) ? format : wide;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) memcpy(at.block->formats, formats, sizeof formats);
}

/* Then the checkpoint knows best how its weights are grouped, and which stay wide. */
static bool is_stored_as(const pt_model *model, pt_format format) {
    pt_format own = pt_model_total(model).main_format;
    own.group = 0;
    return !model->loader && pt_format_is_quantised(format) && pt_format_equal(own, format);
}

void pt_model_quantise(pt_model *model, int index) {
    assert(index >= 0 && index < (int)PT_COUNT(schemes));
    const scheme *chosen = &schemes[index];
    pt_format format = pt_format_of(chosen->mix.main);
    if (index == 0 || (!chosen->is_mix && is_stored_as(model, format))) return;
    model->extra_bytes = 0;
    model->loader = PT_LOADER_ANY;
    model->unread[0] = '\0';
    if (chosen->is_mix)
        pt_model_mix(model, &chosen->mix);
    else
        pt_model_store_as(model, format, pt_format_is_quantised(format) ? pt_format_of(PT_BF16) : format,
                          pt_role_is_quantised);
}

bool pt_model_check_scheme(const pt_model *model, int index, pt_error *error) {
    return index || !*model->unread ||
           pt_fail_in(error, "weights", PT_UNSUPPORTED,
                      "the checkpoint's size is unknown, since its quantisation is not understood (%s). Set "
                      "`weights` to the nearest format, such as int4, or give the model with its safetensors",
                      model->unread);
}

bool pt_model_has_mxfp4_experts(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (at.block->experts && at.block->formats[PT_ROLE_EXPERT_UP].type == PT_MXFP4) return true;
    return false;
}

pt_packing pt_model_packing(const pt_model *model) {
    if (model->loader) return PT_PACKING_OTHER;
    pt_format main_format = pt_model_total(model).main_format;
    if (main_format.type == PT_F32) return PT_PACKING_PLAIN;
    if (!pt_type_is_ggml(main_format.type)) return PT_PACKING_TORCH;
    if (model->embedding.formats[PT_ROLE_NORM].type == PT_F32) return PT_PACKING_GGUF; /* as in every GGUF */
    bool is_plain = !pt_format_is_quantised(main_format) || pt_model_has_mxfp4_experts(model);
    return is_plain ? PT_PACKING_PLAIN : PT_PACKING_TORCH;
}
