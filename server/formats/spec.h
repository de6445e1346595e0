/* A spec is a model as compact JSON, whatever it was read from: each distinct block once, and for each
 * layer the blocks that it holds. Links and stored runs keep specs, so every version stays readable. */
#pragma once

#include "formats/json_in.h"
#include "formats/json_out.h"
#include "model/model.h"

enum { PT_SPEC_VERSION = 1 };

bool pt_is_spec(const cJSON *json);

/* The caller frees the model; NULL on failure. */
pt_model *pt_spec_read(const cJSON *json, pt_error *error);

void pt_spec_write(pt_out *out, const char *key, const pt_model *model);
