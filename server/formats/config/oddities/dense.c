/* What dense families do that their rows cannot say. */
#include <math.h>
#include <string.h>

#include "formats/config/family.h"

static void falcon_settle(pt_reader *r) {
    bool is_new = pt_read_switch(r, "new_decoder_architecture", false);
    int parallel_norms = pt_read_int(r, "num_ln_in_parallel_attn", 0, 2);
    if (is_new) r->is[MULTI_QUERY] = false;
    if (pt_read_switch(r, "parallel_attn", true))
        r->is[FEED_NORMS] = parallel_norms ? parallel_norms - 1 : is_new;
}
const pt_oddity pt_falcon = {.settle = falcon_settle};

static void mpt_settle(pt_reader *r) {
    pt_warn_if_ignored(r, "expansion_ratio", 4);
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

/* The pattern is a period, or letters for local and global layers: "LLLG". */
static void exaone4_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const char *letters = pt_json_text(r->text, "sliding_window_pattern", "");
    int period = *letters ? 0 : pt_read_int(r, "sliding_window_pattern", 4, INT32_MAX);
    plan->slides = *letters ? letters[(size_t)i % strlen(letters)] == 'L' : period && (i + 1) % period;
}
const pt_oddity pt_exaone4 = {.plan = exaone4_plan};

static void muse_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->slides = (r->is[LAYERS] - 1 - i) % 4 != 0;
}
const pt_oddity pt_muse = {.plan = muse_plan};

static void nanbeige_settle(pt_reader *r) {
    static const char *const features[] = {
        "enable_double_loop_split", "loop_share_kv", "enable_depth_attention",
        "enable_hyper_connection",  "enable_mhc",    "ngram_vocab_size_ratio"};
    for (size_t i = 0; i < PT_COUNT(features); i++) pt_refuse_feature(r, features[i]);
}

static void nanbeige_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i;
    int loops = (int)pt_max(pt_read_int(r, "num_loops", 1, PT_MAX_LOOPS), 1);
    for (int j = 0; j < layer->count; j++) layer->blocks[j].loops = loops - 1;
}
const pt_oddity pt_nanbeige = {.settle = nanbeige_settle, .finish = nanbeige_finish};

static void mllama_finish(pt_reader *r, int i, pt_layer *layer) {
    const cJSON *listed = pt_read_key(r, "cross_attention_layers");
    r->model->embedding.spare_rows = 8;
    if (cJSON_IsArray(listed) ? !pt_list_holds(listed, i) : i % 5 != 3 || i > 38) return;
    layer->blocks[0].qk_norm = PT_QK_NORM_SHARED;
    layer->blocks[0].for_images = layer->blocks[1].for_images = true;
    pt_warn(r->warnings,
            "The layers that attend to images are held in memory, but text does not go through them.");
}
const pt_oddity pt_mllama = {.finish = mllama_finish};

/* Each layer has an entry in block_configs, and may lack its attention or its MLP. */
static void nemotron_nas_finish(pt_reader *r, int i, pt_layer *layer) {
    pt_block attention = layer->blocks[0], mlp = layer->blocks[1];
    const cJSON *text = r->text, *entry = pt_read_layer_entry(r, "block_configs", i);
    if (!entry) pt_reader_fail(r, PT_INVALID, "block_configs must give each layer's sizes");
    r->text = entry;
    pt_refuse_feature(r, "attention.replace_with_linear");
    pt_refuse_feature(r, "ffn.replace_with_linear");
    int group = pt_read_int(r, "attention.n_heads_in_group", 0, PT_MAX_MODEL_HEADS);
    double widening = cJSON_GetNumberValue(pt_read_key(r, "ffn.ffn_mult"));
    attention.kv_heads = group ? attention.heads / group : 0;
    attention.window = pt_read_int(r, "attention.window_length", 0, PT_MAX_CONTEXT);
    mlp.width = widening > 0
                    ? 256 * (int)ceil(floor(fmin(2 * widening * r->is[HIDDEN] / 3, INT32_MAX / 2)) / 256)
                    : 0;
    layer->count = 0;
    if (!pt_read_switch(r, "attention.no_op", false)) layer->blocks[layer->count++] = attention;
    if (!pt_read_switch(r, "ffn.no_op", false)) layer->blocks[layer->count++] = mlp;
    r->text = text;
}
const pt_oddity pt_nemotron_nas = {.finish = nemotron_nas_finish};

/* The window is a size, or a list of sizes that repeats down the layers. */
static void mistral_params_finish(pt_reader *r, int i, pt_layer *layer) {
    const cJSON *given = pt_read_key(r, "sliding_window");
    int count = pt_json_item_count(given);
    const cJSON *window = count ? pt_json_item(given, i % count) : NULL;
    if (window && !cJSON_IsNull(window))
        r->failed = !pt_json_int_in_file(window, "sliding_window", 0, PT_MAX_CONTEXT,
                                         &layer->blocks[0].window, r->error);
}

static void mistral_params_settle(pt_reader *r) {
    pt_refuse_feature(r, "dsa");
    if (!r->is[EXPERT_WIDTH]) r->is[EXPERT_WIDTH] = r->is[WIDTH];
}
const pt_oddity pt_mistral_params = {.settle = mistral_params_settle, .finish = mistral_params_finish};
