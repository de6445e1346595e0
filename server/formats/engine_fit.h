/* An engine's fitted constants and error bands, as two members of a JSON object. */
#pragma once

#include "fit/calibration.h"
#include "fit/study.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

/* The fit that stands in for a class of device on which an engine was never measured. */
#define PT_ANY_CLASS "any"

/* Which two: `constants` and `bands`, or a calibration's `host_constants` and `host_bands`. */
typedef enum { PT_DEVICE_FIT, PT_HOST_FIT } pt_fit_members;

/* What the object leaves out keeps its value in `engine`, so that a stored fit outlives new constants. */
bool pt_engine_fit_read(const cJSON *json, pt_fit_members members, pt_engine *engine, pt_error *error);

/* `fitted` is the contents of hwprofiles/engines/fitted.json, here and below. NULL if the engine was fitted
 * on no device of that class. */
const cJSON *pt_engine_class_fit(const cJSON *fitted, const pt_engine_traits *traits,
                                 const pt_hardware *hardware);

/* The engine as it runs on that device, with the constants that pertoken ships. */
bool pt_engine_built_in(const cJSON *fitted, const pt_engine_traits *traits, const pt_hardware *hardware,
                        pt_engine *engine, pt_error *error);

/* After pt_engine_fit_read, turns the two sets of constants that release 0.1.0 stored for a device into one
 * that gives the same times. Any other fit is left alone. */
bool pt_engine_fit_migrate(const cJSON *json, const pt_engine *built_in, const pt_hardware *hardware,
                           pt_engine *engine, pt_warnings *warnings, pt_error *error);

void pt_engine_fit_write(pt_out *out, const pt_engine *engine, pt_fit_members members, pt_constant_set shown);

/* An object with a member for each figure that was measured. */
/* Of no rows, nothing is written. */
void pt_write_error_spread(pt_out *out, const char *key, pt_error_spread spread);
void pt_write_errors(pt_out *out, const char *key, const pt_errors *errors);

/* The contents of hwprofiles/engines/fitted.json. */
void pt_write_study(pt_out *out, const pt_study *gpus, const pt_study *hosts);
