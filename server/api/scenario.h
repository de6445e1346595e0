/* A scenario: a model in some formats, on some devices, with some work to do. */
#pragma once

#include "api/api.h"
#include "cost/memory.h"
#include "formats/overrides.h"

extern const char *const pt_kv_names[];
extern const pt_field pt_setup_fields[];    /* of a pt_scenario */
extern const pt_field pt_workload_fields[]; /* of a pt_workload */

typedef struct {
    const cJSON *model_json, *overrides, *hardware;
    const char *engine;
    int weights, kv;
    pt_overrides what_ifs;
    pt_setup setup;
    pt_workload workload;

    pt_model *model;
    pt_deployment deployment;
    pt_warnings warnings;
} pt_scenario;

/* Reads a request's scenario and deploys it. `extra` binds the route's own fields, if it has any.
 * The caller frees the result; NULL on failure. */
pt_scenario *pt_scenario_read(pt_app *app, const cJSON *fields, pt_binding extra, pt_error *error);

/* Deploys again, after a change to `setup`. */
bool pt_scenario_deploy(pt_scenario *scenario, pt_error *error);

/* Makes the model again and deploys it, after a change to `what_ifs` or `weights`. */
bool pt_scenario_reshape(pt_scenario *scenario, pt_error *error);

/* Warns if it fits only in more memory than the system lends a GPU. */
void pt_scenario_warn_of_lending(pt_scenario *scenario, const pt_memory *memory);

void pt_scenario_free(pt_scenario *scenario);

/* A model with a request's `overrides`, which may be NULL. The caller frees it; NULL on failure. */
pt_model *pt_model_with_overrides(const cJSON *json, const cJSON *overrides_json, pt_error *error);

/* The same, but it may be an encoder. */
pt_model *pt_any_model_with_overrides(const cJSON *json, const cJSON *overrides_json, pt_error *error);

/* Quantises the model as the engine would hold it in that scheme, and returns the scheme that this comes to.
 */
int pt_apply_scheme(pt_model *model, int scheme, const pt_engine *engine, pt_warnings *warnings);

enum { PT_MAX_TRIED_SCHEMES = 8 };

/* Unasked, there is no point in trying a format that leaves more than this of the model's own size. */
#define PT_WORTHWHILE_SHRINKAGE 0.9

/* Reads a `weights` that is one format or a list. If it is NULL, `usual` names them. */
bool pt_schemes_read(const cJSON *given, const char *const *usual, int schemes[PT_MAX_TRIED_SCHEMES],
                     int *count, pt_error *error);
