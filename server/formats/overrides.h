/* What-ifs on a model, as a request gives them. */
#pragma once

#include "formats/fields.h"
#include "formats/json_out.h"
#include "model/overrides.h"

extern const pt_field pt_override_fields[]; /* of a pt_overrides */

/* `json` may be NULL. */
bool pt_overrides_read(const cJSON *json, pt_overrides *overrides, pt_error *error);

bool pt_overrides_any(const pt_overrides *overrides);

/* The member `overrides`, if there are any. */
void pt_overrides_write(pt_out *out, const pt_overrides *overrides);

/* What to call the changed model: "GPT-2 with layers=3". */
void pt_overrides_name(const pt_overrides *overrides, const char *model, char *name, size_t size);
