#include "model/latent.h"

#include "model/overrides.h"

enum { USUAL_ROPE_DIM = 64 }; /* DeepSeek's */

static bool can_change(const pt_block *block) {
    return pt_block_attends(block) && !block->for_images;
}

const char *pt_latent_obstacle(const pt_model *model) {
    bool attends = false;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        const pt_block *b = at.block;
        if (!can_change(b)) continue;
        attends = true;
        if (b->kind == PT_BLOCK_POOLED) return "this model's attention pools its keys instead";
        if (b->shares_kv) return "some of this model's layers read an earlier layer's keys and values";
        if (b->kind == PT_BLOCK_ATTENTION && b->index_top_k)
            return "this model's sparse attention chooses keys for each KV head";
    }
    return attends ? NULL : "this model has no attention";
}

/* Queries are not compressed, as in DeepSeek-V2-Lite, and the latent's norm replaces those of Q and K. */
static void convert(pt_block *b) {
    pt_format *formats = b->formats;
    formats[PT_ROLE_KV_DOWN] = formats[PT_ROLE_K_UP] = formats[PT_ROLE_K];
    formats[PT_ROLE_V_UP] = formats[b->k_is_v ? PT_ROLE_K : PT_ROLE_V];
    if (b->gated) { /* it was half of Q's matrix */
        b->gate_dim = b->head_dim;
        formats[PT_ROLE_ATTENTION_GATE] = formats[PT_ROLE_Q];
    }
    b->kind = PT_BLOCK_LATENT;
    b->kv_heads = b->qk_norm = b->gated = b->fused_qkv = b->k_is_v = b->rope_dim = 0;
}

static void set_rope(pt_block *b, int rope_dim) {
    b->head_dim += rope_dim - b->rope_dim;
    b->rope_dim = rope_dim;
}

bool pt_model_make_latent(pt_model *model, int kv_rank, int rope_dim, pt_error *error) {
    const char *obstacle = pt_latent_obstacle(model);
    if (obstacle)
        return pt_refuse(error, kv_rank == PT_KEEP ? "overrides.rope_dim" : "overrides.kv_rank",
                         "does not apply: %s", obstacle);
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_block *b = at.block;
        if (!can_change(b)) continue;
        if (b->kind == PT_BLOCK_ATTENTION) {
            if (kv_rank == PT_KEEP)
                return pt_refuse(
                    error, "overrides.rope_dim",
                    "is for latent attention, which this model lacks; set `overrides.kv_rank` too");
            convert(b);
            set_rope(b, USUAL_ROPE_DIM);
        }
        if (kv_rank != PT_KEEP) b->kv_rank = kv_rank;
        if (rope_dim != PT_KEEP) set_rope(b, rope_dim);
    }
    return true;
}
