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
