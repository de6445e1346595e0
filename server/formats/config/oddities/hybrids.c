/* What families with recurrent layers do that their rows cannot say. */
#include <math.h>
#include <string.h>

#include "formats/config/family.h"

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
    pt_warn_if_ignored(r, "num_hidden_layers", r->is[LAYERS] = (int)layers);
    pt_warn_if_ignored(r, "attention_head_dim", r->is[HEAD_DIM]);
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

/* The stated width is that of a two-matrix MLP with as many weights. */
static void lfm2_settle(pt_reader *r) {
    if (r->key[EXPERTS] || !pt_read_switch(r, "block_auto_adjust_ff_dim", true)) return;
    const cJSON *given = pt_read_key(r, "block_ffn_dim_multiplier");
    r->is[WIDTH] = 2 * r->is[WIDTH] / 3;
    if (cJSON_IsNull(given)) return;
    double width = floor(r->is[WIDTH] * (cJSON_IsNumber(given) ? given->valuedouble : 1));
    int64_t step = pt_max(pt_read_int(r, "block_multiple_of", 256, PT_MAX_WIDTH), 1);
    r->is[WIDTH] = (int)(step * pt_ceil_div((int64_t)fmin(fmax(width, 1), PT_MAX_WIDTH + 1), step));
}

static void lfm2_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const cJSON *listed = pt_read_key(r, "full_attn_idxs");
    plan->attends = !cJSON_IsArray(listed) || pt_list_holds(listed, i);
    plan->recurs = !plan->attends;
}
const pt_oddity pt_lfm2 = {.settle = lfm2_settle, .plan = lfm2_plan};

static void kimi_linear_settle(pt_reader *r) {
    r->is[MIXER_GROUPS] = r->is[MIXER_HEADS];
    r->is[MIXER_V_DIM] = r->is[MIXER_HEAD_DIM];
}

static void kimi_linear_plan(pt_reader *r, int i, pt_layer_plan *plan) {
    const cJSON *listed = pt_read_key(r, "linear_attn_config.full_attn_layers"); /* counted from 1 */
    plan->attends = cJSON_IsArray(listed) ? pt_list_holds(listed, i + 1) : i > 0 && i % 4 == 0;
    plan->recurs = !plan->attends;
}

/* All but the ranks is Kimi K3's. */
static void kimi_linear_finish(pt_reader *r, int i, pt_layer *layer) {
    pt_block *mixer = &layer->blocks[0], *feed = &layer->blocks[1];
    if (pt_block_recurs(mixer)) {
        mixer->dt_rank = mixer->head_dim;
        mixer->gate_rank =
            pt_read_switch(r, "linear_attn_config.use_full_rank_gate", false) ? 0 : mixer->head_dim;
    }
    feed->latent_norm = feed->latent_width && pt_read_switch(r, "latent_moe_use_norm", false);
    int span = pt_read_int(r, "attn_res_block_size", 0, PT_MAX_LAYERS);
    if (span) pt_model_attend_to_depth(r->model, i, span);
}
const pt_oddity pt_kimi_linear = {kimi_linear_settle, kimi_linear_plan, kimi_linear_finish};
