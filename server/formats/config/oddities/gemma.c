/* Gemma 3n and 4, which share caches between layers and give each layer an embedding of its own. */
#include <stdlib.h>

#include "formats/config/family.h"

static bool shares_kv(pt_reader *r, int i, int fallback) {
    int shared = pt_read_int(r, "num_kv_shared_layers", fallback, PT_MAX_LAYERS);
    return shared < r->is[LAYERS] && i >= r->is[LAYERS] - shared;
}

/* NULL if the model has none. */
static pt_block *add_layer_input(pt_reader *r, pt_layer *layer) {
    int width = pt_read_int(r, "hidden_size_per_layer_input", 256, PT_MAX_WIDTH);
    if (!width) return NULL;
    pt_block *input = pt_layer_add(layer, PT_BLOCK_LAYER_INPUT);
    input->norms = 1;
    input->width = r->model->embedding.inner_norms = width;
    input->table_rows = pt_read_int(r, "vocab_size_per_layer_input", 262144, PT_MAX_VOCAB);
    return input;
}

static void gemma3n_finish(pt_reader *r, int i, pt_layer *layer) {
    const char *key = "intermediate_size";
    const cJSON *width = cJSON_IsArray(pt_read_key(r, key)) ? pt_read_layer_entry(r, key, i) : NULL;
    if (width)
        r->failed = !pt_json_int_in_file(width, key, 1, PT_MAX_WIDTH, &layer->blocks[1].width, r->error);
    else
        layer->blocks[1].width = pt_read_int(r, key, 16384, PT_MAX_WIDTH);
    layer->blocks[0].shares_kv = shares_kv(r, i, 15);

    pt_block *input = add_layer_input(r, layer), *embedding = &r->model->embedding, *head = &r->model->head;
    if (!input) {
        pt_reader_fail(r, PT_INVALID, "hidden_size_per_layer_input cannot be 0 in this family");
        return;
    }
    input->side_rank = pt_read_int(r, "laurel_rank", 64, PT_MAX_DIM);
    input->residual = embedding->residual = head->residual = PT_RESIDUAL_ALTERNATING;
    input->streams = embedding->streams = head->streams =
        pt_read_int(r, "altup_num_inputs", 4, PT_MAX_STREAMS);
}
const pt_oddity pt_gemma3n = {.finish = gemma3n_finish};

static void gemma4_settle(pt_reader *r) {
    if (!pt_read_switch(r, "enable_moe_block", false)) r->is[EXPERTS] = 0;
}

static void gemma4_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    (void)r, (void)i;
    plan->has_mlp = true; /* experts stand beside it */
}

/* A file that transformers has saved again lists the full layers' sizes layer by layer. */
static void gemma4_size_attention(pt_reader *r, int i, pt_block *attention) {
    const cJSON *text = r->text, *per_layer = pt_json_get(text, "per_layer_config"), *entry;
    if (!per_layer && !attention->window) {
        int kv_heads = pt_read_int(r, "num_global_key_value_heads", 0, PT_MAX_MODEL_HEADS);
        attention->head_dim = pt_read_int(r, "global_head_dim", 512, PT_MAX_DIM);
        if (attention->k_is_v && kv_heads) attention->kv_heads = kv_heads;
    }
    cJSON_ArrayForEach (entry, per_layer) {
        if (!entry->string || strtol(entry->string, NULL, 10) != i) continue;
        r->text = entry;
        attention->head_dim = pt_read_int(r, "head_dim", attention->head_dim, PT_MAX_DIM);
        attention->kv_heads = pt_read_int(r, "num_key_value_heads", attention->kv_heads, PT_MAX_MODEL_HEADS);
        r->text = text;
    }
    attention->v_dim = attention->head_dim;
}

static void gemma4_unified_finish(pt_reader *r, int i, pt_layer *layer) {
    pt_block *attention = &layer->blocks[0], *mlp = &layer->blocks[1];
    if (i == r->is[LAYERS] - 1) attention->window = 0;
    attention->k_is_v = !attention->window && pt_read_switch(r, "attention_k_eq_v", false);
    gemma4_size_attention(r, i, attention);
    attention->shares_kv = shares_kv(r, i, 0);
    if (attention->shares_kv && pt_read_switch(r, "use_double_wide_mlp", false)) mlp->width *= 2;
}
const pt_oddity pt_gemma4_unified = {.finish = gemma4_unified_finish};

static void gemma4_finish(pt_reader *r, int i, pt_layer *layer) {
    gemma4_unified_finish(r, i, layer);
    if (layer->count > 2) {
        layer->blocks[2].norms = 3;
        layer->blocks[2].router_scales = true;
    }
    add_layer_input(r, layer);
}
const pt_oddity pt_gemma4 = {gemma4_settle, gemma4_plan, gemma4_finish};
