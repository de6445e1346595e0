/* Each family gives the multiply-adds of one sequence's forward pass; training is six FLOPs for each. */
#include "train/nemo.h"

#include <math.h>
#include <string.h>

typedef struct family family;

typedef struct {
    const pt_nemo_config *config;
    const family *family;
    pt_warnings *warnings;
    const char *missing;
} reading;

struct family {
    double (*products)(reading *);
    double vocab;     /* that NeMo uses whatever the config says; 0: the config's */
    int mlp_matrices; /* of the plain decoders */
    bool routes;
    const char *caveat;
};

static double needed(reading *r, double value, const char *name) {
    if (isnan(value) && !r->missing) r->missing = name;
    return isnan(value) ? 1 : value;
}
#define NEED(field) needed(r, r->config->field, #field)

static double given_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

/* The terms, each for one token. */

static double projections(reading *r, double head_dim, double kv_heads) {
    return 2 * NEED(hs) * head_dim * (NEED(attention_heads) + kv_heads);
}

static double scores(double keys, double width) {
    return 2 * keys * width;
}

static double mlp(reading *r, int matrices, double width) {
    return matrices * NEED(hs) * width;
}

static double head(reading *r) {
    double fixed = r->family->vocab;
    if (fixed && given_or(r->config->vocab_size, 0) != fixed)
        pt_warn(r->warnings, "For this family NeMo ignores vocab_size and counts %.0f tokens.", fixed);
    return NEED(hs) * (fixed ? fixed : NEED(vocab_size));
}

static double half_causal_attention(reading *r, double head_dim) {
    return projections(r, head_dim, NEED(query_groups)) +
           scores(NEED(enc_seq_len) / 2, head_dim * NEED(attention_heads));
}

/* Four square projections and an MLP four times as wide. */
static double classic_layer(reading *r, double keys) {
    return 4 * NEED(hs) * NEED(hs) + mlp(r, 2, 4 * NEED(hs)) + scores(keys, NEED(hs));
}

static double over_layers(reading *r, double layer) {
    return NEED(enc_seq_len) * (NEED(layers) * layer + head(r));
}

/* The families. */

static double gpt3(reading *r) {
    return over_layers(r, classic_layer(r, NEED(enc_seq_len) / 2));
}

static double bert(reading *r) {
    return over_layers(r, classic_layer(r, NEED(enc_seq_len)));
}

static double decoder(reading *r) {
    double width = NEED(ffn_hs) * (r->family->routes ? NEED(moe_router_topk) : 1);
    return over_layers(r, half_causal_attention(r, NEED(hs) / NEED(attention_heads)) +
                              mlp(r, r->family->mlp_matrices, width));
}

static double qwen3(reading *r) {
    double width = isnan(r->config->moe_ffn_hidden_size) ? NEED(ffn_hs)
                                                         : NEED(moe_ffn_hidden_size) * NEED(moe_router_topk);
    return over_layers(r, half_causal_attention(r, NEED(kv_channels)) + mlp(r, 3, width));
}

static double transformer(reading *r) {
    double heads = NEED(attention_heads), head_dim = floor(NEED(hs) / heads),
           top_k = given_or(r->config->moe_router_topk, 0);
    double sparse_share = top_k > 0 ? floor(NEED(layers) / 2) / NEED(layers) : 0;
    double keys = NEED(enc_seq_len) / (r->config->causal_self_attn ? 2 : 1);
    return over_layers(r, projections(r, head_dim, given_or(r->config->query_groups, heads)) +
                              scores(keys, head_dim * heads) +
                              mlp(r, 2, NEED(ffn_hs) * (1 + sparse_share * (top_k - 1))));
}

static double gpt_oss(reading *r) {
    double length = NEED(enc_seq_len), heads = NEED(attention_heads),
           window = given_or(r->config->window_size, 128);
    double head_dim = given_or(r->config->kv_channels, 0) > 0 ? NEED(kv_channels) : floor(NEED(hs) / heads);
    double full_share = ceil(NEED(layers) / NEED(window_attn_skip_freq)) / NEED(layers);
    double keys =
        full_share * (length + 1) / 2 + (1 - full_share) * window * (1 - (window - 1) / (2 * length));
    if (length < window - 1)
        pt_warn(r->warnings, "NeMo's window formula is wrong for a sequence shorter than the window.");
    return over_layers(r, projections(r, head_dim, NEED(query_groups)) + scores(keys, head_dim * heads) +
                              mlp(r, 3, NEED(moe_ffn_hidden_size) * NEED(moe_router_topk)));
}

static double deepseekv3(reading *r) {
    double hidden = NEED(hs), heads = NEED(attention_heads), extra = given_or(r->config->mtp_num_layers, 0);
    double rope = NEED(qk_pos_emb_head_dim), plain = NEED(qk_head_dim), value = NEED(v_head_dim);
    double attention = NEED(q_lora_rank) * (hidden + heads * (plain + rope)) + hidden * rope +
                       NEED(kv_lora_rank) * (hidden + heads * (plain + value)) + heads * value * hidden +
                       scores(NEED(enc_seq_len) / 2, heads * (plain + rope + value) / 2);
    double experts = mlp(
        r, 3, NEED(moe_shared_expert_intermediate_size) + NEED(moe_ffn_hidden_size) * NEED(moe_router_topk));
    double feed_forward = needed(r, r->config->dense_layers, "moe_layer_freq") * mlp(r, 3, NEED(ffn_hs)) +
                          r->config->moe_layers * experts;
    double mtp_layer = attention + experts + head(r) + 2 * hidden * hidden;
    return over_layers(r, attention) + NEED(enc_seq_len) * (feed_forward + extra * mtp_layer);
}

static double nemotronh(reading *r) {
    const char *pattern = r->config->hybrid_override_pattern;
    needed(r, r->config->is_hybrid_model ? 1 : NAN, "is_hybrid_model, set to true,");
    needed(r, pattern ? 1 : NAN, "hybrid_override_pattern");
    double hidden = NEED(hs), state = NEED(mamba_state_dim), head_dim = NEED(mamba_head_dim);
    double heads =
        given_or(r->config->mamba_num_heads, 0) > 0 ? NEED(mamba_num_heads) : floor(2 * hidden / head_dim);
    double mamba = hidden * (3 * heads * head_dim + 2 * NEED(mamba_num_groups) * state + heads) +
                   heads * head_dim * state;
    double attention = half_causal_attention(r, hidden / NEED(attention_heads)),
           dense = mlp(r, 3, NEED(ffn_hs)), sum = head(r);
    for (const char *kind = pattern ? pattern : ""; *kind; kind++) {
        sum += *kind == 'M' ? mamba : *kind == '*' ? attention : *kind == '-' ? dense : 0;
        if (*kind == 'E') pt_warn(r->warnings, "NeMo counts nothing for expert layers in this family.");
    }
    return NEED(enc_seq_len) * sum;
}

static double clip_vit_l(reading *r) {
    double pixels = NEED(img_h) * NEED(img_w), length = r->config->img_seq_len;
    if (isnan(length)) length = pixels / (NEED(patch_dim) * NEED(patch_dim)) + NEED(class_token_len);
    return (length * NEED(layers) * classic_layer(r, length) + NEED(hs) * NEED(in_channels) * pixels) /
           3; /* no backward pass */
}

static double neva_projection(reading *r) {
    const char *type = r->config->projector_type ? r->config->projector_type : "";
    if (strstr(type, "mlp")) return NEED(img_seq_len) * NEED(ffn_hs) * (NEED(inp_s) + NEED(hs));
    needed(r, strcmp(type, "affine") == 0 ? 1 : NAN, "projector_type, as mlp, mcore_mlp or affine,");
    return NEED(img_seq_len) * NEED(inp_s) * NEED(hs);
}

static double flux(reading *r) {
    double hidden = NEED(hs), image = NEED(inp_s), channels = NEED(model_channels), length = image + channels;
    double joint = 10 * hidden + length * (14 * hidden + 4), single = length * (12 * hidden + 2 * length + 5);
    double ends = image * (NEED(in_channels) * (1 + 1 / NEED(gbs)) + channels) + NEED(vec_in_dim) +
                  2 * channels + 3 * hidden;
    return hidden * (NEED(layers) * joint +
                     needed(r, r->config->single_layers, "layers, as [joint, single],") * single + ends);
}

#define NO_ROUTERS "NeMo leaves routers out."

/* clang-format off */
#define FAMILIES(ROW) \
    ROW("gpt3", gpt3, .vocab = 51200) \
    ROW("llama2", decoder, .vocab = 32000, .mlp_matrices = 3) \
    ROW("llama3", decoder, .vocab = 128256, .mlp_matrices = 3) \
    ROW("nemotron", decoder, .vocab = 256000, .mlp_matrices = 2) \
    ROW("mixtral", decoder, .vocab = 32000, .mlp_matrices = 3, .routes = true, .caveat = NO_ROUTERS) \
    ROW("qwen3", qwen3, .caveat = "NeMo leaves out the routers of models that have them.") \
    ROW("bert", bert, .vocab = 29000) \
    ROW("transformer", transformer, .caveat = "NeMo never gates this family's MLP, and with experts makes half the layers sparse.") \
    ROW("clip_vit_l", clip_vit_l, .caveat = "NeMo counts the forward pass only, as for a frozen tower.") \
    ROW("neva_projection", neva_projection, .caveat = NULL) \
    ROW("flux", flux, .caveat = "NeMo has no term for the square of the length in the joint layers.") \
    ROW("deepseekv3", deepseekv3, .caveat = NO_ROUTERS) \
    ROW("nemotronh", nemotronh, .caveat = "NeMo gates the MLP, which the real model does not.") \
    ROW("gpt_oss", gpt_oss, .caveat = NO_ROUTERS)
#define NAME(name, ...) name,
#define RULES(name, ...) {.products = __VA_ARGS__},
/* clang-format on */

const char *const pt_nemo_families[] = {FAMILIES(NAME) NULL};
static const family families[] = {FAMILIES(RULES)};

bool pt_nemo_flops(int index, const pt_nemo_config *config, double *flops, pt_warnings *warnings,
                   pt_error *error) {
    reading state = {config, &families[index], warnings, NULL}, *r = &state;
    *flops = rint(6 * NEED(gbs) * r->family->products(r));
    if (r->family->caveat) pt_warn(warnings, "%s", r->family->caveat);
    if (r->missing)
        return pt_fail(error, PT_INVALID, "config.%s is required for the %s family", r->missing,
                       pt_nemo_families[index]);
    if (*flops < 0)
        return pt_fail(error, PT_INVALID, "NeMo's formula for the %s family falls below zero at these sizes",
                       pt_nemo_families[index]);
    return isfinite(*flops) ||
           pt_fail(error, PT_INVALID, "a size in config is 0 where the %s family divides by it",
                   pt_nemo_families[index]);
}
