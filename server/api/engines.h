/* The engines that a scenario can name. The built-in ones' constants are in hwprofiles/engines/. */
#pragma once

#include "api/api.h"
#include "place/engine.h"

/* Parses the shipped constants, once. The caller deletes the result; NULL on failure. */
cJSON *pt_engines_load(pt_error *error);

/* With a NULL id, the usual engine for the device, such weights and such a cache. */
typedef struct {
    const char *id;
    pt_packing packing;
    pt_type kv;
} pt_engine_choice;

bool pt_engine_resolve(pt_app *app, pt_engine_choice choice, const pt_hardware *hardware, pt_engine *engine,
                       pt_warnings *warnings, pt_error *error);

/* The same engine as `main`, as it runs on that host. */
bool pt_host_engine_resolve(pt_app *app, const pt_engine *main, const pt_hardware *host, pt_engine *engine,
                            pt_warnings *warnings, pt_error *error);

/* How many timings of that engine are from this very device: the published ones, and a calibration's own.
 * `is_by_id` is false for a profile that a request spelt out, whose id says nothing. */
bool pt_engine_rows_measured(pt_app *app, const pt_engine *engine, const pt_hardware *hardware, bool is_by_id,
                             int *rows, pt_error *error);

/* Borrowed from the calibration. NULL unless it was fitted on this very device, and neither has been edited.
 */
const cJSON *pt_calibration_errors(pt_app *app, const cJSON *json, const pt_hardware *hardware);

extern const pt_field pt_calibration_fields[];

/* A user's calibration: a built-in engine with constants of its own. Gives its device's, and checks any of a
 * host. */
bool pt_calibration_read(const pt_app *app, const cJSON *json, const pt_hardware *hardware, pt_engine *engine,
                         pt_warnings *warnings, pt_error *error);
