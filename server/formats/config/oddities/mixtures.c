/* What mixtures of experts do that their rows cannot say. */
#include <stdlib.h>
#include <string.h>

#include "formats/config/family.h"

static void mimo_flash_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->slides &= i > 0;
    const cJSON *slides = cJSON_GetArrayItem(pt_json_get(r->text, "hybrid_layer_pattern"), i);
    const cJSON *sparse = cJSON_GetArrayItem(pt_json_get(r->text, "moe_layer_freq"), i);
    if ((slides && slides->valueint != plan->slides) || (sparse && sparse->valueint != plan->has_experts))
        pt_warn(r->warnings,
                "hybrid_layer_pattern or moe_layer_freq departs from the pattern that transformers "
                "builds, which is costed here. State layer_types and mlp_layer_types to change it.");
}

static void mimo_flash_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i;
    pt_block *attention = &layer->blocks[0];
    if (!attention->window) return;
    attention->kv_heads *= 2;
    attention->sinks = true;
    pt_warn_if_ignored(r, "swa_num_key_value_heads", attention->kv_heads);
}
const pt_oddity pt_mimo_flash = {.plan = mimo_flash_plan, .finish = mimo_flash_finish};

static void deepseek_settle(pt_reader *r) {
    pt_warn_if_ignored(r, "moe_layer_freq", 1);
}
const pt_oddity pt_deepseek = {.settle = deepseek_settle};

static void choose_feed(const pt_reader *r, pt_layer_plan *plan, bool is_sparse) {
    plan->has_experts = r->is[EXPERTS] && is_sparse;
    plan->has_mlp = !plan->has_experts;
}

/* Later MiMos come with their own code, which reads what transformers fixes. */
static void mimo_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    plan->slides = pt_read_layer_flag(r, "hybrid_layer_pattern", i, plan->slides && i > 0);
    choose_feed(r, plan, pt_read_layer_flag(r, "moe_layer_freq", i, plan->has_experts));
}

static void mimo_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i;
    pt_block *b = &layer->blocks[0];
    b->sinks = b->window ? pt_read_switch(r, "add_swa_attention_sink_bias", true)
                         : pt_read_switch(r, "add_full_attention_sink_bias", false);
    if (!b->window) return;
    b->heads = pt_read_int(r, "swa_num_attention_heads", b->heads, PT_MAX_MODEL_HEADS);
    b->kv_heads = pt_read_int(r, "swa_num_key_value_heads", b->kv_heads, PT_MAX_MODEL_HEADS);
    b->head_dim = pt_read_int(r, "swa_head_dim", b->head_dim, PT_MAX_DIM);
    b->v_dim = pt_read_int(r, "swa_v_head_dim", b->v_dim, PT_MAX_DIM);
}
const pt_oddity pt_mimo = {.plan = mimo_plan, .finish = mimo_finish};

static void ernie_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    double last = cJSON_GetNumberValue(pt_read_key(r, "moe_layer_end_index"));
    choose_feed(r, plan, plan->has_experts && !(last >= 0 && i > last));
}

static void ernie_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)r, (void)i;
    pt_block *feed = &layer->blocks[1];
    feed->router_bias = feed->experts > 0; /* a parameter here, where other families have a buffer */
    if (!feed->shared_width) feed->shared_bias = false;
}
const pt_oddity pt_ernie = {.plan = ernie_plan, .finish = ernie_finish};

static void ling_settle(pt_reader *r) {
    r->is[SHARED_WIDTH] =
        r->is[SHARED_EXPERTS] * pt_read_int(r, "moe_shared_expert_intermediate_size", 0, PT_MAX_WIDTH);
}
const pt_oddity pt_ling = {.settle = ling_settle};

/* Whether numbers with commas between them hold i. */
static bool text_holds(const char *numbers, int i) {
    for (char *end; *numbers; numbers = end + (*end != '\0'))
        if (strtol(numbers, &end, 10) == i && end > numbers) return true;
    return false;
}

static void step3_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const cJSON *listed = pt_read_key(r, "moe_layers_enum");
    plan->slides = false;
    if (cJSON_IsString(listed)) choose_feed(r, plan, text_holds(listed->valuestring, i));
    if (cJSON_IsArray(listed)) choose_feed(r, plan, pt_list_holds(listed, i));
}

static void step3_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i;
    pt_block *b = &layer->blocks[0];
    int heads = pt_read_int(r, "num_sliding_attention_heads", 0, PT_MAX_MODEL_HEADS);
    if (!heads)
        heads = pt_read_int(r, "attention_other_setting.num_attention_heads", b->heads, PT_MAX_MODEL_HEADS);
    if (b->window) b->heads = heads;
}
const pt_oddity pt_step3 = {.plan = step3_plan, .finish = step3_finish};
