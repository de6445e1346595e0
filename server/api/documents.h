/* The user's own profiles and calibrations: JSON documents, stored under an id. */
#pragma once

#include "api/api.h"
#include "base/names.h"
#include "store/store.h"

enum { PT_DOCUMENT_VERSION = 1 };

/* Sets `*found` to the document, which the caller deletes, or to NULL if there is none. */
bool pt_document_find(pt_app *app, pt_document_kind kind, const char *id, cJSON **found, pt_error *error);

/* Appends each to the array that is open, marked `"stored": true`, and closes it. Then writes `warnings`,
 * which names any that is damaged. */
bool pt_documents_finish_list(pt_app *app, pt_document_kind kind, pt_out *out, pt_error *error);

/* Offers each stored id to a search. If one wins, `kept` holds it. */
void pt_documents_offer(pt_app *app, pt_document_kind kind, pt_nearest *nearest, char kept[PT_MAX_ID_BYTES]);

bool pt_document_check_id(const char *id, bool is_built_in, pt_error *error);

/* Opens a document in `out`; and once its members are written, closes and stores it. */
void pt_document_begin(pt_out *out, const char *id);
bool pt_document_store(pt_app *app, pt_document_kind kind, const char *id, pt_out *out, pt_error *error);

/* The routes of one document. Before a PUT, the caller has checked its id and its fields. */
bool pt_document_put(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                     pt_error *error);
bool pt_document_get_or_delete(pt_app *app, pt_document_kind kind, const pt_request *request, pt_reply *reply,
                               pt_error *error);
