#include "api/documents.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/app.h"

/* A record is whole if storing it would be allowed. Only a lack of memory is a failure. */
static bool parse(const pt_app *app, const pt_document_type *type, const char *id, const char *text,
                  cJSON **json, pt_error *error) {
    pt_error fault = {PT_INVALID};
    *json = pt_json_parse(text, strlen(text), "the stored document", &fault);
    if (strcmp(pt_json_text(*json, "id", ""), id) == 0 && type->check(app, *json, &fault) &&
        (!type->complete || type->complete(*json, &fault)))
        return true;
    cJSON_Delete(*json);
    *json = NULL;
    return fault.kind != PT_INTERNAL || pt_fail_memory(error);
}

static void keep_text(void *out, const char *id, const char *text) {
    (void)id;
    pt_out_text(out, text);
}

bool pt_document_read(pt_app *app, const pt_document_type *type, const char *id, pt_document *document,
                      pt_error *error) {
    pt_out text = {0};
    bool ok = pt_store_read_documents(app->store, type->kind, id, keep_text, &text, error) &&
              (!text.failed || pt_fail_memory(error));
    *document = (pt_document){text.text};
    return ok && (!text.text || parse(app, type, id, text.text, &document->json, error));
}

void pt_document_release(pt_document *document) {
    free(document->text);
    cJSON_Delete(document->json);
}

bool pt_document_find(pt_app *app, const pt_document_type *type, const char *id, cJSON **found,
                      pt_error *error) {
    pt_document document;
    bool ok = pt_document_read(app, type, id, &document, error) &&
              (document.json || !document.text || pt_fail(error, PT_STORAGE, PT_DAMAGED_DOCUMENT, id));
    free(document.text);
    *found = document.json;
    return ok;
}

typedef struct {
    const char *key;
    const cJSON *findings;
    cJSON *found;
} kinship;

static void keep_if_original(void *context, const char *id, const char *text) {
    (void)id;
    kinship *k = context;
    cJSON *json = k->found ? NULL : pt_json_parse(text, strlen(text), "", &(pt_error){0});
    if (pt_json_same(pt_json_get(json, k->key), k->findings))
        k->found = json;
    else
        cJSON_Delete(json);
}

bool pt_document_find_original(pt_app *app, const pt_document_type *type, const cJSON *copy, cJSON **original,
                               pt_error *error) {
    kinship k = {type->findings, pt_json_get(copy, type->findings)};
    bool ok =
        !k.findings || pt_store_read_documents(app->store, type->kind, NULL, keep_if_original, &k, error);
    *original = k.found;
    return ok;
}

typedef struct {
    const pt_app *app;
    const pt_document_type *type;
    const char *of_class;
    pt_out *out, damaged;
    pt_warnings warnings;
} listing;

static void list_document(void *context, const char *id, const char *text) {
    listing *list = context;
    cJSON *json;
    if (!parse(list->app, list->type, id, text, &json, &(pt_error){0}) ||
        (json && !pt_json_set(json, "stored", cJSON_CreateTrue()))) {
        list->out->failed = true;
    } else if (json) {
        if (!list->of_class || strcmp(pt_json_text(json, "class", ""), list->of_class) == 0)
            pt_out_tree(list->out, NULL, json);
    } else {
        pt_out_string(&list->damaged, NULL, id);
        pt_warn(&list->warnings, "One is left out: " PT_DAMAGED_DOCUMENT ".", id);
    }
    cJSON_Delete(json);
}

bool pt_documents_finish_list(pt_app *app, const pt_document_type *type, const char *of_class, pt_out *out,
                              pt_error *error) {
    listing list = {app, type, of_class, out};
    pt_out_array(&list.damaged, NULL);
    bool ok = pt_store_read_documents(app->store, type->kind, NULL, list_document, &list, error);
    pt_out_end(&list.damaged);
    pt_out_end(out);
    ok = ok && (!list.damaged.failed || pt_fail_memory(error));
    if (ok) pt_out_json(out, "damaged", list.damaged.text);
    pt_out_warnings(out, &list.warnings);
    pt_out_release(&list.damaged);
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
    pt_store_read_documents(app->store, kind, NULL, offer_id, &(offer){nearest, kept}, &ignored);
}
