/* Fits an engine's constants to a user's own timings. */
#pragma once

#include "api/api.h"

/* Takes a request's fields and the timings' file, and writes the members of a calibration into the object
 * that is open. */
bool pt_calibrate(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_out *out,
                  pt_error *error);
