/* Builds a model's blocks from resolved settings. */
#include <string.h>

#include "formats/config/family.h"

static const struct {
    const char *name;
    pt_layer_plan plan;
} layer_types[] = {
    {"full_attention", {.attends = true}},
    {"attention", {.attends = true}},
    {"deepseek_sparse_attention", {.attends = true}},
    {"minimax_m3_sparse", {.attends = true}},
    {"compressed_sparse_attention", {.attends = true, .slides = true}},
    {"heavily_compressed_attention", {.attends = true, .slides = true}},
    {"sliding_attention", {.attends = true, .slides = true}},
    {"chunked_attention", {.attends = true, .slides = true}},
    {"linear_attention", {.recurs = true}},
    {"mamba", {.recurs = true}},
    {"conv", {.recurs = true}},
};

void pt_plan_from_type(pt_reader *r, const cJSON *type, pt_layer_plan *plan) {
    for (size_t i = 0; cJSON_IsString(type) && i < PT_COUNT(layer_types); i++) {
        pt_layer_plan known = layer_types[i].plan;
        if (strcmp(layer_types[i].name, type->valuestring) != 0 || (known.recurs && !r->is[MIXER])) continue;
        plan->attends = known.attends;
        plan->slides = known.slides;
        plan->recurs = known.recurs;
        return;
    }
    char quote[PT_QUOTE_BYTES];
    pt_reader_fail(r, PT_UNSUPPORTED, "layer_types holds %s, which is no kind of layer known in this family",
                   pt_json_quote(type, quote));
}

static bool is_due(int i, int period, int offset) {
    return period && i % period == (offset < 0 ? period - 1 : offset);
}

/* Looked up once, since most files have none of them. */
typedef struct {
    const cJSON *dense_layers;
    bool has_feed_types, has_layer_types;
} layer_lists;

static pt_layer_plan plan_layer(pt_reader *r, const layer_lists *lists, int i) {
    const int *is = r->is;
    pt_layer_plan plan = {.attends = !is[MIXER] || is_due(i, is[ATTENTION_PERIOD], is[ATTENTION_OFFSET])};
    plan.recurs = !plan.attends;
    plan.slides = i >= is[FIRST_WINDOW_LAYER] && i < is[WINDOW_LAYERS_END] && !is_due(i, is[FULL_EVERY], -1);
    plan.has_experts = is[EXPERTS] && i >= is[FIRST_EXPERT_LAYER] &&
                       is_due(i, is[EXPERT_PERIOD], is[EXPERT_OFFSET]) &&
                       !pt_list_holds(lists->dense_layers, i);

    plan.has_mlp = is[HAS_MLP] && !plan.has_experts;
    if (r->oddity->plan) r->oddity->plan(r, i, &plan);

    const char *feed =
        lists->has_feed_types ? cJSON_GetStringValue(pt_read_layer_entry(r, "mlp_layer_types", i)) : NULL;
    if (feed && is[HAS_MLP]) {
        plan.has_experts = is[EXPERTS] && strcmp(feed, "dense") != 0;
        plan.has_mlp = !plan.has_experts;
    }
    const cJSON *type =
        is[HAS_MLP] && lists->has_layer_types ? pt_read_layer_entry(r, "layer_types", i) : NULL;
    if (type) pt_plan_from_type(r, type, &plan);
    return plan;
}

static void require_divides(pt_reader *r, pt_setting part, pt_setting whole) {
    if (r->is[part] && r->is[whole] % r->is[part])
        pt_reader_fail(r, PT_INVALID, "%s is %d; it must divide %s, which is %d", r->key[part], r->is[part],
                       r->key[whole], r->is[whole]);
}

static void add_attention(pt_reader *r, pt_layer *layer, bool slides) {
    const int *is = r->is;
    pt_block *b = pt_layer_add(layer, is[KV_RANK] ? PT_BLOCK_LATENT : PT_BLOCK_ATTENTION);
    b->norms = is[MIXER_NORMS];
    b->heads = is[HEADS];
    b->bias = is[QKV_BIAS];
    b->out_bias = is[OUT_BIAS];
    b->window = slides && is[USE_WINDOW] ? is[WINDOW] : 0;
    b->chunked = b->window && is[CHUNKED];
    if (is[KV_RANK]) {
        b->head_dim = is[NOPE_DIM] + is[ROPE_DIM];
        b->rope_dim = is[ROPE_DIM];
        b->q_rank = is[Q_RANK];
        b->kv_rank = is[KV_RANK];
        b->index_heads = is[INDEX_HEADS];
        b->index_dim = is[INDEX_DIM];
        b->index_top_k = is[INDEX_TOP_K];
    } else {
        if (!is[MULTI_QUERY]) require_divides(r, KV_HEADS, HEADS);
        if (!r->key[HEAD_DIM] || (!is[HEAD_DIM] && is[HEADS] > is[HIDDEN])) require_divides(r, HEADS, HIDDEN);
        b->kv_heads = is[MULTI_QUERY] ? 1 : is[KV_HEADS] ? is[KV_HEADS] : is[HEADS];
        b->head_dim = is[HEAD_DIM] ? is[HEAD_DIM] : is[HIDDEN] / is[HEADS];
        b->qk_norm = is[QK_NORM] ? is[QK_NORM_KIND] : PT_QK_NORM_NONE;
        b->gated = is[OUTPUT_GATE];
        b->sinks = is[SINKS];
        b->fused_qkv = is[FUSED_QKV];
    }
    b->v_dim = is[V_DIM] ? is[V_DIM] : b->head_dim;
    if (is[GATE_MATRIX]) b->gate_dim = is[GATE_PER_HEAD] ? 1 : b->v_dim;
}

static void add_mixer(pt_reader *r, pt_layer *layer) {
    const int *is = r->is;
    pt_block *b = pt_layer_add(layer, is[MIXER]);
    int width = is[MIXER_WIDTH] ? is[MIXER_WIDTH] : is[EXPAND] * is[HIDDEN];
    b->norms = is[MIXER_NORMS];
    b->bias = b->out_bias = is[MIXER_BIAS];
    b->conv_kernel = is[CONV_KERNEL];
    b->conv_bias = is[CONV_BIAS];
    b->state_dim = is[STATE_DIM];
    if (b->kind == PT_BLOCK_CONVOLUTION) {
        b->width = width;
        return;
    }
    if (b->kind == PT_BLOCK_MAMBA) {
        b->width = width;
        b->dt_rank = is[DT_RANK] ? is[DT_RANK] : (int)pt_ceil_div(is[HIDDEN], 16);
        b->inner_norms = is[MIXER_INNER_NORMS];
        return;
    }
    require_divides(r, MIXER_GROUPS, MIXER_HEADS);
    b->heads = is[MIXER_HEADS];
    b->kv_heads = is[MIXER_GROUPS];
    b->head_dim = is[MIXER_HEAD_DIM] ? is[MIXER_HEAD_DIM] : width / is[MIXER_HEADS];
    b->v_dim = is[MIXER_V_DIM];
}

static pt_block *add_feed_forward(const pt_reader *r, pt_layer *layer, pt_block_kind kind, int width,
                                  bool bias) {
    pt_block *b = pt_layer_add(layer, kind);
    b->norms = r->is[FEED_NORMS];
    b->gated = r->is[GATED];
    b->width = width;
    b->bias = bias;
    return b;
}

static void add_experts(pt_reader *r, pt_layer *layer) {
    const int *is = r->is;
    if (is[TOP_K] < 1 || is[TOP_K] > is[EXPERTS])
        pt_reader_fail(r, PT_INVALID, "%s is %d; it must be from 1 to the number of experts, %d",
                       r->key[TOP_K], is[TOP_K], is[EXPERTS]);
    pt_block *b = add_feed_forward(r, layer, PT_BLOCK_EXPERTS, is[EXPERT_WIDTH], is[EXPERT_BIAS]);
    b->experts = is[EXPERTS];
    b->top_k = is[TOP_K];
    b->router_bias = is[EXPERT_BIAS];
    b->shared_width = is[SHARED_WIDTH] ? is[SHARED_WIDTH] : is[SHARED_EXPERTS] * is[EXPERT_WIDTH];
    b->shared_router = is[SHARED_ROUTER];
    b->shared_bias = is[SHARED_BIAS];
    b->latent_width = is[LATENT_WIDTH];
}

static void build_ends(const pt_reader *r, pt_model *model) {
    const int *is = r->is;
    model->hidden = is[HIDDEN];
    model->vocab = is[VOCAB];
    model->trained_context = is[CONTEXT];
    model->tied = is[TIED];
    model->norm_kind = is[NORM_BIAS] ? PT_NORM_SCALE_AND_BIAS : PT_NORM_SCALE;
    model->embedding.table_rows = is[POSITIONS] ? is[CONTEXT] : 0;
    model->embedding.width = model->head.width = is[EMBEDDING_WIDTH] == is[HIDDEN] ? 0 : is[EMBEDDING_WIDTH];
    model->embedding.norms = is[EMBEDDING_NORM];
    model->head.norms = is[FINAL_NORM];
    model->head.bias = is[HEAD_BIAS];
}

void pt_build_layers(pt_reader *r) {
    const int *is = r->is;
    build_ends(r, r->model);
    layer_lists lists = {pt_json_get(r->text, "mlp_only_layers"), pt_json_get(r->text, "mlp_layer_types"),
                         pt_json_get(r->text, "layer_types")};
    for (int i = 0; i < is[LAYERS] && !r->failed; i++) {
        pt_layer *layer = &r->model->layers[i];
        pt_layer_plan plan = plan_layer(r, &lists, i);
        if (plan.attends) add_attention(r, layer, plan.slides);
        if (plan.recurs) add_mixer(r, layer);
        if (plan.has_mlp)
            add_feed_forward(r, layer, PT_BLOCK_MLP, is[WIDTH] ? is[WIDTH] : 4 * is[HIDDEN], is[MLP_BIAS]);
        if (plan.has_experts) add_experts(r, layer);
        if (r->oddity->finish && !r->failed) r->oddity->finish(r, i, layer);
    }
}
