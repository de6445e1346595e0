/* A deployed scenario as one row of a comparison, and the settings that all the rows share. */
#pragma once

#include "api/scenario.h"

/* Writes members of the object that is open, with the figures that an estimate gives. */
bool pt_write_trial(pt_out *out, const pt_scenario *scenario, const pt_memory *memory, pt_error *error);

/* Opens `settings`, and writes the request's `fields` of an estimate, or their defaults, but for those that
 * are `left_out` (NULL-ended). Each is one cell of a table: a list or an object is JSON in a string. */
void pt_open_settings(pt_out *out, const cJSON *fields, const char *const *left_out);
