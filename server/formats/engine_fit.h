/* An engine's fitted constants and error bands, as the members `constants`, `bands` and, where
 * they differ, `serving_constants` of a JSON object. */
#pragma once

#include "cost/engine.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

/* What the object leaves out keeps its value in `engine`, so that a stored fit outlives new constants. */
bool pt_engine_fit_read(const cJSON *json, pt_engine *engine, pt_error *error);
void pt_engine_fit_write(pt_out *out, const pt_engine *engine);
