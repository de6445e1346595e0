#include "train/nemo.h"

#include <math.h>

#include "api/handlers.h"

typedef struct {
    int family;
    const cJSON *config;
} question;

/* The fields that may be lists, and the one that NeMo never reads. */
typedef struct {
    const cJSON *layers, *moe_layer_freq, *window_attn_skip_freq, *window_size, *model_pattern;
} lists;

enum { MAX_SIZE = 1 << 30 };

const pt_field pt_nemo_fields[] = {
    {PT_FIELD(question, family, CHOICE), .choices = pt_nemo_families, .required = true,
     .doc = "NeMo's name for it, such as llama3"},
    {PT_FIELD(question, config, JSON), .shape = PT_SHAPE_OBJECT, .required = true,
     .doc = "the fields of NeMo's FLOPSConfig"},
    {0},
};

#define SIZE(name)                                                                                           \
    { PT_FIELD(pt_nemo_config, name, REAL), NAN, 0, MAX_SIZE }

/* clang-format off */
static const pt_field size_fields[] = {
    SIZE(gbs), SIZE(enc_seq_len), SIZE(hs), SIZE(ffn_hs), SIZE(attention_heads), SIZE(query_groups), SIZE(kv_channels),
    SIZE(vocab_size), SIZE(moe_router_topk), SIZE(moe_ffn_hidden_size), SIZE(moe_shared_expert_intermediate_size),
    SIZE(mtp_num_layers), SIZE(q_lora_rank), SIZE(kv_lora_rank), SIZE(qk_head_dim), SIZE(qk_pos_emb_head_dim),
    SIZE(v_head_dim), SIZE(img_seq_len), SIZE(img_h), SIZE(img_w), SIZE(in_channels), SIZE(patch_dim),
    SIZE(class_token_len), SIZE(inp_s), SIZE(model_channels), SIZE(vec_in_dim),
    SIZE(mamba_state_dim), SIZE(mamba_head_dim), SIZE(mamba_num_groups), SIZE(mamba_num_heads),
    {PT_FIELD(pt_nemo_config, causal_self_attn, BOOL)}, {PT_FIELD(pt_nemo_config, is_hybrid_model, BOOL)},
    {PT_FIELD(pt_nemo_config, projector_type, TEXT), .max = 64},
    {PT_FIELD(pt_nemo_config, hybrid_override_pattern, TEXT), .max = 4096},
    {0},
};

static const pt_field list_fields[] = {
    {PT_FIELD(lists, layers, JSON)}, {PT_FIELD(lists, moe_layer_freq, JSON)}, {PT_FIELD(lists, window_attn_skip_freq, JSON)},
    {PT_FIELD(lists, window_size, JSON)}, {PT_FIELD(lists, model_pattern, JSON)},
    {0},
};
/* clang-format on */

static bool read_count(const cJSON *value, const char *name, int min, double *out, pt_error *error) {
    int count = 0;
    bool ok = !value || pt_json_int(value, name, min, MAX_SIZE, &count, error);
    *out = value ? count : NAN;
    return ok;
}

static const cJSON *first_of(const cJSON *value) {
    return cJSON_IsArray(value) ? value->child : value;
}

/* A period, or a 0 or 1 for each layer. */
static bool count_moe_layers(const cJSON *frequency, pt_nemo_config *c, pt_error *error) {
    double value;
    if (!cJSON_IsArray(frequency)) {
        bool ok = read_count(frequency, "config.moe_layer_freq", 1, &value, error);
        c->moe_layers = ceil(c->layers / value);
        c->dense_layers = c->layers - c->moe_layers;
        return ok;
    }
    c->dense_layers = c->moe_layers = 0;
    for (const cJSON *item = frequency->child; item; item = item->next) {
        if (!read_count(item, "config.moe_layer_freq", 0, &value, error)) return false;
        *(value > 0 ? &c->moe_layers : &c->dense_layers) += 1;
    }
    return true;
}

static bool read_config(const cJSON *json, pt_nemo_config *c, pt_error *error) {
    lists l;
    if (!pt_fields_read_all(json, "config.", (pt_binding[]){{size_fields, c}, {list_fields, &l}, {0}}, error))
        return false;
    /* NeMo declares that the skip frequency may be a list, but can only use a number. */
    const cJSON *skip = cJSON_IsArray(l.window_attn_skip_freq) ? NULL : l.window_attn_skip_freq;
    return read_count(first_of(l.layers), "config.layers", 0, &c->layers, error) &&
           read_count(cJSON_GetArrayItem(l.layers, 1), "config.layers", 0, &c->single_layers, error) &&
           read_count(first_of(l.window_size), "config.window_size", -1, &c->window_size, error) &&
           read_count(skip, "config.window_attn_skip_freq", 0, &c->window_attn_skip_freq, error) &&
           count_moe_layers(l.moe_layer_freq, c, error);
}

bool pt_api_nemo(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app;
    question q;
    pt_nemo_config config;
    pt_warnings warnings = {0};
    double flops;
    if (!pt_fields_read(request->fields, "", pt_nemo_fields, &q, error) ||
        !read_config(q.config, &config, error) || !pt_nemo_flops(q.family, &config, &flops, &warnings, error))
        return false;
    pt_out_object(&reply->out, NULL);
    pt_out_number(&reply->out, "flops", flops);
    pt_out_warnings(&reply->out, &warnings);
    pt_out_end(&reply->out);
    return true;
}
