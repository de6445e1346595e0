/* The user's own profiles and calibrations: JSON documents, stored under an id. This reads them, and
 * document_routes.h changes them. */
#pragma once

#include "api/api.h"
#include "base/names.h"
#include "store/store.h"

enum { PT_DOCUMENT_VERSION = 1 };

/* All that differs between profiles and calibrations. */
typedef struct {
    pt_document_kind kind;
    const char *noun;
    bool (*is_built_in)(const char *id);
    bool (*check)(const pt_app *app, const cJSON *document, pt_error *error);
    /* Completes what was stored, for those who read it. May be NULL. */
    bool (*complete)(cJSON *document, pt_error *error);
    /* Takes from a document what an edit has made untrue. `before` is the one that it was made from, or NULL.
     */
    bool (*disclaim)(cJSON *document, const cJSON *before, pt_error *error);
    const char *findings; /* the member that a probe or a fit wrote, by which a copy is known */
} pt_document_type;

extern const pt_document_type pt_profile_type, pt_calibration_type;

/* What is stored under an id. */
typedef struct {
    char *text;  /* NULL: nothing */
    cJSON *json; /* NULL: nothing, or a damaged record */
} pt_document;

/* Release the document even after a failure. */
bool pt_document_read(pt_app *app, const pt_document_type *type, const char *id, pt_document *document,
                      pt_error *error);
void pt_document_release(pt_document *document);

/* Sets `*found` to the document, which the caller deletes, or to NULL if there is none. A damaged one is an
 * error. */
bool pt_document_find(pt_app *app, const pt_document_type *type, const char *id, cJSON **found,
                      pt_error *error);

/* Sets `*original`, which the caller deletes, to a stored document with the same findings; or to NULL. */
bool pt_document_find_original(pt_app *app, const pt_document_type *type, const cJSON *copy, cJSON **original,
                               pt_error *error);

/* Appends each to the array that is open, marked `"stored": true`, and closes it. Then writes `damaged` and
 * `warnings`, which name those that cannot be read. `of_class` may be NULL. */
bool pt_documents_finish_list(pt_app *app, const pt_document_type *type, const char *of_class, pt_out *out,
                              pt_error *error);

/* Offers each stored id to a search. If one wins, `kept` holds it. */
void pt_documents_offer(pt_app *app, pt_document_kind kind, pt_nearest *nearest, char kept[PT_MAX_ID_BYTES]);
