#include "api/engines.h"

#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/documents.h"
#include "api/handlers.h"
#include "base/asset.h"
#include "base/names.h"
#include "formats/engine_fit.h"
#include "formats/fit_seal.h"
#include "place/defaults.h"

extern const pt_asset pt_engine_data[];

cJSON *pt_engines_load(pt_error *error) {
    const pt_asset *file = pt_asset_find(pt_engine_data, "engines/fitted.json");
    return pt_json_parse(file->data, file->size, file->name, error);
}

static bool read_built_in(const pt_app *app, const pt_engine_traits *traits, const pt_hardware *hardware,
                          pt_engine *engine, pt_error *error) {
    *engine = pt_engine_unfitted(traits);
    if (traits->is_roofline) return true;
    const cJSON *fits = pt_json_get(pt_json_get(app->fitted, "engines"), traits->id);
    const cJSON *any = pt_json_get(fits, PT_ANY_CLASS), *fit = pt_json_get(fits, hardware->kernel_class);
    if (!fit) fit = pt_json_get(fits, hardware->device_class);
    const cJSON *devices = fit == any ? NULL : pt_json_get(fit, "devices");
    engine->devices_measured = devices ? devices->valueint : 0;
    return pt_engine_fit_read(fit ? fit : any, engine, error);
}

typedef struct {
    int version;
    bool stored;
    const char *id, *engine, *hardware, *seal;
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
    {PT_FIELD(calibration, serving_constants, JSON), .doc = "in one that release 0.1.0 stored"},
    {PT_FIELD(calibration, bands, JSON), .doc = "for each figure, as a factor"},
    {PT_FIELD(calibration, errors, JSON), .doc = "of the fit"},
    {PT_FIELD(calibration, warnings, JSON), .doc = "from the fit"},
    {PT_FIELD(calibration, seal, TEXT), .max = 32, .doc = "of the fit: shows whether it has been edited"},
    {PT_FIELD(calibration, stored, BOOL), .doc = "set in lists"},
    {0},
};

bool pt_calibration_read(const pt_app *app, const cJSON *json, const pt_hardware *hardware, pt_engine *engine,
                         pt_warnings *warnings, pt_error *error) {
    calibration c;
    if (!pt_fields_read(json, "", pt_calibration_fields, &c, error)) return false;
    const pt_engine_traits *base = pt_engine_find(c.engine);
    if (!base || base->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\"; a calibration refines a real engine, such as llama.cpp or vllm",
                         c.engine);
    pt_engine built_in;
    if (!read_built_in(app, base, hardware, &built_in, error)) return false;
    *engine = built_in;
    engine->devices_measured = 1;
    snprintf(engine->id, sizeof engine->id, "%s", c.id ? c.id : c.engine);
    return pt_engine_fit_read(json, engine, error) &&
           pt_engine_fit_migrate(json, &built_in, engine, warnings, error);
}

static bool refuse_unknown(pt_app *app, const char *id, pt_error *error) {
    pt_nearest nearest = {.typed = id};
    char kept[PT_MAX_ID_BYTES];
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++)
        pt_nearest_offer(&nearest, traits->id);
    pt_documents_offer(app, PT_CALIBRATION, &nearest, kept);
    return pt_refuse(error, "engine",
                     "\"%s\" is not known; the nearest is \"%s\". `GET /api/v1/engines` lists them", id,
                     nearest.best);
}

static bool read_stored(pt_app *app, const char *id, const pt_hardware *hardware, pt_engine *engine,
                        pt_warnings *warnings, pt_error *error) {
    cJSON *json = NULL;
    bool ok = pt_document_find(app, &pt_calibration_type, id, &json, error) &&
              (json || refuse_unknown(app, id, error)) &&
              pt_calibration_read(app, json, hardware, engine, warnings, error);
    const char *timed = pt_json_text(json, "hardware", hardware->id);
    if (strcmp(timed, hardware->id) != 0)
        pt_warn(warnings, "%s was calibrated on %s, so its band is too narrow for other devices.", id, timed);
    else if (!pt_fit_suits(json, hardware))
        pt_warn(warnings,
                "%s was fitted on other rates than %s has now, so its errors and band no longer hold. "
                "Calibrate again.",
                id, timed);
    cJSON_Delete(json);
    return ok;
}

bool pt_engine_resolve(pt_app *app, pt_engine_choice choice, const pt_hardware *hardware, pt_engine *engine,
                       pt_warnings *warnings, pt_error *error) {
    const char *id = choice.id;
    const pt_engine_traits *traits =
        id ? pt_engine_find(id) : pt_engine_default(hardware, choice.packing, choice.kv);
    if (!traits && id) return read_stored(app, id, hardware, engine, warnings, error);
    if (!traits) {
        pt_warn(warnings, "No engine is usual for this device, so times are the ideal roofline: a best case. "
                          "Set `engine` for a forecast.");
        *engine = pt_ideal_engine();
        return true;
    }
    if (!read_built_in(app, traits, hardware, engine, error)) return false;
    if (engine->devices_measured == 1)
        pt_warn(warnings,
                "The constants of %s on this class rest on one device, timed with software of 2024 or "
                "before. Newer releases may be much faster: calibrate on your own timings.",
                traits->id);
    if (!engine->devices_measured && !traits->is_roofline)
        pt_warn(warnings,
                "No measurements of %s on this class of device are known. Its constants from other devices "
                "stand in, with a wider band%s.",
                traits->id, id ? "; it may not even run here" : "");
    return true;
}

bool pt_host_engine_resolve(pt_app *app, const pt_engine *main, const pt_hardware *host, pt_engine *engine,
                            pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    return read_built_in(app, main->traits, host, engine, error);
}

/* The file holds only the fitted constants; the reply has the held ones too. */
static bool write_fits(const pt_app *app, const pt_engine_traits *traits, pt_out *out, pt_error *error) {
    const cJSON *fits = pt_json_get(pt_json_get(app->fitted, "engines"), traits->id), *fit;
    pt_out_object(out, "fits");
    cJSON_ArrayForEach (fit, fits) {
        pt_engine engine = pt_engine_unfitted(traits);
        if (!pt_engine_fit_read(fit, &engine, error)) return false;
        pt_out_object(out, fit->string);
        pt_out_tree(out, "rows", pt_json_get(fit, "rows"));
        pt_out_tree(out, "devices", pt_json_get(fit, "devices"));
        pt_engine_fit_write(out, &engine, PT_ALL_CONSTANTS);
        pt_out_end(out);
    }
    pt_out_end(out);
    return true;
}

static void write_fitted(pt_out *out, const char *key, unsigned on) {
    pt_out_array(out, key);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        if (pt_constants[i].fitted & on) pt_out_plain(out, NULL, pt_constants[i].name);
    pt_out_end(out);
}

static void write_meanings(pt_out *out) {
    pt_out_object(out, "constants");
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) pt_out_string(out, pt_constants[i].name, pt_constants[i].doc);
    pt_out_end(out);
    write_fitted(out, "fitted", PT_ON_GPUS);
    write_fitted(out, "fitted_on_hosts", PT_ON_HOSTS);
}

bool pt_api_engines(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_pool usual = {0};
    if (!pt_request_is_plain(request, error) || !pt_hardware_resolve(app, NULL, &usual.hardware, error))
        return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "engines");
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++) {
        pt_out_object(out, NULL);
        pt_out_string(out, "id", traits->id);
        pt_out_string(out, "summary", traits->summary);
        usual.engine.traits = traits;
        if (!traits->is_roofline) {
            pt_out_number(out, "chunk_tokens", pt_default_chunk(&usual));
            if (!write_fits(app, traits, out, error)) return false;
        }
        pt_out_end(out);
    }
    bool ok = pt_documents_finish_list(app, &pt_calibration_type, NULL, out, error);
    write_meanings(out);
    pt_out_end(out);
    return ok;
}
