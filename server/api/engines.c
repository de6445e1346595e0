#include "api/engines.h"

#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/documents.h"
#include "base/asset.h"
#include "base/names.h"
#include "formats/engine_fit.h"
#include "formats/fit_seal.h"

extern const pt_asset pt_engine_data[];

/* Far above any file of timings: a count beyond it was typed in. */
enum { MOST_CALIBRATED_ROWS = 1000000 };

cJSON *pt_engines_load(pt_error *error) {
    const pt_asset *file = pt_asset_find(pt_engine_data, "engines/fitted.json");
    return pt_json_parse(file->data, file->size, file->name, error);
}

typedef struct {
    int version;
    bool stored, on_cpu;
    const char *id, *engine, *hardware, *host, *seal;
    const cJSON *constants, *serving_constants, *bands, *host_constants, *host_bands, *errors, *warnings;
} calibration;

const pt_field pt_calibration_fields[] = {
    {PT_FIELD(calibration, version, INT), PT_DOCUMENT_VERSION, 1, PT_DOCUMENT_VERSION,
     .doc = "of this format"},
    {PT_FIELD(calibration, id, TEXT), .max = PT_MAX_ID_BYTES - 1,
     .doc = "what a scenario names as its engine"},
    {PT_FIELD(calibration, engine, TEXT), .max = PT_MAX_ID_BYTES, .required = true,
     .doc = "the engine that it refines"},
    {PT_FIELD(calibration, hardware, TEXT), .max = PT_MAX_ID_BYTES,
     .doc = "the device that was timed; none, if only the `host` was"},
    {PT_FIELD(calibration, on_cpu, BOOL), .doc = "that device is a CPU, so `constants` are for CPUs alone"},
    {PT_FIELD(calibration, constants, JSON), .doc = "those left out are the engine's own"},
    {PT_FIELD(calibration, serving_constants, JSON),
     .doc = "a second set, in one that release 0.1.0 stored; it is used if it alone was fitted"},
    {PT_FIELD(calibration, bands, JSON), .doc = "for each figure, as a factor"},
    {PT_FIELD(calibration, host, TEXT), .max = PT_MAX_ID_BYTES, .doc = "the host that was timed"},
    {PT_FIELD(calibration, host_constants, JSON),
     .doc = "as `constants`, for a host, alone or beside a card"},
    {PT_FIELD(calibration, host_bands, JSON), .doc = "as `bands`, wherever a host does any of the work"},
    {PT_FIELD(calibration, errors, JSON),
     .doc = "the median and 90th percentile before and after the fit, and on timings left out of it"},
    {PT_FIELD(calibration, warnings, JSON), .doc = "from the fit"},
    {PT_FIELD(calibration, seal, TEXT), .max = 64, .doc = "of the fit: shows whether it has been edited"},
    {PT_FIELD(calibration, stored, BOOL), .doc = "set in lists"},
    {0},
};

/* The engine that it refines, under the calibration's id. */
static bool read_base(const pt_app *app, const cJSON *json, const pt_hardware *hardware, pt_engine *engine,
                      pt_error *error) {
    calibration c;
    if (!pt_fields_read(json, "", pt_calibration_fields, &c, error)) return false;
    const pt_engine_traits *base = pt_engine_find(c.engine);
    if (!base || base->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\"; a calibration refines a real engine, such as llama.cpp or vllm",
                         c.engine);
    if (!pt_engine_built_in(app->fitted, base, hardware, engine, error)) return false;
    snprintf(engine->id, sizeof engine->id, "%s", c.id ? c.id : c.engine);
    return true;
}

static bool refine(const cJSON *json, pt_fit_members members, const pt_hardware *hardware, pt_engine *engine,
                   pt_warnings *warnings, pt_error *error) {
    pt_engine built_in = *engine;
    engine->devices_measured = 1;
    return pt_engine_fit_read(json, members, engine, error) &&
           (members == PT_HOST_FIT ||
            pt_engine_fit_migrate(json, &built_in, hardware, engine, warnings, error));
}

bool pt_calibration_read(const pt_app *app, const cJSON *json, const pt_hardware *hardware, pt_engine *engine,
                         pt_warnings *warnings, pt_error *error) {
    if (!read_base(app, json, hardware, engine, error)) return false;
    pt_engine host = *engine;
    return refine(json, PT_DEVICE_FIT, hardware, engine, warnings, error) &&
           refine(json, PT_HOST_FIT, hardware, &host, warnings, error);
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

/* Release 0.1.0 did not say, but each of its CPUs was a user's own profile. One that is not stored here is
 * known only if the scenario's device, which may be NULL, has its id. */
static bool was_fitted_on_cpu(pt_app *app, const cJSON *json, const pt_hardware *device) {
    const cJSON *said = pt_json_get(json, "on_cpu");
    const char *timed = pt_json_text(json, "hardware", NULL);
    if (cJSON_IsBool(said)) return cJSON_IsTrue(said);
    if (device && (!timed || strcmp(timed, device->id) == 0)) return device->is_cpu;
    if (!timed) return false;
    pt_document profile;
    pt_document_read(app, &pt_profile_type, timed, &profile, &(pt_error){0});
    bool is_cpu = profile.json ? strcmp(pt_json_text(profile.json, "class", ""), PT_CPU_CLASS) == 0
                               : pt_asset_find(pt_hosts, timed) != NULL;
    pt_document_release(&profile);
    return is_cpu;
}

/* False if it has no constants for that kind of device. */
static bool choose_members(pt_app *app, const cJSON *json, const pt_hardware *hardware, bool is_beside_card,
                           pt_fit_members *members) {
    bool has_host = pt_json_get(json, "host_constants") || pt_json_get(json, "host_bands");
    *members = hardware->is_cpu && has_host ? PT_HOST_FIT : PT_DEVICE_FIT;
    if (*members == PT_HOST_FIT) return true;
    if (has_host && !pt_json_get(json, "constants") && !pt_json_get(json, "bands")) return false;
    return hardware->is_cpu == was_fitted_on_cpu(app, json, is_beside_card ? NULL : hardware);
}

static void warn_of_other_device(const cJSON *json, pt_fit_members members, const pt_hardware *hardware,
                                 const char *id, pt_warnings *warnings) {
    const char *timed = pt_json_text(json, members == PT_HOST_FIT ? "host" : "hardware", hardware->id);
    if (strcmp(timed, hardware->id) != 0)
        pt_warn(warnings, "%s was calibrated on %s, so its band is too narrow for other %s.", id, timed,
                hardware->is_cpu ? "hosts" : "devices");
    else if (!pt_fit_suits(json, members, hardware))
        pt_warn(warnings,
                "%s was fitted on other rates than %s has now, so its errors and band no longer hold. "
                "Calibrate again.",
                id, timed);
}

static bool read_for_device(pt_app *app, const cJSON *json, const pt_hardware *hardware, bool is_beside_card,
                            pt_engine *engine, pt_warnings *warnings, pt_error *error) {
    pt_fit_members members;
    if (!read_base(app, json, hardware, engine, error)) return false;
    if (choose_members(app, json, hardware, is_beside_card, &members)) {
        warn_of_other_device(json, members, hardware, engine->id, warnings);
        return refine(json, members, hardware, engine, warnings, error);
    }
    pt_warn(warnings, "%s was fitted to no %s, so %s has the built-in constants of %s.", engine->id,
            hardware->is_cpu ? "CPU" : "GPU", hardware->id, engine->traits->id);
    return true;
}

static bool read_stored(pt_app *app, const char *id, const pt_hardware *hardware, bool is_beside_card,
                        pt_engine *engine, pt_warnings *warnings, pt_error *error) {
    cJSON *json = NULL;
    bool ok = pt_document_find(app, &pt_calibration_type, id, &json, error) &&
              (json || refuse_unknown(app, id, error)) &&
              read_for_device(app, json, hardware, is_beside_card, engine, warnings, error);
    cJSON_Delete(json);
    return ok;
}

bool pt_engine_resolve(pt_app *app, pt_engine_choice choice, const pt_hardware *hardware, pt_engine *engine,
                       pt_warnings *warnings, pt_error *error) {
    const char *id = choice.id;
    const pt_engine_traits *traits =
        id ? pt_engine_find(id) : pt_engine_default(hardware, choice.packing, choice.kv);
    if (!traits && id) return read_stored(app, id, hardware, false, engine, warnings, error);
    if (!traits) {
        pt_warn(warnings, "No engine is usual for this device, so times are the ideal roofline: a best case. "
                          "Set `engine` for a forecast.");
        *engine = pt_ideal_engine();
        return true;
    }
    if (!pt_engine_built_in(app->fitted, traits, hardware, engine, error)) return false;
    pt_engine_warn_of_few_timings(engine, id, warnings);
    return true;
}

bool pt_host_engine_resolve(pt_app *app, const pt_engine *main, const pt_hardware *host, pt_engine *engine,
                            pt_warnings *warnings, pt_error *error) {
    return pt_engine_find(main->id) ? pt_engine_built_in(app->fitted, main->traits, host, engine, error)
                                    : read_stored(app, main->id, host, true, engine, warnings, error);
}

/* A user's profile may have a built-in one's id, and be of another device. */
static int published_rows(pt_app *app, const pt_engine *engine, const pt_hardware *hardware) {
    const cJSON *timed = pt_json_get(pt_engine_class_fit(app->fitted, engine->traits, hardware), "timed");
    const cJSON *rows = pt_json_get(timed, hardware->id);
    return rows && pt_built_in_profile(app, hardware->is_cpu ? pt_hosts : pt_profiles, hardware->id)
               ? rows->valueint
               : 0;
}

const cJSON *pt_calibration_errors(pt_app *app, const cJSON *json, const pt_hardware *hardware) {
    pt_fit_members members;
    if (!choose_members(app, json, hardware, false, &members) || !pt_fit_suits(json, members, hardware) ||
        strcmp(pt_json_text(json, members == PT_HOST_FIT ? "host" : "hardware", ""), hardware->id) != 0)
        return NULL;
    return pt_json_get(json, "errors");
}

/* One timing may give several figures. */
static int calibrated_rows(pt_app *app, const cJSON *json, const pt_hardware *hardware) {
    const cJSON *errors = pt_json_get(pt_calibration_errors(app, json, hardware), "after");
    int rows = 0;
    for (const char *const *figure = pt_figure_names; *figure; figure++) {
        const cJSON *count = pt_json_get(pt_json_get(errors, *figure), "count");
        if (count && count->valueint <= MOST_CALIBRATED_ROWS) rows = (int)pt_max(rows, count->valueint);
    }
    return rows;
}

bool pt_engine_rows_measured(pt_app *app, const pt_engine *engine, const pt_hardware *hardware, bool is_by_id,
                             int *rows, pt_error *error) {
    *rows = is_by_id ? published_rows(app, engine, hardware) : 0;
    if (pt_engine_find(engine->id)) return true;
    cJSON *json = NULL;
    if (!pt_document_find(app, &pt_calibration_type, engine->id, &json, error)) return false;
    if (json) *rows += calibrated_rows(app, json, hardware);
    cJSON_Delete(json);
    return true;
}
