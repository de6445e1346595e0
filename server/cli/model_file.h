/* What MODEL stands for: a preset, a config.json, a GGUF file, a folder with one of those, a name on the Hub,
 * or "-". */
#pragma once

#include "api/api.h"

/* The reply of /models/inspect to it. `fields` are that route's. */
bool pt_model_inspect(const char *typed, const cJSON *fields, pt_reply *reply, pt_error *error);

/* A request's `model`: a preset's id, or a spec that carries the reader's warnings. NULL on failure. */
cJSON *pt_model_value(const char *typed, pt_error *error);

/* The same, or a kind of draft such as mtp. */
cJSON *pt_draft_value(const char *typed, pt_error *error);
