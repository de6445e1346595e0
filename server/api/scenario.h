/* A scenario: a model in some formats, on some devices, with some work to do. */
#pragma once

#include "api/api.h"
#include "api/scenario_fields.h"
#include "cost/estimate.h"
#include "place/memory.h"

typedef struct {
    pt_settings given;
    pt_overrides what_ifs;
    pt_model *model;
    pt_deployment deployment;
    pt_warnings warnings;
} pt_scenario;

/* Reads the fields that `use` takes, and looks nothing up. `extra` binds the route's own fields, if it has
 * any; one of those hides a scenario's of the same name. The caller frees the result; NULL on failure. */
pt_scenario *pt_scenario_parse(const cJSON *fields, unsigned use, pt_binding extra, pt_error *error);

/* Reads an estimate's fields likewise, and deploys them. */
pt_scenario *pt_scenario_read(pt_app *app, const cJSON *fields, pt_binding extra, pt_error *error);

/* Fills the main pool with a device, as a request names one, and with the engine for it. */
bool pt_scenario_equip(pt_app *app, pt_scenario *scenario, const cJSON *hardware, pt_error *error);

/* Makes the model and deploys it; again after a change to `what_ifs` or the weights. */
bool pt_scenario_reshape(pt_scenario *scenario, pt_error *error);

/* Deploys again, after a change to the set-up. */
bool pt_scenario_deploy(pt_scenario *scenario, pt_error *error);

/* Warns if it fits only in more memory than the system lends a GPU. */
void pt_scenario_warn_of_lending(pt_scenario *scenario, const pt_memory *memory);

void pt_scenario_free(pt_scenario *scenario);

/* Reads a `weights` that is one format or a list. */
bool pt_schemes_read(const cJSON *given, int schemes[PT_MAX_TRIED_SCHEMES], int *count, pt_error *error);
