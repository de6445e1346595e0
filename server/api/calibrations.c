/* The routes of a user's calibrations. */
#include <string.h>

#include "api/calibrate.h"
#include "api/document_routes.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "formats/fit_seal.h"

enum { MAX_TIMINGS_BYTES = 2 << 20 };

static bool is_engine(const char *id) {
    return pt_engine_find(id);
}

static bool check_calibration(const pt_app *app, const cJSON *calibration, pt_error *error) {
    pt_hardware any = {0};
    pt_engine checked;
    pt_warnings later = {0}; /* said when it is used */
    return pt_calibration_read(app, calibration, &any, &checked, &later, error);
}

const pt_document_type pt_calibration_type = {
    PT_CALIBRATION,      "calibration", is_engine, check_calibration, .disclaim = pt_fit_disclaim,
    .findings = "errors"};

bool pt_api_calibration(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    return pt_document_route(app, &pt_calibration_type, request, reply, error);
}

bool pt_api_calibrations(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "calibrations");
    bool ok = pt_request_is_plain(request, error) &&
              pt_documents_finish_list(app, &pt_calibration_type, NULL, &reply->out, error);
    pt_out_end(&reply->out);
    return ok;
}

typedef struct {
    const char *id, *timings;
    bool replace;
} fit_request;

const pt_field pt_calibrate_fields[] = {
    {PT_FIELD(fit_request, id, TEXT), .max = PT_MAX_ID_BYTES - 1, .required = true,
     .doc = "what scenarios will name as their engine"},
    {PT_FIELD(fit_request, replace, BOOL), .doc = "take the place of any calibration with that id"},
    {PT_FIELD(fit_request, timings, TEXT), .max = MAX_TIMINGS_BYTES,
     .doc = "the file's text, if the body is not the file"},
    {0},
};

/* The caller deletes the calibration; NULL on failure. */
static cJSON *fit(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_error *error) {
    pt_out out = {0};
    pt_turn turn = {0};
    pt_out_object(&out, NULL);
    /* It has a limit of its own, and may last as long as any other calculation. */
    bool ok = pt_turn_take(&turn, PT_MAX_WORK, "", error) &&
              pt_calibrate_on_file(app, scenario, file, size, &out, error);
    pt_turn_end(&turn);
    pt_out_end(&out);
    ok = ok && (!out.failed || pt_fail_memory(error));
    cJSON *calibration = ok ? pt_json_parse(out.text, out.length, "the calibration", error) : NULL;
    pt_out_release(&out);
    return calibration;
}

static bool store(pt_app *app, const fit_request *r, const cJSON *calibration, pt_reply *reply,
                  pt_error *error) {
    pt_expected_document expected = {.is_any = r->replace};
    if (pt_document_store(app, &pt_calibration_type, r->id, expected, calibration, reply, error)) return true;
    return error->kind == PT_STALE &&
           pt_fail_in(error, "id", PT_CONFLICT,
                      "a calibration is already stored as \"%s\"; choose another `id`, or set `replace`",
                      r->id);
}

/* A table's own column may name another, whose rates the seal would not hold. */
static bool check_host(const cJSON *calibration, const pt_hardware *host, pt_error *error) {
    const char *timed = pt_json_text(calibration, "host", host->id);
    return strcmp(timed, host->id) == 0 || pt_refuse(error, "host", "must be %s, as in the file", timed);
}

/* The body is the file, with the fields in the query string; or it is JSON, and the file is its `timings`. */
static bool calibrate(pt_app *app, const cJSON *fields, const pt_request *request, pt_reply *reply,
                      pt_error *error) {
    fit_request r;
    pt_scenario *checked =
        pt_scenario_read(app, fields, PT_FOR_SERVING, (pt_binding){pt_calibrate_fields, &r}, error);
    if (!checked) return false;
    pt_hardware timed = pt_scenario_pool(checked)->hardware, host = checked->host;
    pt_scenario_free(checked);
    if (!pt_document_check_id(&pt_calibration_type, "id", r.id, error)) return false;
    if (!pt_json_get(fields, "hardware"))
        return pt_refuse(error, "hardware",
                         "is required: the device that was timed, or none for a `host` alone");
    cJSON *calibration = fit(app, fields, r.timings ? r.timings : request->body,
                             r.timings ? strlen(r.timings) : request->body_size, error);
    bool ok = calibration && check_host(calibration, &host, error) &&
              pt_fit_seal(calibration, &timed, &host, error) && store(app, &r, calibration, reply, error);
    cJSON_Delete(calibration);
    return ok;
}

bool pt_api_calibrate(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (request->body_size >= PT_MAX_BODY_BYTES)
        return pt_fail(error, PT_INVALID, "the body is over this route's limit of %d MiB",
                       PT_MAX_BODY_BYTES >> 20);
    if (request->fields->child) return calibrate(app, request->fields, request, reply, error);
    cJSON *fields = pt_json_parse(request->body, request->body_size, "with no query string, the body", error);
    bool ok = fields && calibrate(app, fields, request, reply, error);
    cJSON_Delete(fields);
    return ok;
}
