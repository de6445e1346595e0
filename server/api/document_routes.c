#include "api/document_routes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "base/hash.h"

enum { MAX_DOCUMENT_BYTES = 64 << 10 };

typedef struct {
    bool with_calibrations;
    const char *to;
} options;

const pt_field pt_delete_profile_fields[] = {
    {PT_FIELD(options, with_calibrations, BOOL), .doc = "delete the calibrations that were fitted on it too"},
    {0},
};

const pt_field pt_rename_fields[] = {
    {PT_FIELD(options, to, TEXT), .max = PT_MAX_ID_BYTES - 1, .required = true, .doc = "the new id"},
    {0},
};

/* One request, and what was stored under its id when it came. */
typedef struct {
    pt_app *app;
    const pt_document_type *type;
    const pt_request *request;
    pt_document stored;
} change;

bool pt_document_check_id(const pt_document_type *type, const char *field, const char *id, pt_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789-._";
    if (*id < 'a' || *id > 'z' || id[strspn(id, allowed)] || id[strlen(id) - 1] == '.')
        return pt_refuse(error, field,
                         "must be lower-case letters, digits, dots and dashes, starting with a letter, such "
                         "as \"my-pc\"");
    return !type->is_built_in(id) ||
           pt_fail_in(error, field, PT_CONFLICT,
                      "\"%s\" is built in and cannot be changed; choose another id", id);
}

static const char *tag_of(const char *text, char etag[PT_ETAG_BYTES]) {
    snprintf(etag, PT_ETAG_BYTES, "%x-%08" PRIx32, (unsigned)strlen(text), pt_hash(PT_HASH_START, text));
    return etag;
}

/* Looks only for the tag itself, since a proxy that compresses may add to it or mark it as weak. */
static bool names(const char *header, const char *text) {
    char etag[PT_ETAG_BYTES];
    return text && (strcmp(header, "*") == 0 || strstr(header, tag_of(text, etag)));
}

static bool fail_taken(const change *c, pt_error_kind kind, const char *field, const char *id,
                       pt_error *error) {
    return pt_fail_in(error, field, kind, "a %s is already stored as \"%s\"; choose another id",
                      c->type->noun, id);
}

static bool check_conditions(const change *c, pt_error *error) {
    const pt_request *request = c->request;
    if (request->if_none_match && names(request->if_none_match, c->stored.text))
        return fail_taken(c, PT_STALE, "id", request->id, error);
    return !request->if_match || names(request->if_match, c->stored.text) ||
           pt_fail(error, PT_STALE, "the %s \"%s\" has been %s since you read it", c->type->noun, request->id,
                   c->stored.text ? "changed" : "deleted or renamed");
}

/* So that the conditions still hold at the moment of writing. */
static pt_expected_document expectation(const change *c) {
    return (pt_expected_document){!c->request->if_match && !c->request->if_none_match, c->stored.text};
}

static bool check_exists(const change *c, pt_error *error) {
    return c->stored.text || pt_fail(error, PT_NOT_FOUND, "there is no stored %s with the id \"%s\"",
                                     c->type->noun, c->request->id);
}

static bool check_whole(const change *c, pt_error *error) {
    return check_exists(c, error) &&
           (c->stored.json || pt_fail(error, PT_STORAGE, PT_DAMAGED_DOCUMENT, c->request->id));
}

static bool reply_with(const pt_document *document, pt_reply *reply) {
    pt_out_tree(&reply->out, NULL, document->json);
    tag_of(document->text, reply->etag);
    return true;
}

bool pt_document_store(pt_app *app, const pt_document_type *type, const char *id,
                       pt_expected_document expected, const cJSON *members, pt_reply *reply,
                       pt_error *error) {
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_number(out, "version", PT_DOCUMENT_VERSION);
    pt_out_string(out, "id", id);
    for (const cJSON *member = members->child; member; member = member->next)
        if (pt_name_index((const char *[]){"version", "id", "stored", NULL}, member->string) < 0)
            pt_out_tree(out, member->string, member);
    pt_out_end(out);
    if (out->failed) return pt_fail_memory(error);
    if (out->length > MAX_DOCUMENT_BYTES)
        return pt_fail(error, PT_INVALID, "the %s is over the limit of %d KiB", type->noun,
                       MAX_DOCUMENT_BYTES >> 10);
    tag_of(out->text, reply->etag);
    return pt_store_save_document(app->store, type->kind, id, expected, out->text, error);
}

/* An edit may be stored in its original's place, or beside it under a new id. */
static bool disclaim(const change *c, cJSON *document, pt_error *error) {
    const char *key = c->type->findings;
    if (pt_json_same(pt_json_get(c->stored.json, key), pt_json_get(document, key)))
        return c->type->disclaim(document, c->stored.json, error);
    cJSON *original;
    bool ok = pt_document_find_original(c->app, c->type, document, &original, error) &&
              c->type->disclaim(document, original, error);
    cJSON_Delete(original);
    return ok;
}

/* The path's id wins over the document's, so that an export can be stored under a new name. */
static bool put(const change *c, pt_reply *reply, pt_error *error) {
    const pt_request *request = c->request;
    if ((!c->stored.text && !pt_document_check_id(c->type, "id", request->id, error)) ||
        !c->type->check(c->app, request->fields, error) || !check_conditions(c, error))
        return false;
    cJSON *document = cJSON_Duplicate(request->fields, true);
    bool ok = (document || pt_fail_memory(error)) && disclaim(c, document, error) &&
              pt_document_store(c->app, c->type, request->id, expectation(c), document, reply, error);
    cJSON_Delete(document);
    return ok;
}

static void add_id(void *list, const char *id, const char *text) {
    (void)text;
    pt_out *out = list;
    pt_out_format(out, "%s%s", out->length ? ", " : "", id);
}

static bool check_unused(const change *c, pt_error *error) {
    pt_out ids = {0};
    bool ok = pt_store_read_calibrations_on(c->app->store, c->request->id, add_id, &ids, error) &&
              (!ids.length || pt_fail_in(error, "with_calibrations", PT_CONFLICT,
                                         "calibrations were fitted on \"%s\": %.400s. Delete them first, or "
                                         "set `with_calibrations` to delete them with it",
                                         c->request->id, ids.text));
    pt_out_release(&ids);
    return ok;
}

static bool forget(const change *c, pt_reply *reply, pt_error *error) {
    options given = {0};
    bool ok = c->type->kind == PT_PROFILE
                  ? pt_fields_read(c->request->fields, "", pt_delete_profile_fields, &given, error) &&
                        check_exists(c, error) && (given.with_calibrations || check_unused(c, error))
                  : pt_request_is_plain(c->request, error) && check_exists(c, error);
    if (c->stored.json)
        pt_out_tree(&reply->out, NULL, c->stored.json);
    else
        reply->status = 204;
    return ok && check_conditions(c, error) &&
           pt_store_delete_document(c->app->store, c->type->kind, c->request->id, expectation(c),
                                    given.with_calibrations, error);
}

static bool move(const change *c, const char *to, pt_error *error) {
    pt_document there;
    bool ok =
        pt_document_read(c->app, c->type, to, &there, error) &&
        (!there.text || fail_taken(c, PT_CONFLICT, "to", to, error)) &&
        pt_store_rename_document(c->app->store, c->type->kind, c->request->id, c->stored.text, to, error);
    pt_document_release(&there);
    return ok;
}

static bool rename_to(const change *c, pt_reply *reply, pt_error *error) {
    options given;
    pt_document moved = {0};
    bool ok = pt_fields_read(c->request->fields, "", pt_rename_fields, &given, error) &&
              pt_document_check_id(c->type, "to", given.to, error) && check_whole(c, error) &&
              check_conditions(c, error) && move(c, given.to, error) &&
              pt_document_read(c->app, c->type, given.to, &moved, error) &&
              (moved.json || pt_fail(error, PT_STALE, "\"%s\" has been deleted meanwhile", given.to)) &&
              reply_with(&moved, reply);
    pt_document_release(&moved);
    return ok;
}

static bool answer(const change *c, pt_reply *reply, pt_error *error) {
    switch (c->request->method) {
    case PT_PUT: return put(c, reply, error);
    case PT_DELETE: return forget(c, reply, error);
    case PT_POST: return rename_to(c, reply, error);
    default:
        return pt_request_is_plain(c->request, error) && check_whole(c, error) &&
               reply_with(&c->stored, reply);
    }
}

bool pt_document_route(pt_app *app, const pt_document_type *type, const pt_request *request, pt_reply *reply,
                       pt_error *error) {
    change c = {app, type, request};
    bool ok = pt_document_read(app, type, request->id, &c.stored, error) && answer(&c, reply, error);
    pt_document_release(&c.stored);
    return ok;
}
