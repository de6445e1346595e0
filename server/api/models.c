#include <string.h>

#include "api/catalog.h"
#include "api/handlers.h"
#include "api/presets.h"
#include "api/scenario_fields.h"
#include "base/names.h"
#include "formats/config/config.h"
#include "formats/config/family.h"
#include "formats/gguf/gguf.h"
#include "formats/model_out.h"
#include "formats/safetensors.h"
#include "formats/spec.h"
#include "model/quantise.h"

static pt_model *read_object(const cJSON *json, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    if (cJSON_IsObject(json)) {
        pt_model *model = pt_is_spec(json) ? pt_spec_read(json, error) : pt_config_read(json, NULL, error);
        if (!model) pt_error_blame(error, "model");
        return model;
    }
    pt_error_set_field(error, "model",
                       "is %s; it must be a preset's id, a config.json as an object, or a spec",
                       pt_json_quote(json, quote));
    return NULL;
}

static pt_model *read_text(const char *bytes, size_t size, pt_error *error) {
    cJSON *json = pt_json_parse(bytes, size, "the file", error);
    pt_model *model = json ? read_object(json, error) : NULL;
    cJSON_Delete(json);
    return model;
}

pt_model *pt_model_or_head(const cJSON *value, pt_error *error) {
    if (!cJSON_IsString(value)) return read_object(value, error);
    const char *typed = value->valuestring;
    const pt_asset *preset;
    if (!pt_preset_find(typed, &preset, error)) return NULL;
    if (!preset) {
        pt_error_set_field(error, "model",
                           "\"%.64s\" is not a preset; the nearest is \"%s\". For another model, send its "
                           "config.json as an object",
                           typed, pt_preset_nearest(typed));
        return NULL;
    }
    pt_model *model = read_text(preset->data, preset->size, error);
    if (model && strchr(typed, '/')) pt_model_set_checkpoint(model, typed);
    return model;
}

static bool stands_alone(const pt_model *model, pt_error *error) {
    return !model->is_draft_head ||
           pt_refuse(
               error, "model",
               "is an EAGLE head, which cannot run without the model that it drafts for; name that one, "
               "and give the head as `draft_model`");
}

pt_model *pt_model_resolve(const cJSON *value, const pt_overrides *what_ifs, pt_error *error) {
    pt_model *model = pt_model_or_head(value, error);
    if (model && stands_alone(model, error) &&
        (!pt_overrides_any(what_ifs) || pt_model_override(model, what_ifs, error)))
        return model;
    pt_model_free(model);
    return NULL;
}

bool pt_model_generates(const pt_model *model, pt_error *error) {
    return model->use == PT_GENERATOR || pt_fail_in(error, "model", PT_UNSUPPORTED,
                                                    "model_type \"%s\" is an encoder, which generates no "
                                                    "tokens; only `POST /api/v1/training` costs it",
                                                    model->family);
}

bool pt_api_models(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app;
    if (!pt_request_is_plain(request, error)) return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "models");
    for (const pt_asset *preset = pt_presets; preset->name; preset++) {
        pt_model *model = read_text(preset->data, preset->size, error);
        if (!model) return false;
        pt_out_object(out, NULL);
        pt_out_string(out, "id", preset->name);
        pt_out_string(out, "repository", model->checkpoint);
        pt_write_model_totals(out, model);
        pt_out_end(out);
        pt_model_free(model);
    }
    pt_out_end(out);
    pt_out_array(out, "families");
    for (const pt_family *family = pt_families; family->model_type; family++)
        pt_out_string(out, NULL, family->model_type);
    pt_out_end(out);
    pt_out_array(out, "gguf_architectures");
    for (const pt_family *family = pt_families; family->model_type; family++)
        for (pt_options name = {family->gguf}; pt_options_next(&name);) pt_out_string(out, NULL, name.text);
    pt_out_end(out);
    pt_out_names(out, "weights", pt_scheme_names);
    pt_out_names(out, "kv", pt_kv_names);
    pt_out_names(out, "sweep_fields", pt_sweep_paths);
    pt_out_end(out);
    return true;
}

typedef struct {
    int weights;
    bool encoders, spec_only;
} inspection;

const pt_field pt_inspect_fields[] = {
    {PT_FIELD(inspection, weights, CHOICE), .choices = pt_scheme_names,
     .doc = "read it as if it were stored so"},
    {PT_FIELD(inspection, encoders, BOOL), .doc = "also read a model that can only be trained"},
    {PT_FIELD(inspection, spec_only, BOOL),
     .doc = "give just the spec, even of an encoder or of a quantisation that is not understood"},
    {0},
};

static pt_model *read_form(const char *bytes, size_t size, pt_error *error) {
    pt_files files = {0};
    pt_model *model = NULL;
    if (pt_files_of_form(&files, bytes, size, error)) {
        const pt_file *first = files.at;
        bool is_alone = files.count == 1 && !pt_has_suffix(first->name, ".safetensors");
        if (files.count &&
            pt_is_gguf(first->bytes, first->size)) /* its parts are found by their own starts */
            model = pt_gguf_read(
                first->bytes,
                (size_t)(first[files.count - 1].bytes - first->bytes) + first[files.count - 1].size, error);
        else
            model =
                is_alone ? read_text(first->bytes, first->size, error) : pt_checkpoint_read(&files, error);
    }
    pt_files_release(&files);
    return model;
}

static pt_model *read_upload(const pt_request *request, pt_error *error) {
    const char *bytes = request->body;
    size_t size = request->body_size;
    if (request->files) return pt_checkpoint_read(request->files, error);
    if (pt_is_form(bytes, size)) return read_form(bytes, size, error);
    if (pt_is_gguf(bytes, size)) return pt_gguf_read(bytes, size, error);
    if (!pt_safetensors_header_bytes(bytes, size)) return read_text(bytes, size, error);
    pt_error_set(error, PT_INVALID,
                 "the file holds only weights; give it with the config.json that lies beside it");
    return NULL;
}

bool pt_api_inspect(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app;
    inspection asked;
    if (!pt_fields_read(request->fields, "", pt_inspect_fields, &asked, error)) return false;
    pt_model *model = read_upload(request, error);
    if (!model) pt_error_blame(error, "model");
    bool ok = model && (asked.spec_only || ((asked.encoders || pt_model_generates(model, error)) &&
                                            pt_model_check_scheme(model, asked.weights, error)));
    if (ok) {
        pt_model_quantise(model, asked.weights);
        pt_out_object(&reply->out, NULL);
        if (!asked.spec_only) pt_write_model(&reply->out, model);
        pt_spec_write(&reply->out, "spec", model);
        pt_out_warnings(&reply->out, &model->warnings);
        pt_out_end(&reply->out);
    }
    pt_model_free(model);
    return ok;
}
