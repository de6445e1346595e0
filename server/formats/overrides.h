/* What-ifs on a model, as a request gives them. */
#pragma once

#include "formats/fields.h"
#include "model/overrides.h"

extern const pt_field pt_override_fields[]; /* of a pt_overrides */

/* `json` may be NULL. */
bool pt_overrides_read(const cJSON *json, pt_overrides *overrides, pt_error *error);

bool pt_overrides_any(const pt_overrides *overrides);
