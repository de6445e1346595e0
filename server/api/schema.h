/* JSON Schemas for the OpenAPI document: of requests from their tables of fields, and of replies from
 * replies/. */
#pragma once

#include "api/api.h"

/* Each of these writes members of the object that is open. */
void pt_schema_of_field(pt_out *out, const pt_field *field);
void pt_schema_of_tables(pt_out *out, const pt_field *const *tables, unsigned use);
void pt_schema_reference(pt_out *out, const char *name);

/* Every named schema. */
bool pt_schema_components(pt_out *out, pt_error *error);
