/* Turns a request's `model` and `hardware`, each an id or an object, into the things that they stand for. */
#pragma once

#include "api/api.h"
#include "base/asset.h"
#include "model/overrides.h"
#include "place/hardware.h"

#define PT_DEFAULT_HARDWARE "h100-sxm"

#define PT_NO_HARDWARE "none" /* the host runs alone */

extern const pt_asset pt_profiles[], pt_hosts[];

/* A preset, a config or a spec, which may be only a draft head. The caller frees it; NULL on failure. */
pt_model *pt_model_or_head(const cJSON *value, pt_error *error);

/* The same, of a whole model, with the what-ifs applied. */
pt_model *pt_model_resolve(const cJSON *value, const pt_overrides *what_ifs, pt_error *error);

/* Refuses an encoder. */
bool pt_model_generates(const pt_model *model, pt_error *error);

/* Once, when the store is open. No new profile can take a built-in id, so other lookups of one need no store.
 */
bool pt_find_outranking_profiles(pt_app *app, pt_error *error);

/* NULL if there is none, or if the user's own profile had the id first and still has. */
const pt_asset *pt_built_in_profile(pt_app *app, const pt_asset *among, const char *id);

/* NULL stands for PT_DEFAULT_HARDWARE. */
bool pt_hardware_resolve(pt_app *app, const cJSON *value, pt_hardware *hardware, pt_error *error);

/* A built-in host, a stored profile of class cpu, or an object. */
bool pt_host_resolve(pt_app *app, const cJSON *value, pt_hardware *host, pt_error *error);

/* For an answer that rests on it. A measured GPU's may not be. */
bool pt_check_memory_is_known(const pt_hardware *hardware, pt_error *error);
