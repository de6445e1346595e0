/* Families whose attention chooses its keys. */
#include <string.h>

#include "formats/config/family.h"

static bool shares_indexer(pt_reader *r, int i) {
    const char *pattern = pt_json_text(r->text, "index_topk_pattern", NULL);
    const cJSON *entry = pt_read_layer_entry(r, "indexer_types", i);
    if (!entry && !pattern) entry = pt_read_layer_entry(r, "index_topk_pattern", i);
    if (entry) return cJSON_IsString(entry) && strcmp(entry->valuestring, "shared") == 0;
    if (pattern) {
        if (strspn(pattern, "FS") > (size_t)i) return pattern[i] == 'S';
        pt_reader_fail(r, PT_INVALID, "index_topk_pattern must have an F or an S for each layer");
    }
    int64_t period = pt_max(pt_read_int(r, "index_topk_freq", 1, INT32_MAX), 1);
    return pt_max(i - pt_read_int(r, "index_skip_topk_offset", 2, PT_MAX_LAYERS) + 1, 0) % period != 0;
}

static void glm_dsa_finish(pt_reader *r, int i, pt_layer *layer) {
    if (i == 0) pt_warn_if_ignored(r, "moe_layer_freq", 1);
    if (shares_indexer(r, i)) layer->blocks[0].index_heads = layer->blocks[0].index_dim = 0;
}
const pt_oddity pt_glm_dsa = {.finish = glm_dsa_finish};

static const char *layer_type(pt_reader *r, int i) {
    return cJSON_GetStringValue(pt_read_layer_entry(r, "layer_types", i));
}

static void minimax_m3_settle(pt_reader *r) {
    pt_refuse_feature(r, "attention_output_gate");
}

static void minimax_m3_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->has_experts = r->is[EXPERTS] && pt_read_layer_flag(r, "moe_layer_freq", i, plan->has_experts);
    plan->has_mlp = !plan->has_experts;
}

/* It chooses whole blocks of keys. */
static void minimax_m3_finish(pt_reader *r, int i, pt_layer *layer) {
    const char *type = layer_type(r, i);
    if (type ? strcmp(type, "minimax_m3_sparse") != 0
             : !pt_read_layer_flag(r, "sparse_attention_config.sparse_attention_freq", i, false))
        return;
    pt_block *b = &layer->blocks[0];
    b->index_heads = r->is[INDEX_HEADS];
    b->index_dim = r->is[INDEX_DIM];
    int block = pt_read_int(r, "sparse_attention_config.sparse_block_size|index_block_size", 128, PT_MAX_DIM);
    b->index_top_k = (int)pt_min((int64_t)r->is[INDEX_TOP_K] * block, PT_MAX_CONTEXT);
}
const pt_oddity pt_minimax_m3 = {minimax_m3_settle, minimax_m3_plan, minimax_m3_finish};

enum { FINE_POOL = 4, COARSE_POOL = 128 };

/* Finely pooled layers have an indexer. The first releases list each layer's ratio, and transformers its
 * type. */
static void deepseek_v4_pool(pt_reader *r, int i, pt_block *b) {
    const char *type = layer_type(r, i);
    const cJSON *listed = type ? NULL : pt_read_layer_entry(r, "compress_ratios", i);
    int ratio = listed ? listed->valueint : i > 1 && i % 2 ? FINE_POOL : COARSE_POOL;
    if (type)
        ratio = strcmp(type, "compressed_sparse_attention") == 0    ? FINE_POOL
                : strcmp(type, "heavily_compressed_attention") == 0 ? COARSE_POOL
                                                                    : 0;
    if (ratio == COARSE_POOL) {
        b->pool_tokens = pt_read_int(r, "compress_rates.heavily_compressed_attention", ratio, PT_MAX_DIM);
    } else if (ratio == FINE_POOL) {
        b->pool_tokens = pt_read_int(r, "compress_rates.compressed_sparse_attention", ratio, PT_MAX_DIM);
        b->pools_overlap = true;
        b->index_heads = r->is[INDEX_HEADS];
        b->index_dim = r->is[INDEX_DIM];
        b->index_top_k = r->is[INDEX_TOP_K];
    } else if (ratio) {
        pt_reader_fail(r, PT_UNSUPPORTED, "compress_ratios holds %d; only 0, 4 and 128 are known", ratio);
    }
}

static void deepseek_v4_finish(pt_reader *r, int i, pt_layer *layer) {
    pt_block *b = &layer->blocks[0];
    b->kind = PT_BLOCK_POOLED;
    b->q_rank = r->is[Q_RANK];
    b->rope_dim = pt_read_int(r, "qk_rope_head_dim", b->head_dim / 8, PT_MAX_DIM);
    b->out_rank = pt_read_int(r, "o_lora_rank", 1024, PT_MAX_DIM);
    b->out_groups = pt_read_int(r, "o_groups", 8, PT_MAX_MODEL_HEADS);
    deepseek_v4_pool(r, i, b);
    pt_model_widen_stream(r->model, i, pt_read_int(r, "hc_mult", 4, PT_MAX_STREAMS));
    r->model->asks_fp8_cache = true; /* it was trained with one, and its servers have no other by default */
}
const pt_oddity pt_deepseek_v4 = {.finish = deepseek_v4_finish};
