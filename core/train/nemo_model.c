#include "train/nemo_model.h"

#include <math.h>

#include "base/names.h"

/* The first block of each kind, and how many there are. */
typedef struct {
    pt_block first[PT_BLOCK_HEAD + 1];
    int count[PT_BLOCK_HEAD + 1];
    unsigned kinds; /* a bit for each that the layers have */
    int windowed, window;
} census;

#define KIND(name) (1U << PT_BLOCK_##name)

static census census_of(const pt_model *model, char *pattern) {
    static const char letters[PT_BLOCK_HEAD + 1] = {
        [PT_BLOCK_MAMBA2] = 'M', [PT_BLOCK_ATTENTION] = '*', [PT_BLOCK_MLP] = '-', [PT_BLOCK_EXPERTS] = 'E'};
    census c = {0};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        int kind = at.block->kind;
        if (!c.count[kind]++) c.first[kind] = *at.block;
        c.kinds |= 1U << kind;
        if (at.block->window) c.windowed++, c.window = at.block->window;
        if (letters[kind]) *pattern++ = letters[kind];
    }
    *pattern = '\0';
    c.kinds &= ~(KIND(EMBEDDING) | KIND(HEAD));
    return c;
}

static void describe_attention(const pt_block *b, pt_nemo_config *n) {
    n->attention_heads = b->heads;
    n->query_groups = b->kv_heads;
    n->kv_channels = b->head_dim;
}

static void describe_experts(const pt_block *b, pt_nemo_config *n) {
    n->moe_router_topk = b->top_k;
    n->moe_ffn_hidden_size = b->width;
    n->moe_shared_expert_intermediate_size = b->shared_width;
}

static const char *latent_family(const census *c, const pt_training *run, pt_nemo_config *n) {
    const pt_block *b = &c->first[PT_BLOCK_LATENT];
    n->attention_heads = b->heads;
    n->q_lora_rank = b->q_rank;
    n->kv_lora_rank = b->kv_rank;
    n->qk_head_dim = b->head_dim - b->rope_dim;
    n->qk_pos_emb_head_dim = b->rope_dim;
    n->v_head_dim = b->v_dim;
    n->dense_layers = c->count[PT_BLOCK_MLP];
    n->moe_layers = c->count[PT_BLOCK_EXPERTS];
    n->mtp_num_layers = run->mtp_layers;
    return b->q_rank && !b->index_top_k ? "deepseekv3" : NULL;
}

static const char *hybrid_family(const pt_block *b, pt_nemo_config *n) {
    n->is_hybrid_model = true;
    n->mamba_state_dim = b->state_dim;
    n->mamba_head_dim = b->head_dim;
    n->mamba_num_heads = b->heads;
    n->mamba_num_groups = b->kv_heads;
    return "nemotronh";
}

/* Several families fix the vocabulary, and take a head to be the width over the heads. */
static const char *dense_family(const pt_model *m, const census *c, pt_nemo_config *n) {
    bool is_even = n->kv_channels * n->attention_heads == n->hs;
    bool is_classic = is_even && n->query_groups == n->attention_heads && n->ffn_hs == 4 * n->hs;
    bool is_gated = c->first[PT_BLOCK_MLP].gated;
    if (m->use != PT_GENERATOR) return is_classic && !is_gated && !m->headless ? "bert" : NULL;
    if (is_gated && is_even && m->vocab == 32000) return "llama2";
    if (is_gated) return is_even && m->vocab == 128256 ? "llama3" : "qwen3";
    if (is_classic) return "gpt3";
    n->causal_self_attn = true;
    return m->vocab == 256000 ? "nemotron" : "transformer";
}

static const char *mixture_family(const pt_model *m, const census *c, pt_nemo_config *n) {
    const pt_block *experts = &c->first[PT_BLOCK_EXPERTS];
    if (experts->shared_width || !experts->gated) return NULL;
    if (c->windowed && c->windowed < m->layer_count) {
        n->window_size = c->window;
        n->window_attn_skip_freq = round((double)m->layer_count / (m->layer_count - c->windowed));
        return "gpt_oss";
    }
    n->ffn_hs = experts->width;
    return m->vocab == 32000 && n->kv_channels * n->attention_heads == n->hs ? "mixtral" : "qwen3";
}

static const char *family_of(const pt_model *m, const census *c, const pt_training *run, pt_nemo_config *n) {
    if ((c->kinds | KIND(MLP)) == (KIND(LATENT) | KIND(MLP) | KIND(EXPERTS))) return latent_family(c, run, n);
    if (c->kinds == (KIND(MAMBA2) | KIND(ATTENTION) | KIND(MLP)) ||
        c->kinds == (KIND(MAMBA2) | KIND(ATTENTION) | KIND(EXPERTS)))
        return hybrid_family(&c->first[PT_BLOCK_MAMBA2], n);
    if (c->count[PT_BLOCK_ATTENTION] != m->layer_count) return NULL;
    if (c->kinds == (KIND(ATTENTION) | KIND(MLP))) return dense_family(m, c, n);
    return c->kinds == (KIND(ATTENTION) | KIND(EXPERTS)) ? mixture_family(m, c, n) : NULL;
}

bool pt_describe_for_nemo(const pt_model *m, const pt_training *run, pt_nemo_model *described) {
    census c = census_of(m, described->pattern);
    pt_nemo_config *n = &described->config;
    *n = (pt_nemo_config){
        .gbs = 1,
        .enc_seq_len = run->sequence,
        .hs = m->hidden,
        .layers = m->layer_count,
        .vocab_size = m->vocab,
        .ffn_hs = c.first[PT_BLOCK_MLP].width,
        .moe_ffn_hidden_size = NAN,
        .hybrid_override_pattern = described->pattern,
    };
    if (c.count[PT_BLOCK_ATTENTION]) describe_attention(&c.first[PT_BLOCK_ATTENTION], n);
    if (c.count[PT_BLOCK_EXPERTS]) describe_experts(&c.first[PT_BLOCK_EXPERTS], n);
    const char *family = family_of(m, &c, run, n);
    described->family = family ? pt_name_index(pt_nemo_families, family) : -1;
    return family;
}
