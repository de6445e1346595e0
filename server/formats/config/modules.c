/* The first spelling is the one that the family's makers publish. Others are transformers' own since version
 * 5, MLX's, and the fused modules of vLLM. */
#include "formats/config/modules.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "model/tensors.h"

/* clang-format off */
#define ATTENTION(q, k, v, out) [PT_ROLE_Q] = (q), [PT_ROLE_K] = (k), [PT_ROLE_V] = (v), [PT_ROLE_OUT] = (out)
#define APART(in, out)     ATTENTION(in ".q_proj", in ".k_proj", in ".v_proj", in "." out)
#define FUSED(in, qkv, out) ATTENTION(in "." qkv, in "." qkv, in "." qkv, in "." out)
#define MIXER(in)          [PT_ROLE_MIXER_IN] = (in ".in_proj"), [PT_ROLE_MIXER_X] = (in ".x_proj"), \
                           [PT_ROLE_MIXER_DT] = (in ".dt_proj"), [PT_ROLE_MIXER_OUT] = (in ".out_proj")

/* `spell` makes a role's paths of its module's long name, its short one, and that of the module that it may be
 * fused into. */
#define THREE(first, spell, in) \
    [first] = (spell(in, "gate_proj", "w1", "gate_up_proj")), \
    [(first) + 1] = (spell(in, "up_proj", "w3", "gate_up_proj")), \
    [(first) + 2] = (spell(in, "down_proj", "w2", "down_proj"))
#define LONG(in, long, short, fused)     in "." long
#define SHORT(in, long, short, fused)    in "." short "|" in "." long
#define SHARED(in, long, short, fused)   in ".shared_experts." long "|" in ".shared_expert." long
#define ONE_SHARED(in, long, short, fused) in ".shared_expert." long "|" in ".shared_experts." long
#define ROUTED(in, long, short, fused)   in ".experts.#." long "|" in ".experts.#." short "|" in ".experts." fused "|" \
                                         in ".experts." long "|" in ".switch_mlp." long
#define MLP(spell, in)     THREE(PT_ROLE_GATE, spell, in)
#define EXPERTS(spell, in) THREE(PT_ROLE_EXPERT_GATE, spell, in)
#define SHARED_MLP(spell, in) THREE(PT_ROLE_SHARED_GATE, spell, in)
#define MIXTURE(in, router) [PT_ROLE_ROUTER] = (in "." router), EXPERTS(ROUTED, in), SHARED_MLP(SHARED, in)
#define PLAIN_MLP(up, down) [PT_ROLE_UP] = (up), [PT_ROLE_DOWN] = (down)

const pt_naming pt_llama_names = {"model.layers|model.language_model.layers|language_model.model.layers", {
    [PT_ROLE_EMBEDDING] = "embed_tokens", [PT_ROLE_HEAD] = "lm_head", [PT_ROLE_LAYER_TABLE] = "embed_tokens_per_layer",
    ATTENTION("self_attn.q_proj|self_attn.qkv_proj", "self_attn.k_proj|self_attn.qkv_proj",
              "self_attn.v_proj|self_attn.qkv_proj", "self_attn.o_proj"),
    [PT_ROLE_ATTENTION_GATE] = "self_attn.g_proj",
    [PT_ROLE_Q_DOWN] = "self_attn.q_a_proj", [PT_ROLE_Q_UP] = "self_attn.q_b_proj",
    [PT_ROLE_KV_DOWN] = "self_attn.kv_a_proj_with_mqa",
    [PT_ROLE_K_UP] = "self_attn.kv_b_proj|self_attn.embed_q", [PT_ROLE_V_UP] = "self_attn.kv_b_proj|self_attn.unembed_out",
    [PT_ROLE_INDEX_Q] = "self_attn.indexer.wq_b", [PT_ROLE_INDEX_K] = "self_attn.indexer.wk",
    [PT_ROLE_INDEX_WEIGHTS] = "self_attn.indexer.weights_proj",
    [PT_ROLE_MIXER_IN] = "linear_attn.in_proj_qkv|linear_attn.in_proj_qkvz|linear_attn.in_proj",
    [PT_ROLE_MIXER_GATES] = "linear_attn.in_proj_z|linear_attn.in_proj_qkvz|linear_attn.in_proj",
    [PT_ROLE_MIXER_OUT] = "linear_attn.out_proj",
    MLP(LONG, "mlp"), MIXTURE("mlp", "gate"), [PT_ROLE_SHARED_ROUTER] = "mlp.shared_expert_gate",
    [PT_ROLE_LAYER_PROJ] = "per_layer_projection|per_layer_input_gate"}};

#define FUSED_MLP(in, long, short, fused) in "." fused
const pt_naming pt_glm_names = {.paths = {MLP(FUSED_MLP, "mlp")}};
const pt_naming pt_phi3_names = {.paths = {FUSED("self_attn", "qkv_proj", "o_proj"), MLP(FUSED_MLP, "mlp")}};
const pt_naming pt_muse_names = {.paths = {[PT_ROLE_ATTENTION_GATE] = "self_attn.gate_proj"}};
const pt_naming pt_qwen_names = {.paths = {SHARED_MLP(ONE_SHARED, "mlp")}};
const pt_naming pt_qwen3_next_names = {.paths = {
    [PT_ROLE_MIXER_IN] = "linear_attn.in_proj_qkvz|linear_attn.in_proj",
    [PT_ROLE_MIXER_GATES] = "linear_attn.in_proj_qkvz|linear_attn.in_proj"}};

#define BESIDE(in, long, short, fused) "experts.#." long "|experts." fused "|experts.switch_glu." long "|moe.experts.#." long
const pt_naming pt_gemma4_names = {.paths = {[PT_ROLE_ROUTER] = "router.proj", EXPERTS(BESIDE, "")}};

#define OR_CROSS(name) "self_attn." name "|cross_attn." name
const pt_naming pt_mllama_names = {.paths = {
    ATTENTION(OR_CROSS("q_proj"), OR_CROSS("k_proj"), OR_CROSS("v_proj"), OR_CROSS("o_proj"))}};

const pt_naming pt_gpt2_names = {"transformer.h", {
    [PT_ROLE_EMBEDDING] = "wte", FUSED("attn", "c_attn", "c_proj"), PLAIN_MLP("mlp.c_fc", "mlp.c_proj")}};
const pt_naming pt_gptj_names = {.paths = {APART("attn", "out_proj"), PLAIN_MLP("mlp.fc_in", "mlp.fc_out")}};
const pt_naming pt_neox_names = {"gpt_neox.layers", {
    [PT_ROLE_EMBEDDING] = "embed_in", [PT_ROLE_HEAD] = "embed_out", FUSED("attention", "query_key_value", "dense"),
    PLAIN_MLP("mlp.dense_h_to_4h", "mlp.dense_4h_to_h")}};
const pt_naming pt_opt_names = {"model.decoder.layers", {APART("self_attn", "out_proj"), PLAIN_MLP("fc1", "fc2")}};
const pt_naming pt_bloom_names = {"transformer.h", {
    [PT_ROLE_EMBEDDING] = "word_embeddings", FUSED("self_attention", "query_key_value", "dense"),
    PLAIN_MLP("mlp.dense_h_to_4h", "mlp.dense_4h_to_h")}};
const pt_naming pt_mpt_names = {"transformer.blocks", {
    FUSED("attn", "Wqkv", "out_proj"), PLAIN_MLP("ffn.up_proj", "ffn.down_proj")}};
const pt_naming pt_phi_names = {.paths = {APART("self_attn", "dense"), PLAIN_MLP("mlp.fc1", "mlp.fc2")}};
const pt_naming pt_starcoder2_names = {.paths = {PLAIN_MLP("mlp.c_fc", "mlp.c_proj")}};

#define SPARSE_ROUTED(in, long, short, fused) \
    in ".experts.#." short "|" in ".experts.#." long "|" in ".experts." fused "|" in ".switch_mlp." long \
    "|mlp.experts." fused "|mlp.experts.#." long "|mlp.switch_mlp." long
#define SPARSE_SHARED(in, long, short, fused) in ".shared_experts." long "|mlp.shared_experts." long
#define SPARSE_DENSE(in, long, short, fused) in "." long "|" in "." fused
#define SPARSE_MIXTURE MLP(SPARSE_DENSE, "mlp"), [PT_ROLE_ROUTER] = "block_sparse_moe.gate|mlp.gate", EXPERTS(SPARSE_ROUTED, "block_sparse_moe"), \
                       SHARED_MLP(SPARSE_SHARED, "block_sparse_moe")
const pt_naming pt_mixtral_names = {.paths = {SPARSE_MIXTURE}};
const pt_naming pt_minimax_m3_names = {.paths = {
    [PT_ROLE_INDEX_Q] = "self_attn.index_q_proj|self_attn.indexer.q_proj",
    [PT_ROLE_INDEX_K] = "self_attn.index_k_proj|self_attn.indexer.k_proj"}};
const pt_naming pt_gpt_oss_names = {.paths = {MIXTURE("mlp", "router")}};
const pt_naming pt_llama4_names = {.paths = {
    MLP(LONG, "feed_forward"), [PT_ROLE_ROUTER] = "feed_forward.router", EXPERTS(ROUTED, "feed_forward"),
    SHARED_MLP(ONE_SHARED, "feed_forward")}};

#define GRANITE(first, in) \
    [first] = (in ".input_linear"), [(first) + 1] = (in ".input_linear"), [(first) + 2] = (in ".output_linear")
const pt_naming pt_granite_moe_names = {.paths = {
    MIXER("mamba"), [PT_ROLE_ROUTER] = "block_sparse_moe.router", GRANITE(PT_ROLE_GATE, "shared_mlp"),
    GRANITE(PT_ROLE_EXPERT_GATE, "block_sparse_moe"), GRANITE(PT_ROLE_SHARED_GATE, "shared_mlp")}};

#define SHARED_AS(in, long, short, fused) in "." long "|mlp.shared_experts." long
const pt_naming pt_hunyuan_names = {.paths = {
    [PT_ROLE_ROUTER] = "mlp.router.gate|mlp.gate", SHARED_MLP(SHARED_AS, "mlp.shared_mlp")}};
const pt_naming pt_ling_names = {.paths = {
    [PT_ROLE_EMBEDDING] = "word_embeddings", FUSED("attention", "query_key_value", "dense")}};

#define STEP_ROUTED(in, long, short, fused) in "." long "|" in ".experts.#." long "|mlp.switch_mlp." long
const pt_naming pt_step3_names = {.paths = {
    [PT_ROLE_ROUTER] = "moe.gate|mlp.gate", EXPERTS(STEP_ROUTED, "moe"), SHARED_MLP(SHARED_AS, "share_expert")}};

/* Mistral's quantisers list the modules as vLLM calls them. */
#define MISTRAL(in, long, short, fused)        "feed_forward." short "|mlp." long
#define MISTRAL_ROUTED(in, long, short, fused) "experts.#." short "|feed_forward.experts.#." short "|mlp.experts.#." long
#define MISTRAL_SHARED(in, long, short, fused) "shared_experts." short "|mlp.shared_experts." long
const pt_naming pt_mistral_names = {"layers|model.layers", {
    [PT_ROLE_EMBEDDING] = "tok_embeddings|embed_tokens", [PT_ROLE_HEAD] = "output|lm_head",
    ATTENTION("attention.wq|self_attn.q_proj", "attention.wk|self_attn.k_proj", "attention.wv|self_attn.v_proj",
              "attention.wo|self_attn.o_proj"),
    [PT_ROLE_Q_DOWN] = "attention.wq_a|self_attn.q_a_proj", [PT_ROLE_Q_UP] = "attention.wq_b|self_attn.q_b_proj",
    [PT_ROLE_KV_DOWN] = "attention.wkv_a_with_mqa|self_attn.kv_a_proj_with_mqa",
    [PT_ROLE_K_UP] = "attention.wkv_b|self_attn.kv_b_proj", [PT_ROLE_V_UP] = "attention.wkv_b|self_attn.kv_b_proj",
    [PT_ROLE_ROUTER] = "gate|feed_forward.gate|mlp.gate",
    MLP(MISTRAL, ""), EXPERTS(MISTRAL_ROUTED, ""), SHARED_MLP(MISTRAL_SHARED, "")}};

#define V4_SHARED(in, long, short, fused) in ".shared_experts." short "|" in ".shared_experts." long "|mlp.shared_experts." long
const pt_naming pt_deepseek_v4_names = {"layers|model.layers", {
    [PT_ROLE_EMBEDDING] = "embed|embed_tokens", [PT_ROLE_HEAD] = "head|lm_head",
    [PT_ROLE_Q_DOWN] = "attn.wq_a|self_attn.q_a_proj", [PT_ROLE_Q_UP] = "attn.wq_b|self_attn.q_b_proj",
    [PT_ROLE_KV_DOWN] = "attn.wkv|self_attn.kv_proj", [PT_ROLE_OUT_DOWN] = "attn.wo_a|self_attn.o_a_proj",
    [PT_ROLE_OUT] = "attn.wo_b|self_attn.o_b_proj",
    [PT_ROLE_POOLING] = "attn.compressor.wkv|attn.compressor.wgate|attn.indexer.compressor.wkv|attn.indexer.compressor.wgate",
    [PT_ROLE_INDEX_Q] = "attn.indexer.wq_b|self_attn.compressor.indexer.q_b_proj",
    [PT_ROLE_INDEX_WEIGHTS] = "attn.indexer.weights_proj",
    [PT_ROLE_ROUTER] = "ffn.gate.weight", EXPERTS(SPARSE_ROUTED, "ffn"), SHARED_MLP(V4_SHARED, "ffn")}};

const pt_naming pt_mamba_names = {"backbone.layers|model.layers", {[PT_ROLE_EMBEDDING] = "embeddings", MIXER("mixer")}};
const pt_naming pt_jamba_names = {.paths = {MIXER("mamba"), MLP(LONG, "feed_forward"), MIXTURE("feed_forward", "router")}};
const pt_naming pt_nemotron_h_names = {.paths = {
    APART("mixer", "o_proj"), MLP(LONG, "mixer"), [PT_ROLE_ROUTER] = "mixer.gate", SHARED_MLP(SHARED, "mixer"),
    [PT_ROLE_EXPERT_UP] = "mixer.experts.#.up_proj|mixer.experts.up_proj|mixer.switch_mlp.fc1",
    [PT_ROLE_EXPERT_DOWN] = "mixer.experts.#.down_proj|mixer.experts.down_proj|mixer.switch_mlp.fc2",
    [PT_ROLE_LATENT_IN] = "mixer.fc1_latent_proj", [PT_ROLE_LATENT_OUT] = "mixer.fc2_latent_proj"}};
const pt_naming pt_lfm2_names = {.paths = {
    APART("self_attn", "out_proj"), MIXER("conv"), MLP(SHORT, "feed_forward"), [PT_ROLE_ROUTER] = "feed_forward.gate",
    EXPERTS(SPARSE_ROUTED, "feed_forward")}};
const pt_naming pt_kimi_linear_names = {.paths = {
    [PT_ROLE_MIXER_IN] = "self_attn.q_proj|self_attn.k_proj|self_attn.v_proj",
    [PT_ROLE_MIXER_GATES] = "self_attn.g_proj|self_attn.g_a_proj|self_attn.f_a_proj",
    [PT_ROLE_MIXER_DT] = "self_attn.f_b_proj|self_attn.g_b_proj", [PT_ROLE_MIXER_OUT] = "self_attn.o_proj",
    SPARSE_MIXTURE, [PT_ROLE_LATENT_IN] = "block_sparse_moe.routed_expert_down_proj",
    [PT_ROLE_LATENT_OUT] = "block_sparse_moe.routed_expert_up_proj"}};
/* clang-format on */

void pt_naming_adopt(pt_naming *names, const pt_naming *departures) {
    if (departures->layers) names->layers = departures->layers;
    for (int role = 0; role < PT_ROLE_COUNT; role++)
        if (departures->paths[role]) names->paths[role] = departures->paths[role];
}

bool pt_role_is_outside_layers(pt_role role) {
    return role == PT_ROLE_EMBEDDING || role == PT_ROLE_HEAD || role == PT_ROLE_LAYER_TABLE;
}

int pt_layer_named(const pt_naming *names, const char *name, const char **rest) {
    name += *name == '.';
    const char *dot = name;
    while ((dot = strchr(dot, '.')) && !isdigit((unsigned char)dot[1])) dot++;
    if (!dot) return -1;
    char *end;
    long layer = strtol(dot + 1, &end, 10);
    if ((*end && *end != '.') || layer > INT32_MAX) return -1;
    *rest = end + (*end == '.');
    size_t length = (size_t)(dot - name);
    for (pt_options stem = {names->layers}; pt_options_next(&stem);) {
        size_t whole = strlen(stem.text);
        if (whole < length || (whole > length && stem.text[whole - length - 1] != '.')) continue;
        if (memcmp(stem.text + whole - length, name, length) == 0) return (int)layer;
    }
    return -1;
}

/* `path` ends at a bar. Experts that are stored as one keep their scales in "down_proj_scales". */
static bool meets(const char *path, const char *rest, bool is_routed, int *expert) {
    *expert = -1;
    const char *start = rest;
    for (; *path && *path != '|' && *rest; path++) {
        if (*path == '#' && isdigit((unsigned char)*rest)) {
            char *end;
            *expert = (int)pt_min(strtol(rest, &end, 10), INT32_MAX);
            rest = end;
        } else if (*path != *rest++) {
            return false;
        }
    }
    if (*path && *path != '|') return rest == start || *path == '.' || rest[-1] == '.';
    return !*rest || *rest == '.' || (is_routed && *rest == '_');
}

bool pt_names_role(const pt_naming *names, pt_role role, const char *rest, int *expert) {
    for (const char *path = names->paths[role]; path; path = strchr(path, '|')) {
        path += *path == '|';
        if (meets(path, rest, pt_role_is_routed(role), expert)) return true;
    }
    return false;
}

static bool holds_any(const char *name, const char *words) {
    for (pt_options word = {words}; pt_options_next(&word);)
        if (strstr(name, word.text)) return true;
    return false;
}

bool pt_names_tower(const char *name) {
    return holds_any(name, "vision|visual|audio|speech|projector|patch_merge|image_|perception");
}

bool pt_names_draft(const char *name) {
    return holds_any(name, "mtp|nextn");
}
