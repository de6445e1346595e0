#include "api/documents.h"

#include <stdio.h>
#include <string.h>

#include "api/app.h"

enum { MAX_DOCUMENT_BYTES = 64 << 10 };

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

bool pt_document_check_id(const char *id, bool is_built_in, pt_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789-._";
    if (*id < 'a' || *id > 'z' || id[strspn(id, allowed)] || id[strlen(id) - 1] == '.' ||
        strlen(id) >= PT_MAX_ID_BYTES)
        return pt_refuse(error, "id",
                         "must be at most %d lower-case letters, digits, dots and dashes, starting with a "
                         "letter, such as \"my-pc\"",
                         PT_MAX_ID_BYTES - 1);
    return !is_built_in || pt_fail_in(error, "id", PT_CONFLICT,
                                      "\"%s\" is built in and cannot be changed; choose another id", id);
}

void pt_document_begin(pt_out *out, const char *id) {
    pt_out_object(out, NULL);
    pt_out_number(out, "version", PT_DOCUMENT_VERSION);
    pt_out_string(out, "id", id);
}

bool pt_document_store(pt_app *app, pt_document_kind kind, const char *id, pt_out *out, pt_error *error) {
    pt_out_end(out);
    if (out->failed) return pt_fail_memory(error);
    if (out->length > MAX_DOCUMENT_BYTES)
        return pt_fail(error, PT_INVALID, "the %s is over the limit of %d KiB", kind_names[kind],
                       MAX_DOCUMENT_BYTES >> 10);
    return pt_store_save_document(app->store, kind, id, out->text, error);
}

/* The path's id wins over the document's, so that an export can be stored under a new name. */
bool pt_document_put(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                     pt_error *error) {
    pt_document_begin(&reply->out, request->id);
    for (const cJSON *member = request->fields->child; member; member = member->next)
        if (pt_name_index((const char *[]){"version", "id", "stored", NULL}, member->string) < 0)
            pt_out_tree(&reply->out, member->string, member);
    return pt_document_store(app, kind, request->id, &reply->out, error);
}

bool pt_document_get_or_delete(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                               pt_error *error) {
    if (!pt_request_is_plain(request, error) ||
        !pt_store_read_document(app->store, kind, request->id, keep_text, &reply->out, error))
        return false;
    if (!reply->out.length)
        return pt_fail(error, PT_NOT_FOUND, "there is no stored %s with the id \"%s\"", kind_names[kind],
                       request->id);
    return request->method == PT_GET || pt_store_delete_document(app->store, kind, request->id, error);
}
