/* What a family does that its row cannot say. */
#include <stdlib.h>
#include <string.h>

#include "formats/config/family.h"

/* Where transformers ignores a key, so do we, aloud. */
static void warn_if_ignored(pt_reader *r, const char *key, int used) {
    const cJSON *value = pt_json_get(r->text, key);
    if (cJSON_IsNumber(value) && value->valuedouble != used)
        pt_warn(r->warnings, "%s is %g, but transformers builds this family with %d, which is costed here.",
                key, value->valuedouble, used);
}

static void falcon_settle(pt_reader *r) {
    bool is_new = pt_read_switch(r, "new_decoder_architecture", false);
    int parallel_norms = pt_read_int(r, "num_ln_in_parallel_attn", 0, 2);
    if (is_new) r->is[MULTI_QUERY] = false;
    if (pt_read_switch(r, "parallel_attn", true))
        r->is[FEED_NORMS] = parallel_norms ? parallel_norms - 1 : is_new;
}
const pt_oddity pt_falcon = {.settle = falcon_settle};

static void mpt_settle(pt_reader *r) {
    warn_if_ignored(r, "expansion_ratio", 4);
}
const pt_oddity pt_mpt = {.settle = mpt_settle};

static void opt_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)layer;
    if (i > 0) return;
    r->model->embedding.table_rows += 2;
    if (pt_read_switch(r, "_remove_final_layer_norm", false)) r->model->head.norms = 0;
    if (!pt_read_switch(r, "layer_norm_elementwise_affine", true)) r->model->norm_kind = PT_NORM_PLAIN;
}
const pt_oddity pt_opt = {.finish = opt_finish};

static void stablelm_settle(pt_reader *r) {
    r->is[FEED_NORMS] = !pt_read_switch(r, "use_parallel_residual", false);
}
const pt_oddity pt_stablelm = {.settle = stablelm_settle};

/* Despite its name, no_rope_layers has a 1 for each layer that does use RoPE. */
static bool uses_rope(pt_reader *r, int i) {
    const cJSON *entry = pt_read_layer_entry(r, "no_rope_layers", i);
    int interval = pt_read_int(r, "no_rope_layer_interval", 4, INT32_MAX);
    return entry ? entry->valueint != 0 : !interval || (i + 1) % interval != 0;
}

static void smollm3_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->slides = pt_read_switch(r, "use_sliding_window", false) && !uses_rope(r, i);
}
const pt_oddity pt_smollm3 = {.plan = smollm3_plan};

static void llama4_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const cJSON *listed = pt_json_get(r->text, "moe_layers");
    plan->slides = uses_rope(r, i);
    if (cJSON_IsArray(listed)) plan->has_experts = pt_list_holds(listed, i);
    plan->has_mlp = !plan->has_experts;
}
const pt_oddity pt_llama4 = {.plan = llama4_plan};

static void mimo_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->slides &= i > 0;
    const cJSON *slides = cJSON_GetArrayItem(pt_json_get(r->text, "hybrid_layer_pattern"), i);
    const cJSON *sparse = cJSON_GetArrayItem(pt_json_get(r->text, "moe_layer_freq"), i);
    if ((slides && slides->valueint != plan->slides) || (sparse && sparse->valueint != plan->has_experts))
        pt_warn(r->warnings,
                "hybrid_layer_pattern or moe_layer_freq departs from the pattern that transformers "
                "builds, which is costed here. State layer_types and mlp_layer_types to change it.");
}

static void mimo_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i;
    pt_block *attention = &layer->blocks[0];
    if (!attention->window) return;
    attention->kv_heads *= 2;
    attention->sinks = true;
    warn_if_ignored(r, "swa_num_key_value_heads", attention->kv_heads);
}
const pt_oddity pt_mimo = {.plan = mimo_plan, .finish = mimo_finish};

static void deepseek_settle(pt_reader *r) {
    warn_if_ignored(r, "moe_layer_freq", 1);
}
const pt_oddity pt_deepseek = {.settle = deepseek_settle};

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
    if (shares_indexer(r, i)) layer->blocks[0].index_heads = layer->blocks[0].index_dim = 0;
}
const pt_oddity pt_glm_dsa = {.settle = deepseek_settle, .finish = glm_dsa_finish};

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

static void gemma4_finish(pt_reader *r, int i, pt_layer *layer) {
    pt_block *attention = &layer->blocks[0], *mlp = &layer->blocks[1];
    if (i == r->is[LAYERS] - 1) attention->window = 0;
    attention->k_is_v = !attention->window && pt_read_switch(r, "attention_k_eq_v", false);
    gemma4_size_attention(r, i, attention);

    int first_sharing = r->is[LAYERS] - pt_read_int(r, "num_kv_shared_layers", 0, r->is[LAYERS] - 1);
    attention->shares_kv = i >= first_sharing;
    if (attention->shares_kv && pt_read_switch(r, "use_double_wide_mlp", false)) mlp->width *= 2;
    if (layer->count > 2) {
        layer->blocks[2].norms = 3;
        layer->blocks[2].router_scales = true;
    }

    int input_width = pt_read_int(r, "hidden_size_per_layer_input", 256, PT_MAX_WIDTH);
    if (!input_width) return;
    pt_block *input = pt_layer_add(layer, PT_BLOCK_LAYER_INPUT);
    input->norms = 1;
    input->width = r->model->embedding.inner_norms = input_width;
    input->table_rows = pt_read_int(r, "vocab_size_per_layer_input", 262144, PT_MAX_VOCAB);
}
const pt_oddity pt_gemma4 = {gemma4_settle, gemma4_plan, gemma4_finish};

static void jamba_settle(pt_reader *r) {
    if (r->is[EXPERTS] == 1) r->is[EXPERTS] = 0; /* one expert is a plain MLP, with no router */
}
const pt_oddity pt_jamba = {.settle = jamba_settle};

static const cJSON *nemotron_h_list(const pt_reader *r) {
    const cJSON *list = pt_json_get(r->text, "layer_types");
    if (!cJSON_IsArray(list)) list = pt_json_get(r->text, "layers_block_type");
    return cJSON_IsArray(list) ? list : NULL;
}

static void nemotron_h_settle(pt_reader *r) {
    const cJSON *list = nemotron_h_list(r);
    size_t layers = list ? (size_t)cJSON_GetArraySize(list)
                         : strlen(pt_json_text(r->text, "hybrid_override_pattern", ""));
    if (layers < 1 || layers > PT_MAX_LAYERS) {
        pt_reader_fail(r, PT_INVALID,
                       "hybrid_override_pattern or layers_block_type must describe 1 to %d layers",
                       PT_MAX_LAYERS);
        return;
    }
    warn_if_ignored(r, "num_hidden_layers", r->is[LAYERS] = (int)layers);
    warn_if_ignored(r, "attention_head_dim", r->is[HEAD_DIM]);
}

static void nemotron_h_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const cJSON *type = cJSON_GetArrayItem(nemotron_h_list(r), i);
    const char *name = cJSON_IsString(type) ? type->valuestring : "";
    int letter = type ? 0 : pt_json_text(r->text, "hybrid_override_pattern", "")[i];
    *plan = (pt_layer_plan){
        .attends = letter == '*',
        .recurs = letter == 'M',
        .has_mlp = letter == '-' || strcmp(name, "mlp") == 0,
        .has_experts = letter == 'E' || strcmp(name, "moe") == 0,
    };
    if (plan->attends || plan->recurs || plan->has_mlp || plan->has_experts) return;
    if (type)
        pt_plan_from_type(r, type, plan);
    else
        pt_reader_fail(r, PT_INVALID, "hybrid_override_pattern holds '%c'; its letters must be M, *, - or E",
                       letter);
}
const pt_oddity pt_nemotron_h = {.settle = nemotron_h_settle, .plan = nemotron_h_plan};

static void bert_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    r->model->use = PT_ENCODER;
    r->model->head.width = r->is[HIDDEN]; /* the masked-language head has a square matrix first */
}
const pt_oddity pt_bert = {.finish = bert_finish};

/* Patches enter through a product, like a narrow embedding; the one row of the table is the class token. */
static void vit_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    pt_model *model = r->model;
    int patch = (int)pt_max(pt_read_int(r, "patch_size", r->is[EMBEDDING_NORM] ? 32 : 16, 256), 1);
    int across = pt_read_int(r, "image_size", 224, 16384) / patch;
    model->use = PT_ENCODER;
    model->headless = true;
    model->embedding.width = pt_read_int(r, "num_channels", 3, 32) * patch * patch;
    model->embedding.table_rows = model->trained_context = across * across + 1;
}
const pt_oddity pt_vit = {.finish = vit_finish};

static void clip_text_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    r->model->use = PT_CAUSAL_ENCODER;
    r->model->headless = true;
}
const pt_oddity pt_clip_text = {.finish = clip_text_finish};
