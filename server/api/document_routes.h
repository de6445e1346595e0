/* The routes that profiles and calibrations share. A reply's entity tag stands for the stored text, so a
 * client that sends it back as If-Match changes nothing that it has not seen. */
#pragma once

#include "api/documents.h"

extern const pt_field pt_delete_profile_fields[], pt_rename_fields[];

/* `field` is the one that holds the id. */
bool pt_document_check_id(const pt_document_type *type, const char *field, const char *id, pt_error *error);

/* Stores the members under the id, and replies with the document. */
bool pt_document_store(pt_app *app, const pt_document_type *type, const char *id,
                       pt_expected_document expected, const cJSON *members, pt_reply *reply, pt_error *error);

/* GET, PUT and DELETE on a document; and POST, which renames it. */
bool pt_document_route(pt_app *app, const pt_document_type *type, const pt_request *request, pt_reply *reply,
                       pt_error *error);
