/* Reads a user's file of timings, and has an engine fitted to them. */
#pragma once

#include "api/api.h"

/* Takes a request's fields and the timings' file, and writes the members of a calibration into the object
 * that is open. */
bool pt_calibrate_on_file(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_out *out,
                          pt_error *error);
