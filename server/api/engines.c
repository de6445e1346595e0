#include "api/engines.h"

#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "api/documents.h"
#include "api/handlers.h"
#include "base/asset.h"
#include "base/names.h"
#include "formats/engine_fit.h"

extern const pt_asset pt_engine_data[];

static const struct {
    const char *id;
    int chunk_tokens; /* 0: a roofline */
    bool ggml;
    const char *summary;
} engines[] = {
    {"vllm", 8192, false, "vLLM"},
    {"sglang", 8192, false, "SGLang"},
    {"tensorrt-llm", 8192, false, "TensorRT-LLM"},
    {"llama.cpp", 512, true, "llama.cpp, and what is built on it, such as Ollama and LM Studio"},
    {"gpt-fast", 8192, false, "PyTorch with torch.compile, as in gpt-fast"},
    {"ideal", 0, false, "Each op takes the larger of its compute and memory time at the device's peaks"},
    {"additive", 0, false, "Each op takes its compute time plus its memory time at the device's peaks"},
};

static const char *usual_engine(const pt_hardware *hardware) {
    static const char *const servers[] = {"nvidia-dc", "amd-dc", "tpu", "gaudi", NULL};
    static const char *const desktops[] = {"nvidia-rtx", "amd-radeon", "apple", "unified", NULL};
    if (pt_name_index(servers, hardware->device_class) >= 0) return "vllm";
    return pt_name_index(desktops, hardware->device_class) >= 0 ? "llama.cpp" : NULL;
}

cJSON *pt_engines_load(pt_error *error) {
    const pt_asset *file = pt_asset_find(pt_engine_data, "engines/fitted.json");
    return pt_json_parse(file->data, file->size, file->name, error);
}

static int index_of(const char *id) {
    for (int i = 0; i < (int)PT_COUNT(engines); i++)
        if (strcmp(engines[i].id, id) == 0) return i;
    return -1;
}

bool pt_engine_is_built_in(const char *id) {
    return index_of(id) >= 0;
}

static bool read_built_in(const pt_app *app, int index, const pt_hardware *hardware, pt_engine *engine,
                          pt_error *error) {
    *engine = pt_roofline(strcmp(engines[index].id, "additive") == 0);
    if (!engines[index].chunk_tokens) return true;
    snprintf(engine->id, sizeof engine->id, "%s", engine->base = engines[index].id);
    engine->is_roofline = false;
    engine->ggml = engines[index].ggml;
    engine->chunk_tokens = engines[index].chunk_tokens;
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) engine->constants[i] = pt_constants[i].guess;

    const cJSON *fits = pt_json_get(pt_json_get(app->fitted, "engines"), engine->id),
                *any = pt_json_get(fits, PT_ANY_CLASS);
    const cJSON *fit = pt_json_get(fits, hardware->kernel_class);
    const cJSON *devices = fit == any ? NULL : pt_json_get(fit, "devices");
    engine->devices_measured = devices ? devices->valueint : 0;
    return pt_engine_fit_read(fit ? fit : any, engine, error);
}

typedef struct {
    int version;
    bool stored;
    const char *id, *engine, *hardware;
    const cJSON *constants, *serving_constants, *bands, *errors, *warnings;
} calibration;

const pt_field pt_calibration_fields[] = {
    {PT_FIELD(calibration, version, INT), PT_DOCUMENT_VERSION, 1, PT_DOCUMENT_VERSION,
     .doc = "of this format"},
    {PT_FIELD(calibration, id, TEXT), .max = PT_MAX_ID_BYTES - 1,
     .doc = "what a scenario names as its engine"},
    {PT_FIELD(calibration, engine, TEXT), .max = PT_MAX_ID_BYTES, .required = true,
     .doc = "the engine that it refines"},
    {PT_FIELD(calibration, hardware, TEXT), .max = PT_MAX_ID_BYTES, .doc = "the device that was timed"},
    {PT_FIELD(calibration, constants, JSON), .doc = "those left out are the engine's own"},
    {PT_FIELD(calibration, serving_constants, JSON), .doc = "where continuous batching differs"},
    {PT_FIELD(calibration, bands, JSON), .doc = "for each figure, as a factor"},
    {PT_FIELD(calibration, errors, JSON), .doc = "of the fit"},
    {PT_FIELD(calibration, warnings, JSON), .doc = "from the fit"},
    {PT_FIELD(calibration, stored, BOOL), .doc = "set in lists"},
    {0},
};

bool pt_calibration_read(const pt_app *app, const cJSON *json, const pt_hardware *hardware, pt_engine *engine,
                         pt_error *error) {
    calibration c;
    if (!pt_fields_read(json, "", pt_calibration_fields, &c, error)) return false;
    int base = index_of(c.engine);
    if (base < 0 || !engines[base].chunk_tokens)
        return pt_refuse(error, "engine",
                         "is \"%s\"; a calibration refines a real engine, such as llama.cpp or vllm",
                         c.engine);
    if (!read_built_in(app, base, hardware, engine, error)) return false;
    engine->devices_measured = 1;
    snprintf(engine->id, sizeof engine->id, "%s", c.id ? c.id : c.engine);
    return pt_engine_fit_read(json, engine, error);
}

static bool refuse_unknown(pt_app *app, const char *id, pt_error *error) {
    pt_nearest nearest = {.typed = id};
    char kept[PT_MAX_ID_BYTES];
    for (size_t i = 0; i < PT_COUNT(engines); i++) pt_nearest_offer(&nearest, engines[i].id);
    pt_documents_offer(app, PT_CALIBRATION, &nearest, kept);
    return pt_refuse(error, "engine",
                     "\"%s\" is not known; the nearest is \"%s\". `GET /api/v1/engines` lists them", id,
                     nearest.best);
}

static bool read_stored(pt_app *app, const char *id, const pt_hardware *hardware, pt_engine *engine,
                        pt_warnings *warnings, pt_error *error) {
    cJSON *json = NULL;
    bool ok = pt_document_find(app, PT_CALIBRATION, id, &json, error) &&
              (json || refuse_unknown(app, id, error)) &&
              pt_calibration_read(app, json, hardware, engine, error);
    const char *timed = pt_json_text(json, "hardware", hardware->id);
    if (strcmp(timed, hardware->id) != 0)
        pt_warn(warnings, "%s was calibrated on %s, so its band is too narrow for other devices.", id, timed);
    cJSON_Delete(json);
    return ok;
}

bool pt_engine_resolve(pt_app *app, const char *id, const pt_hardware *hardware, pt_engine *engine,
                       pt_warnings *warnings, pt_error *error) {
    if (!id) id = usual_engine(hardware);
    if (!id) {
        pt_warn(warnings, "No engine is usual for this device, so times are the ideal roofline: a best case. "
                          "Set `engine` for a forecast.");
        id = "ideal";
    }
    if (!pt_engine_is_built_in(id)) return read_stored(app, id, hardware, engine, warnings, error);
    if (!read_built_in(app, index_of(id), hardware, engine, error)) return false;
    if (engine->devices_measured == 1)
        pt_warn(warnings,
                "The constants of %s on this class rest on one device, timed with software of 2024 or "
                "before. Newer releases may be much faster: calibrate on your own timings.",
                id);
    if (!engine->devices_measured && !engine->is_roofline)
        pt_warn(warnings,
                "No measurements of %s on this class of device are known. Its constants from other devices "
                "stand in, with a wider band; it may not even run here.",
                id);
    return true;
}

bool pt_api_engines(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "engines");
    for (size_t i = 0; i < PT_COUNT(engines); i++) {
        pt_out_object(out, NULL);
        pt_out_string(out, "id", engines[i].id);
        pt_out_string(out, "summary", engines[i].summary);
        if (engines[i].chunk_tokens) {
            pt_out_number(out, "chunk_tokens", engines[i].chunk_tokens);
            pt_out_tree(out, "fits", pt_json_get(pt_json_get(app->fitted, "engines"), engines[i].id));
        }
        pt_out_end(out);
    }
    bool ok = pt_documents_finish_list(app, PT_CALIBRATION, out, error);
    pt_out_object(out, "constants");
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) pt_out_string(out, pt_constants[i].name, pt_constants[i].doc);
    pt_out_end(out);
    pt_out_end(out);
    return ok;
}
