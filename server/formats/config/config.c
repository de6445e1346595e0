#include "formats/config/config.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "formats/config/family.h"

static const pt_family *find_family(const cJSON *config, pt_error *error) {
    const char *model_type = pt_json_text(config, "model_type", NULL);
    if (!model_type) {
        pt_error_set(error, PT_INVALID, "the model has no model_type, so it is no Hugging Face config.json");
        return NULL;
    }
    const pt_family *family = pt_family_find(model_type);
    if (family) return family;

    pt_nearest nearest = {.typed = model_type};
    for (family = pt_families; family->model_type; family++) pt_nearest_offer(&nearest, family->model_type);
    const char *inner = pt_json_text(pt_json_get(config, "text_config"), "model_type", "");
    pt_error_set(error, PT_UNSUPPORTED,
                 "model_type \"%.64s\" is not supported; the nearest name is \"%s\". To cost it as a known "
                 "family on purpose, %s. `GET /api/v1/models` lists the families",
                 model_type, nearest.best,
                 pt_family_find(inner) ? "send its text_config alone"
                                       : "set model_type to that family, such as \"llama\"");
    return NULL;
}

static void warn_of_parts_left_out(const pt_reader *r) {
    if (r->model->use != PT_GENERATOR && r->text != r->top)
        pt_warn(
            r->warnings,
            "Only the vision tower is costed; for the text tower, send text_config as a clip_text_model.");
    static const char *const extra_layers[] = {"num_nextn_predict_layers", "mtp_num_hidden_layers",
                                               "num_mtp_modules"};
    for (size_t i = 0; i < PT_COUNT(extra_layers); i++)
        if (cJSON_GetNumberValue(pt_json_get(r->text, extra_layers[i])) > 0)
            pt_warn(r->warnings,
                    "Multi-token-prediction layers are left out; only speculative decoding loads them.");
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

static void read_model(pt_reader *r, const pt_family *family) {
    pt_read_settings(r, family);
    refuse_other_uses(r);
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
    if (r->model->use == PT_GENERATOR) pt_read_towers(r);
    warn_of_parts_left_out(r);
    const char *model_type = pt_json_text(r->top, "model_type", "");
    const char *name = pt_json_text(r->top, "name", pt_json_text(r->top, "_name_or_path", ""));
    snprintf(r->model->family, sizeof r->model->family, "%s", model_type);
    snprintf(r->model->name, sizeof r->model->name, "%s", *name ? name : model_type);
    /* Not _name_or_path, which in a quantised checkpoint often names the original. */
    pt_model_set_checkpoint(r->model, pt_json_text(r->top, "repository", ""));
    r->model->warnings = *r->warnings;
}

pt_model *pt_config_read(const cJSON *config, pt_error *error) {
    const pt_family *family = find_family(config, error);
    const cJSON *nested = pt_json_get(config, family && family->part ? family->part : "text_config");
    if (family && family->wraps_any && pt_json_get(nested, "model_type")) family = find_family(nested, error);
    if (!family) return NULL;

    static const pt_oddity none = {0};
    pt_warnings warnings;
    warnings.count = 0;
    pt_reader r = {config, cJSON_IsObject(nested) ? nested : config, &none, .warnings = &warnings,
                   .error = error};
    read_model(&r, family);
    if (!r.failed) return r.model;
    pt_model_free(r.model);
    return NULL;
}
