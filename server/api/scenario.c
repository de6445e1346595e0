#include "api/scenario.h"

#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "base/names.h"
#include "model/quantise.h"

const char *const pt_kv_names[] = {"f16",  "bf16", "f32",  "fp8",    "q8_0", "q5_1",
                                   "q5_0", "q4_1", "q4_0", "iq4_nl", NULL};

#define SETUP(member, kind)                                                                                  \
    .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(pt_scenario, setup.member)

const pt_field pt_setup_fields[] = {
    {"model", .type = PT_FIELD_JSON, offsetof(pt_scenario, model_json), .shape = PT_SHAPE_MODEL,
     .required = true, .doc = "a preset's id, a config.json as an object, or a spec"},
    {PT_FIELD(pt_scenario, overrides, JSON), .members = pt_override_fields,
     .doc = "what-ifs on the model, such as {\"kv_heads\": 1}"},
    {PT_FIELD(pt_scenario, hardware, JSON), .shape = PT_SHAPE_DEVICE,
     .doc = "a profile's id, or the profile itself in JSON; by default h100-sxm"},
    {PT_FIELD(pt_scenario, engine, TEXT), .max = 64,
     .doc = "how work becomes time; by default the device's usual engine"},
    {PT_FIELD(pt_scenario, weights, CHOICE), .choices = pt_scheme_names, .doc = "how the weights are stored"},
    {PT_FIELD(pt_scenario, kv, CHOICE), .choices = pt_kv_names, .doc = "how the cache is stored"},
    {SETUP(flash_attention, BOOL), true, .doc = "false: scores go through memory"},
    {SETUP(kv_cache, BOOL), true, .doc = "false: each step recomputes the whole sequence"},
    {SETUP(tensor_parallel, INT), 1, 1, PT_MAX_TENSOR_PARALLEL, .doc = "devices that split each layer"},
    {SETUP(pipeline_parallel, INT), 1, 1, PT_MAX_STAGES, .doc = "stages that split the layers"},
    {SETUP(expert_parallel, INT), 1, 1, PT_MAX_TENSOR_PARALLEL,
     .doc = "how many of the `tensor_parallel` devices split the experts by number"},
    {SETUP(chunk_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .doc = "tokens of prefill in one step, like llama.cpp's -ub; by default the engine's own"},
    {SETUP(memory_fraction, REAL), 0.9, 0.001, 1, .doc = "the share of a device's memory that may be used"},
    {0},
};

const pt_field pt_workload_fields[] = {
    {PT_FIELD(pt_workload, batch, INT), 1, 1, PT_MAX_SEQUENCES, .doc = "sequences in a step"},
    {PT_FIELD(pt_workload, prompt_tokens, INT), 1024, 1, PT_MAX_LENGTH, .doc = "of each sequence"},
    {PT_FIELD(pt_workload, output_tokens, INT), 256, 1, PT_MAX_LENGTH, .doc = "of each sequence"},
    {PT_FIELD(pt_workload, cached_tokens, INT), 0, 0, PT_MAX_LENGTH, .doc = "in the cache before the prompt"},
    {PT_FIELD(pt_workload, context, INT), 0, 1, PT_MAX_CONTEXT,
     .doc = "keys that the decoded token attends to; by default the sum of the other three"},
    {0},
};

static pt_model *make_model(const cJSON *json, const pt_overrides *what_ifs, bool must_generate,
                            pt_error *error) {
    pt_model *model = pt_model_resolve(json, error);
    if (model && (!pt_overrides_any(what_ifs) || pt_model_override(model, what_ifs, error)) &&
        (!must_generate || pt_model_generates(model, error)))
        return model;
    pt_model_free(model);
    return NULL;
}

pt_model *pt_any_model_with_overrides(const cJSON *json, const cJSON *overrides, pt_error *error) {
    pt_overrides what_ifs;
    return pt_overrides_read(overrides, &what_ifs, error) ? make_model(json, &what_ifs, false, error) : NULL;
}

pt_model *pt_model_with_overrides(const cJSON *json, const cJSON *overrides, pt_error *error) {
    pt_overrides what_ifs;
    return pt_overrides_read(overrides, &what_ifs, error) ? make_model(json, &what_ifs, true, error) : NULL;
}

bool pt_schemes_read(const cJSON *given, const char *const *usual, int schemes[PT_MAX_TRIED_SCHEMES],
                     int *count, pt_error *error) {
    if (!given) {
        for (*count = 0; usual[*count]; ++*count)
            schemes[*count] = pt_name_index(pt_scheme_names, usual[*count]);
        return true;
    }
    *count = cJSON_IsArray(given) ? cJSON_GetArraySize(given) : 1;
    if (*count < 1 || *count > PT_MAX_TRIED_SCHEMES)
        return pt_refuse(error, "weights", "must list 1 to %d formats", PT_MAX_TRIED_SCHEMES);
    pt_field field = {"weights", .type = PT_FIELD_CHOICE, .choices = pt_scheme_names};
    for (int i = 0; i < *count; i++)
        if (!pt_field_set(&field, cJSON_IsArray(given) ? cJSON_GetArrayItem(given, i) : given, "",
                          &schemes[i], error))
            return false;
    return true;
}

int pt_apply_scheme(pt_model *model, int scheme, const pt_engine *engine, pt_warnings *warnings) {
    pt_model_quantise(model, scheme);
    bool is_gguf_already = model->embedding.formats[PT_ROLE_NORM].type == PT_F32;
    if (!engine->ggml || is_gguf_already) return scheme;
    pt_model_totals totals = pt_model_total(model);
    if (totals.main_format.type != PT_MXFP4 || totals.active_parameters == totals.parameters) return scheme;
    scheme = pt_name_index(pt_scheme_names, "mxfp4_moe");
    pt_model_quantise(model, scheme);
    pt_warn(warnings, "llama.cpp runs this model as mxfp4_moe: the experts in MXFP4 and the rest in q8_0.");
    return scheme;
}

bool pt_scenario_deploy(pt_scenario *s, pt_error *error) {
    pt_deployment_release(&s->deployment);
    return pt_deploy(&s->deployment, s->model, &s->setup, &s->warnings, error);
}

bool pt_scenario_reshape(pt_scenario *s, pt_error *error) {
    pt_deployment_release(&s->deployment);
    pt_model_free(s->model);
    s->model = make_model(s->model_json, &s->what_ifs, true, error);
    if (!s->model) return false;
    for (int i = 0; i < s->model->warnings.count; i++)
        pt_warn(&s->warnings, "%s", s->model->warnings.text[i]);
    s->weights = pt_apply_scheme(s->model, s->weights, &s->setup.engine, &s->warnings);
    return pt_scenario_deploy(s, error);
}

void pt_scenario_warn_of_lending(pt_scenario *s, const pt_memory *memory) {
    double lent_bytes = s->setup.hardware.memory_bytes * pt_hardware_lent_share(&s->setup.hardware);
    if (memory->fits && memory->total_bytes > lent_bytes)
        pt_warn(&s->warnings,
                "macOS lends the GPU only about %.3g GiB; more than that fits only if iogpu.wired_limit_mb "
                "is raised.",
                lent_bytes / PT_GIB);
}

static bool fill(pt_app *app, const cJSON *fields, pt_binding extra, pt_scenario *s, pt_error *error) {
    pt_binding bindings[] = {{pt_setup_fields, s}, {pt_workload_fields, &s->workload}, extra, {0}};
    if (!pt_fields_read_all(fields, "", bindings, error) ||
        !pt_overrides_read(s->overrides, &s->what_ifs, error) ||
        !pt_hardware_resolve(app, s->hardware, &s->setup.hardware, error) ||
        !pt_engine_resolve(app, s->engine, &s->setup.hardware, &s->setup.engine, &s->warnings, error))
        return false;
    pt_format_parse(pt_kv_names[s->kv], &s->setup.kv);
    return pt_scenario_reshape(s, error);
}

pt_scenario *pt_scenario_read(pt_app *app, const cJSON *fields, pt_binding extra, pt_error *error) {
    pt_scenario *scenario = calloc(1, sizeof *scenario);
    if ((scenario || pt_fail_memory(error)) && fill(app, fields, extra, scenario, error)) return scenario;
    pt_scenario_free(scenario);
    return NULL;
}

void pt_scenario_free(pt_scenario *scenario) {
    if (!scenario) return;
    pt_deployment_release(&scenario->deployment);
    pt_model_free(scenario->model);
    free(scenario);
}
