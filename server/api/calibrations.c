/* The routes of a user's calibrations. */
#include <string.h>

#include "api/calibrate.h"
#include "api/documents.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/scenario.h"

enum { MAX_TIMINGS_BYTES = 2 << 20 };

static bool check_id(const char *id, pt_error *error) {
    return pt_document_check_id(id, pt_engine_find(id), error);
}

bool pt_api_calibration(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (request->method != PT_PUT)
        return pt_document_get_or_delete(app, PT_CALIBRATION, request, reply, error);
    pt_hardware any = {0};
    pt_engine checked;
    pt_warnings later = {0}; /* said when it is used */
    return check_id(request->id, error) &&
           pt_calibration_read(app, request->fields, &any, &checked, &later, error) &&
           pt_document_put(app, PT_CALIBRATION, request, reply, error);
}

bool pt_api_calibrations(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "calibrations");
    bool ok = pt_request_is_plain(request, error) &&
              pt_documents_finish_list(app, PT_CALIBRATION, &reply->out, error);
    pt_out_end(&reply->out);
    return ok;
}

typedef struct {
    const char *id, *timings;
} fit_request;

const pt_field pt_calibrate_fields[] = {
    {PT_FIELD(fit_request, id, TEXT), .max = PT_MAX_ID_BYTES, .required = true,
     .doc = "what scenarios will name as their engine"},
    {PT_FIELD(fit_request, timings, TEXT), .max = MAX_TIMINGS_BYTES,
     .doc = "the file's text, if the body is not the file"},
    {0},
};

/* The body is the file, with the fields in the query string; or it is JSON, and the file is its `timings`. */
static bool calibrate(pt_app *app, const cJSON *fields, const pt_request *request, pt_reply *reply,
                      pt_error *error) {
    fit_request r;
    pt_scenario *checked = pt_scenario_read(app, fields, (pt_binding){pt_calibrate_fields, &r}, error);
    pt_scenario_free(checked);
    if (!checked || !check_id(r.id, error)) return false;
    if (!pt_json_get(fields, "hardware"))
        return pt_refuse(error, "hardware", "is required: the device that was timed");
    pt_document_begin(&reply->out, r.id);
    if (!pt_calibrate_on_file(app, fields, r.timings ? r.timings : request->body,
                              r.timings ? strlen(r.timings) : request->body_size, &reply->out, error))
        return false;
    return pt_document_store(app, PT_CALIBRATION, r.id, &reply->out, error);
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
