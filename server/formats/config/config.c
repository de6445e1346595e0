#include "formats/config/config.h"

#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "formats/config/family.h"

enum { MAX_LAYER_VALUES = 1 << 25 };

static void refuse_typeless(const cJSON *file, pt_error *error) {
    const char *is = pt_json_get(file, "weight_map") ? "an index of safetensors"
                     : pt_json_get(file, "quantization") || pt_json_get(file, "bits")
                         ? "a quantiser's settings"
                         : NULL;
    if (is)
        pt_error_set(error, PT_INVALID,
                     "the file has no model_type; it is %s, so give it with the config.json", is);
    else
        pt_error_set(error, PT_INVALID, "the model has no model_type, so it is no Hugging Face config.json");
}

/* No other family is suggested: those that are spelt alike are seldom built alike. */
static const pt_family *find_family(const cJSON *config, pt_error *error) {
    bool is_mistral = pt_json_get(config, "dim") && pt_json_get(config, "n_layers") &&
                      pt_json_get(config, "hidden_dim") && pt_json_get(config, "n_heads");
    const char *model_type =
        is_mistral && !pt_json_get(config, "hidden_size") && !pt_json_get(config, "architectures")
            ? "mistral_params"
            : pt_json_text(config, "model_type", NULL);
    if (!model_type) {
        refuse_typeless(config, error);
        return NULL;
    }
    const pt_family *family = pt_family_find(model_type);
    if (family) return family;
    const char *inner = pt_json_text(pt_json_get(config, "text_config"), "model_type", "");
    pt_error_set(error, PT_UNSUPPORTED,
                 "model_type \"%.64s\" is not supported%s. `GET /api/v1/models` lists the families",
                 model_type,
                 pt_family_find(inner) ? ", but its text_config is: send that alone to cost the text" : "");
    return NULL;
}

static void warn_of_assumptions(const pt_reader *r) {
    const pt_model *model = r->model;
    if (model->use != PT_GENERATOR && r->text != r->top)
        pt_warn(
            r->warnings,
            "Only the vision tower is costed; for the text tower, send text_config as a clip_text_model.");
    if (model->use == PT_GENERATOR && cJSON_IsObject(pt_json_get(r->top, "vision_config")) &&
        model->tower_parameters == 0 && !r->has_measured_towers)
        pt_warn(r->warnings, "The file does not give the vision tower's sizes, so its memory is left out.");
    if (model->embedding.formats[PT_ROLE_EMBEDDING].type == PT_F32)
        pt_warn(r->warnings, "The checkpoint is float32. Engines usually load it in 16 bits: for that, set "
                             "`weights` to bf16.");
    if (model->draft_layers)
        pt_warn(r->warnings, "Multi-token-prediction layers are left out of the model's size; only "
                             "speculation, with `draft_tokens`, and training, with `mtp_layers`, use them.");
}

static void refuse_other_uses(pt_reader *r) {
    const cJSON *both_ways = pt_json_get(r->text, "use_bidirectional_attention");
    if (cJSON_IsTrue(both_ways) ||
        (cJSON_IsString(both_ways) && both_ways->valuestring[0] == 'a')) /* "all" */
        pt_reader_fail(r, PT_UNSUPPORTED,
                       "use_bidirectional_attention makes this an encoder; only decoders are costed");
    if (pt_read_switch(r, "add_cross_attention", false))
        pt_reader_fail(r, PT_UNSUPPORTED,
                       "add_cross_attention is not supported; only plain decoders are costed");
}

/* A quantiser's settings may name every module, and have a limit of their own (pattern.c). */
static int64_t count_values(const cJSON *json) {
    int64_t count = 1;
    for (const cJSON *inner = json->child; inner; inner = inner->next)
        count += inner->string && strncmp(inner->string, "quantiz", 7) == 0 ? 1 : count_values(inner);
    return count;
}

/* Each layer looks its settings up afresh. */
static void refuse_bulk(pt_reader *r) {
    int64_t values = count_values(r->top);
    if (values * r->is[LAYERS] > MAX_LAYER_VALUES)
        pt_reader_fail(
            r, PT_INVALID,
            "the config has %lld values and %d layers, and the limit of their product is 2^25; leave "
            "out what does not describe the model",
            (long long)values, r->is[LAYERS]);
}

static void read_beyond_layers(pt_reader *r) {
    r->model->draft_layers = pt_read_draft_layers(r);
    pt_read_towers(r);
    if (r->files && !r->failed) pt_read_weights(r);
}

static void read_model(pt_reader *r, const pt_family *family) {
    pt_read_settings(r, family);
    refuse_other_uses(r);
    pt_refuse_other_drafts(r);
    if (!r->failed) refuse_bulk(r);
    if (r->oddity->settle && !r->failed) r->oddity->settle(r);
    if (r->failed) return;
    r->model = pt_model_new(r->is[LAYERS]);
    if (!r->model) {
        pt_reader_fail(r, PT_INTERNAL, "out of memory");
        return;
    }
    pt_build_layers(r);
    if (!r->failed && !pt_model_validate(r->model, r->error)) {
        pt_error_blame_file(r->error, "model");
        r->failed = true;
    }
    if (r->failed) return;

    pt_read_quantization(r);
    if (pt_is_eagle(r))
        pt_read_eagle(r);
    else if (r->model->use == PT_GENERATOR)
        read_beyond_layers(r);
    warn_of_assumptions(r);
    const char *model_type = pt_json_text(r->top, "model_type", family->model_type);
    const char *name = pt_json_text(r->top, "name", pt_json_text(r->top, "_name_or_path", ""));
    snprintf(r->model->family, sizeof r->model->family, "%s", model_type);
    if (!*name) name = r->model->is_draft_head ? "EAGLE head" : model_type;
    snprintf(r->model->name, sizeof r->model->name, "%s", name);
    /* Not _name_or_path, which in a quantised checkpoint often names the original. */
    pt_model_set_checkpoint(r->model, pt_json_text(r->top, "repository", ""));
    r->model->warnings = *r->warnings;
}

pt_model *pt_config_read(const cJSON *config, const pt_files *beside, pt_error *error) {
    const cJSON *nested = pt_json_get(config, "transformer_layer_config"); /* the speculators library's */
    const pt_family *family = find_family(cJSON_IsObject(nested) ? nested : config, error);
    if (!cJSON_IsObject(nested))
        nested = pt_json_get(config, family && family->part ? family->part : "text_config");
    if (family && family->wraps_any && pt_json_get(nested, "model_type")) family = find_family(nested, error);
    if (!family) return NULL;

    static const pt_oddity none = {0};
    pt_warnings warnings;
    warnings.count = 0;
    pt_reader r = {
        config,        cJSON_IsObject(nested) ? nested : config, &none, beside, .warnings = &warnings,
        .error = error};
    read_model(&r, family);
    if (!r.failed) return r.model;
    pt_model_free(r.model);
    return NULL;
}

static bool is_listed(const char *names, const char *name) {
    for (pt_options listed = {names}; pt_options_next(&listed);)
        if (strcmp(listed.text, name) == 0) return true;
    return false;
}

/* Failing the usual names, the one JSON file that is nothing else: a browser saves it as "config (1).json".
 */
static const pt_file *find_config(const pt_files *files) {
    for (pt_options name = {PT_CONFIG_FILES}; pt_options_next(&name);)
        if (pt_files_find(files, name.text)) return pt_files_find(files, name.text);
    const pt_file *found = NULL;
    for (const pt_file *file = files->at; file < files->at + files->count; file++) {
        if (pt_has_suffix(file->name, ".safetensors") ||
            is_listed(PT_QUANTISER_FILES "|" PT_INDEX_FILES, file->name))
            continue;
        if (found) return NULL;
        found = file;
    }
    return found;
}

pt_model *pt_checkpoint_read(const pt_files *files, pt_error *error) {
    const pt_file *file = find_config(files);
    if (!file) {
        pt_error_set(error, PT_INVALID, "none of the files is a config.json, which the others go with");
        return NULL;
    }
    cJSON *config = pt_json_parse(file->bytes, file->size, file->name, error);
    pt_model *model = config ? pt_config_read(config, files, error) : NULL;
    cJSON_Delete(config);
    return model;
}
