/* Resolves a family's row against a file. */
#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "formats/config/family.h"

typedef struct {
    const char *keys;
    int fallback, min, max; /* a setting whose max is 1 is a switch */
} setting_rule;

#define SWITCH(keys, fallback)                                                                               \
    { keys, fallback, 0, 1 }
#define LAYER_NUMBER(fallback)                                                                               \
    { NULL, fallback, 0, INT32_MAX }

/* llama's, which most families follow. */
static const setting_rule common_rules[SETTING_COUNT] = {
    [HIDDEN] = {"hidden_size", 4096, 1, PT_MAX_HIDDEN},
    [LAYERS] = {"num_hidden_layers", 32, 1, PT_MAX_LAYERS},
    [VOCAB] = {"vocab_size", 32000, 1, PT_MAX_VOCAB},
    [CONTEXT] = {"max_position_embeddings", 2048, 0, PT_MAX_CONTEXT},
    [TIED] = SWITCH("tie_word_embeddings", 0),
    [POSITIONS] = SWITCH(NULL, 0),
    [EMBEDDING_WIDTH] = {NULL, 0, 0, PT_MAX_HIDDEN},
    [EMBEDDING_NORM] = SWITCH(NULL, 0),
    [FINAL_NORM] = SWITCH(NULL, 1),
    [HEAD_BIAS] = SWITCH(NULL, 0),
    [NORM_BIAS] = SWITCH(NULL, 0),
    [MIXER_NORMS] = {NULL, 1, 0, 2},
    [FEED_NORMS] = {NULL, 1, 0, 2},

    [HEADS] = {"num_attention_heads", 32, 1, PT_MAX_MODEL_HEADS},
    [KV_HEADS] = {"num_key_value_heads", 0, 1, PT_MAX_MODEL_HEADS},
    [HEAD_DIM] = {"head_dim", 0, 1, PT_MAX_DIM},
    [V_DIM] = {NULL, 0, 1, PT_MAX_DIM},
    [MULTI_QUERY] = SWITCH(NULL, 0),
    [QKV_BIAS] = SWITCH("attention_bias", 0),
    [OUT_BIAS] = SWITCH("attention_bias", 0),
    [FUSED_QKV] = SWITCH(NULL, 0),
    [OUTPUT_GATE] = SWITCH(NULL, 0),
    [GATE_MATRIX] = SWITCH(NULL, 0),
    [GATE_PER_HEAD] = SWITCH(NULL, 0),
    [SINKS] = SWITCH(NULL, 0),
    [QK_NORM] = SWITCH(NULL, 0),
    [QK_NORM_KIND] = {NULL, PT_QK_NORM_SHARED, 0, PT_QK_NORM_SHARED_WITH_BIAS},

    [WINDOW] = {"sliding_window", 0, 0, PT_MAX_CONTEXT},
    [USE_WINDOW] = SWITCH(NULL, 1),
    [CHUNKED] = SWITCH(NULL, 0),
    [FULL_EVERY] = LAYER_NUMBER(0),
    [FIRST_WINDOW_LAYER] = LAYER_NUMBER(0),
    [WINDOW_LAYERS_END] = LAYER_NUMBER(PT_MAX_LAYERS),

    [KV_RANK] = {NULL, 0, 1, PT_MAX_DIM},
    [Q_RANK] = {NULL, 0, 0, PT_MAX_DIM},
    [NOPE_DIM] = {NULL, 0, 0, PT_MAX_DIM},
    [ROPE_DIM] = {NULL, 0, 0, PT_MAX_DIM},
    [INDEX_HEADS] = {NULL, 0, 1, PT_MAX_MODEL_HEADS},
    [INDEX_DIM] = {NULL, 0, 1, PT_MAX_DIM},
    [INDEX_TOP_K] = {NULL, 0, 1, PT_MAX_CONTEXT},

    [MIXER] = {NULL, 0, 0, PT_BLOCK_CONVOLUTION},
    [ATTENTION_PERIOD] = LAYER_NUMBER(0),
    [ATTENTION_OFFSET] = LAYER_NUMBER(-1),
    [EXPAND] = {NULL, 2, 1, 64},
    [MIXER_HEADS] = {NULL, 0, 1, PT_MAX_MODEL_HEADS},
    [MIXER_HEAD_DIM] = {NULL, 0, 1, PT_MAX_DIM},
    [MIXER_V_DIM] = {NULL, 0, 1, PT_MAX_DIM},
    [MIXER_GROUPS] = {NULL, 0, 1, PT_MAX_MODEL_HEADS},
    [STATE_DIM] = {NULL, 0, 1, PT_MAX_DIM},
    [CONV_KERNEL] = {NULL, 4, 1, 64},
    [CONV_BIAS] = SWITCH(NULL, 0),
    [MIXER_BIAS] = SWITCH(NULL, 0),
    [MIXER_INNER_NORMS] = SWITCH(NULL, 0),
    [MIXER_WIDTH] = {NULL, 0, 1, PT_MAX_WIDTH},
    [DT_RANK] = {NULL, 0, 1, PT_MAX_DIM},

    [HAS_MLP] = SWITCH(NULL, 1),
    [GATED] = SWITCH(NULL, 1),
    [MLP_BIAS] = SWITCH(NULL, 0),
    [WIDTH] = {"intermediate_size", 11008, 1, PT_MAX_WIDTH},

    [EXPERTS] = {NULL, 0, 0, PT_MAX_EXPERTS},
    [TOP_K] = {NULL, 0, 0, PT_MAX_EXPERTS},
    [EXPERT_WIDTH] = {NULL, 0, 1, PT_MAX_WIDTH},
    [EXPERT_BIAS] = SWITCH(NULL, 0),
    [FIRST_EXPERT_LAYER] = LAYER_NUMBER(0),
    [EXPERT_PERIOD] = {NULL, 1, 1, INT32_MAX},
    [EXPERT_OFFSET] = LAYER_NUMBER(-1),
    [SHARED_EXPERTS] = {NULL, 0, 0, 256},
    [SHARED_WIDTH] = {NULL, 0, 0, PT_MAX_WIDTH},
    [SHARED_ROUTER] = SWITCH(NULL, 0),
    [SHARED_BIAS] = SWITCH(NULL, 0),
    [LATENT_WIDTH] = {NULL, 0, 0, PT_MAX_HIDDEN},
};

const pt_family *pt_family_find(const char *model_type) {
    for (const pt_family *family = pt_families; family->model_type; family++) {
        size_t length = strlen(family->model_type);
        if (strncmp(family->model_type, model_type, length) != 0) continue;
        if (!model_type[length] || strcmp(model_type + length, "_text") == 0) return family;
    }
    return NULL;
}

const pt_family *pt_family_of_gguf(const char *architecture) {
    for (const pt_family *family = pt_families; family->model_type; family++)
        for (pt_options name = {family->gguf}; pt_options_next(&name);)
            if (strcmp(name.text, architecture) == 0) return family;
    return NULL;
}

int pt_family_default(const pt_family *family, pt_setting setting) {
    if (family->rules[setting].has_fallback) return family->rules[setting].fallback;
    return family->like ? pt_family_default(pt_family_find(family->like), setting)
                        : common_rules[setting].fallback;
}

static const cJSON *first_present(const cJSON *object, const char *keys) {
    for (pt_options key = {keys}; pt_options_next(&key);) {
        char *dot = strchr(key.text, '.');
        if (dot) *dot = '\0';
        const cJSON *value = pt_json_get(object, key.text);
        if (dot) value = pt_json_get(value, dot + 1);
        if (value) return value;
    }
    return NULL;
}

const cJSON *pt_read_key(const pt_reader *r, const char *keys) {
    return first_present(r->text, keys);
}

static int read_value(pt_reader *r, const cJSON *value, setting_rule rule) {
    if (!value || r->failed) return rule.fallback;
    if (cJSON_IsNull(value) || (cJSON_IsString(value) && strcmp(value->valuestring, "auto") == 0)) return 0;
    if (rule.max == 1 && cJSON_IsBool(value)) return cJSON_IsTrue(value);

    int number = rule.fallback;
    char quote[PT_QUOTE_BYTES];
    r->failed = !pt_json_int_in_file(value, value->string, rule.min, rule.max, &number, r->error);
    if (r->failed && rule.max == 1)
        pt_error_set(r->error, PT_INVALID, "%s is %s; it must be true or false", value->string,
                     pt_json_quote(value, quote));
    return number;
}

int pt_read_int(pt_reader *r, const char *key, int fallback, int max) {
    return read_value(r, pt_read_key(r, key), (setting_rule){key, fallback, 0, max});
}

bool pt_read_switch(pt_reader *r, const char *key, bool fallback) {
    return pt_read_int(r, key, fallback, 1);
}

void pt_warn_if_ignored(pt_reader *r, const char *key, int used) {
    const cJSON *value = pt_read_key(r, key);
    if (cJSON_IsNumber(value) && value->valuedouble != used)
        pt_warn(r->warnings, "%s is %g, but transformers builds this family with %d, which is costed here.",
                key, value->valuedouble, used);
}

void pt_refuse_feature(pt_reader *r, const char *key) {
    const cJSON *value = pt_read_key(r, key);
    if (value && !cJSON_IsNull(value) && !cJSON_IsFalse(value) && cJSON_GetNumberValue(value) != 0)
        pt_reader_fail(r, PT_UNSUPPORTED, "%s changes the model in a way that is not supported", key);
}

int pt_read_draft_layers(const pt_reader *r) {
    for (pt_options key = {"num_nextn_predict_layers|mtp_num_hidden_layers|num_mtp_modules"};
         pt_options_next(&key);) {
        double layers = cJSON_GetNumberValue(pt_read_key(r, key.text));
        if (layers >= 1 && layers <= PT_MAX_LAYERS) return (int)layers;
    }
    return 0;
}

/* Ancestors first, so that the family's own word is the last. */
static void inherit(pt_reader *r, const pt_family *family, setting_rule *rules) {
    if (family->like) inherit(r, pt_family_find(family->like), rules);
    if (family->oddity) r->oddity = family->oddity;
    if (family->names) pt_naming_adopt(&r->names, family->names);
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (family->rules[i].has_keys) rules[i].keys = family->rules[i].keys;
        if (family->rules[i].has_fallback) rules[i].fallback = family->rules[i].fallback;
    }
}

static bool is_main_size(pt_setting setting) {
    return setting == HIDDEN || setting == LAYERS || setting == VOCAB || setting == HEADS;
}

void pt_read_settings(pt_reader *r, const pt_family *family) {
    setting_rule rules[SETTING_COUNT];
    memcpy(rules, common_rules, sizeof rules);
    r->names = pt_llama_names;
    inherit(r, family, rules);

    char assumed[PT_MESSAGE_BYTES / 2] = "";
    for (pt_setting i = 0; i < SETTING_COUNT; i++) {
        const char *keys = rules[i].keys;
        const cJSON *value = i == TIED ? first_present(r->top, keys) : NULL;
        if (!value) value = first_present(r->text, keys);
        r->is[i] = read_value(r, value, rules[i]);
        r->key[i] = value ? value->string : keys;

        bool is_needed = is_main_size(i) || (i >= KV_RANK && rules[i].min && rules[i].fallback);
        if (value && is_needed && !r->is[i] && !r->failed)
            r->failed =
                !pt_json_int_in_file(value, value->string, rules[i].min, rules[i].max, &r->is[i], r->error);
        if (!value && keys && is_main_size(i) && family->rules[i].has_keys && !r->is[i] && !r->failed)
            pt_reader_fail(r, PT_INVALID, "the file has no %s", keys);

        bool matters = is_main_size(i) || i == KV_HEADS || (i == EXPERTS && r->is[HAS_MLP]) ||
                       (i == WIDTH && !rules[EXPERTS].keys);
        size_t used = strlen(assumed);
        if (!value && keys && matters && r->is[i])
            snprintf(assumed + used, sizeof assumed - used, "%s%.*s %d", used ? ", " : "",
                     (int)strcspn(keys, "|"), keys, r->is[i]);
    }
    if (*assumed)
        pt_warn(r->warnings, "The file leaves sizes out, so transformers' defaults for %s apply: %s.",
                family->model_type, assumed);
}

const cJSON *pt_read_layer_entry(pt_reader *r, const char *key, int i) {
    const cJSON *list = pt_read_key(r, key);
    if (!list || cJSON_IsNull(list) || (cJSON_IsArray(list) && !list->child)) return NULL;
    const cJSON *entry = cJSON_IsArray(list) ? cJSON_GetArrayItem(list, i) : NULL;
    if (!entry)
        pt_reader_fail(r, PT_INVALID, "%s must be a list with an entry for each of the %d layers", key,
                       r->is[LAYERS]);
    else if (i == r->is[LAYERS] - 1 && cJSON_GetArraySize(list) > i + 1 + pt_read_draft_layers(r))
        pt_warn(r->warnings, "%s has more entries than the model has layers; the first %d are used.", key,
                i + 1);
    return entry;
}

bool pt_read_layer_flag(pt_reader *r, const char *key, int i, bool fallback) {
    const cJSON *entry = cJSON_IsArray(pt_read_key(r, key)) ? pt_read_layer_entry(r, key, i) : NULL;
    return entry ? cJSON_IsTrue(entry) || entry->valueint != 0 : fallback;
}

bool pt_list_holds(const cJSON *list, int i) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list)
        if (cJSON_IsNumber(item) && item->valuedouble == i) return true;
    return false;
}
