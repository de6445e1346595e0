#include "api/documents.h"

#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "api/calibrate.h"
#include "api/catalog.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "formats/profile.h"

enum { MAX_DOCUMENT_BYTES = 64 << 10, MAX_TIMINGS_BYTES = 2 << 20 };

static const char *const kind_names[] = {[PT_PROFILE] = "profile", [PT_CALIBRATION] = "calibration"};

static void keep_text(void *out, const char *id, const char *text) {
    (void)id;
    pt_out_text(out, text);
}

bool pt_document_find(pt_app *app, pt_document_kind kind, const char *id, cJSON **found, pt_error *error) {
    pt_out text = {0};
    bool ok = pt_store_read_document(app->store, kind, id, keep_text, &text, error);
    *found = ok && text.length ? pt_json_parse(text.text, text.length, "the stored document", error) : NULL;
    ok = ok && (*found || !text.length) && (!text.failed || pt_fail_memory(error));
    pt_out_release(&text);
    return ok;
}

typedef struct {
    pt_out *out;
    pt_warnings warnings;
} listing;

static void write_marked(void *context, const char *id, const char *text) {
    listing *list = context;
    if (!text) {
        pt_warn(&list->warnings, "One is left out: " PT_DAMAGED_DOCUMENT ".", id);
        return;
    }
    pt_out_json(list->out, NULL, "{\"stored\":true,");
    pt_out_text(list->out, text + 1);
}

bool pt_documents_finish_list(pt_app *app, pt_document_kind kind, pt_out *out, pt_error *error) {
    listing list = {.out = out};
    bool ok = pt_store_list_documents(app->store, kind, write_marked, &list, error);
    pt_out_end(out);
    pt_out_warnings(out, &list.warnings);
    return ok;
}

typedef struct {
    pt_nearest *nearest;
    char *kept;
} offer;

static void offer_id(void *context, const char *id, const char *text) {
    (void)text;
    const offer *o = context;
    pt_nearest_offer(o->nearest, id);
    if (o->nearest->best != id) return;
    snprintf(o->kept, PT_MAX_ID_BYTES, "%s", id);
    o->nearest->best = o->kept;
}

void pt_documents_offer(pt_app *app, pt_document_kind kind, pt_nearest *nearest, char kept[PT_MAX_ID_BYTES]) {
    pt_error ignored; /* the caller is already reporting one */
    pt_store_list_documents(app->store, kind, offer_id, &(offer){nearest, kept}, &ignored);
}

static bool is_built_in(pt_document_kind kind, const char *id) {
    return kind == PT_PROFILE ? pt_asset_find(pt_profiles, id) != NULL : pt_engine_is_built_in(id);
}

static bool check_id(pt_document_kind kind, const char *id, pt_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789-._";
    if (!id || *id < 'a' || *id > 'z' || id[strspn(id, allowed)] || id[strlen(id) - 1] == '.' ||
        strlen(id) >= PT_MAX_ID_BYTES)
        return pt_refuse(error, "id",
                         "must be at most %d lower-case letters, digits, dots and dashes, starting with a "
                         "letter, such as \"my-pc\"",
                         PT_MAX_ID_BYTES - 1);
    return !is_built_in(kind, id) ||
           pt_fail_in(error, "id", PT_CONFLICT, "\"%s\" is built in and cannot be changed; choose another id",
                      id);
}

/* Stores the reply's own text. */
static bool store_reply(pt_app *app, pt_document_kind kind, const char *id, pt_reply *reply,
                        pt_error *error) {
    if (reply->out.failed) return pt_fail_memory(error);
    if (reply->out.length > MAX_DOCUMENT_BYTES)
        return pt_fail(error, PT_INVALID, "the %s is over the limit of %d KiB", kind_names[kind],
                       MAX_DOCUMENT_BYTES >> 10);
    return pt_store_save_document(app->store, kind, id, reply->out.text, error);
}

static void begin_document(pt_out *out, const char *id) {
    pt_out_object(out, NULL);
    pt_out_number(out, "version", PT_DOCUMENT_VERSION);
    pt_out_string(out, "id", id);
}

/* The path's id wins over the document's, so that an export can be stored under a new name. */
static bool put(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                pt_error *error) {
    pt_hardware hardware = {0};
    pt_engine engine;
    if (!check_id(kind, request->id, error) ||
        !(kind == PT_PROFILE ? pt_profile_read(request->fields, &hardware, error)
                             : pt_calibration_read(app, request->fields, &hardware, &engine, error)))
        return false;
    begin_document(&reply->out, request->id);
    for (const cJSON *member = request->fields->child; member; member = member->next)
        if (pt_name_index((const char *[]){"version", "id", "stored", NULL}, member->string) < 0)
            pt_out_tree(&reply->out, member->string, member);
    pt_out_end(&reply->out);
    return store_reply(app, kind, request->id, reply, error);
}

static bool refuse_missing(pt_document_kind kind, const char *id, pt_error *error) {
    return pt_fail(error, PT_NOT_FOUND, "there is no stored %s with the id \"%s\"", kind_names[kind], id);
}

static bool answer(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                   pt_error *error) {
    if (request->method == PT_PUT) return put(app, kind, request, reply, error);
    const pt_asset *built_in =
        kind == PT_PROFILE && request->method == PT_GET ? pt_asset_find(pt_profiles, request->id) : NULL;
    if (!pt_request_is_plain(request, error)) return false;
    if (built_in) {
        pt_out_text(&reply->out, built_in->data);
        return true;
    }
    if (!pt_store_read_document(app->store, kind, request->id, keep_text, &reply->out, error)) return false;
    if (!reply->out.length) return refuse_missing(kind, request->id, error);
    return request->method == PT_GET || pt_store_delete_document(app->store, kind, request->id, error);
}

bool pt_api_profile(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    return answer(app, PT_PROFILE, request, reply, error);
}

bool pt_api_calibration(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    return answer(app, PT_CALIBRATION, request, reply, error);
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
    if (!checked || !check_id(PT_CALIBRATION, r.id, error)) return false;
    if (!pt_json_get(fields, "hardware"))
        return pt_refuse(error, "hardware", "is required: the device that was timed");
    begin_document(&reply->out, r.id);
    if (!pt_calibrate(app, fields, r.timings ? r.timings : request->body,
                      r.timings ? strlen(r.timings) : request->body_size, &reply->out, error))
        return false;
    pt_out_end(&reply->out);
    return store_reply(app, PT_CALIBRATION, r.id, reply, error);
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
