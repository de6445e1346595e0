/* A scenario: a model in some formats, on some devices, with some work to do. */
#pragma once

#include "api/api.h"
#include "api/scenario_fields.h"
#include "api/turns.h"
#include "cost/arrange.h"
#include "cost/effort.h"
#include "cost/estimate.h"
#include "place/memory.h"

typedef struct pt_scenario {
    pt_app *app; /* borrowed, once it is equipped */
    pt_settings given;
    pt_overrides what_ifs;
    pt_model *as_given; /* without what-ifs or formats, if it is kept */
    pt_model *model;
    pt_model *draft_as_given, *draft; /* likewise, of a `draft_model` that is a model */
    pt_format own_format;             /* of its checkpoint, before `weights` */
    pt_packing own_packing;
    pt_hardware host; /* the set-up has it only while its engine can use it */
    bool has_host, is_host_alone;
    pt_deployment deployment;
    struct pt_scenario *prefill; /* its separate prefill workers, which it owns; see fleet.h */
    double prefill_price_per_hour;
    pt_warnings warnings;
    pt_turn turn; /* ends when the scenario is freed */
} pt_scenario;

static inline const pt_pool *pt_scenario_pool(const pt_scenario *scenario) {
    return pt_main_pool(&scenario->given.setup);
}

/* Reads the fields that `use` takes, and looks nothing up. `extra` binds the route's own fields, if it has
 * any; one of those hides a scenario's of the same name. The caller frees the result; NULL on failure. */
pt_scenario *pt_scenario_parse(const cJSON *fields, unsigned use, pt_binding extra, pt_error *error);

/* Reads an estimate's or a server's fields likewise, and deploys them. */
pt_scenario *pt_scenario_read(pt_app *app, const cJSON *fields, unsigned use, pt_binding extra,
                              pt_error *error);

/* Fills the main pool with a device, as a request names one, and looks up the host and the other cards. */
bool pt_scenario_equip(pt_app *app, pt_scenario *scenario, const cJSON *hardware, pt_error *error);

/* For a scenario that will be reshaped again and again: reading a config can take a second. */
bool pt_scenario_keep_model(pt_scenario *scenario, pt_error *error);

/* An equipped copy that keeps its model, for trying changes on; it is not yet shaped. NULL on failure. */
pt_scenario *pt_scenario_fork(const pt_scenario *scenario, pt_error *error);

/* Makes the model with its what-ifs, in its own formats. */
bool pt_scenario_make_model(pt_scenario *scenario, pt_error *error);

/* The same, in the formats of `weights`; then in those that an engine turns them into, if it does. */
bool pt_scenario_make_weights(pt_scenario *scenario, pt_error *error);
void pt_scenario_suit_weights(pt_scenario *scenario, const pt_engine_traits *traits);

/* Makes the model, chooses the engine and the cache for it, and deploys it; again after a change to the
 * device, `what_ifs` or the weights. */
bool pt_scenario_reshape(pt_scenario *scenario, pt_error *error);

/* Deploys again, after a change to the set-up; or to the workload, if the deployment was `asked` for one. */
bool pt_scenario_deploy(pt_scenario *scenario, pt_error *error);

/* Once it has a model. */
pt_effort pt_scenario_effort(const pt_scenario *scenario);

/* Of its lengths and its drafts, once it is as it will be answered: a sweep changes those. */
void pt_scenario_warn_of_workload(pt_scenario *scenario, const pt_workload *workload);

void pt_scenario_warn_of_unknown_memory(pt_scenario *scenario);

/* Warns of an obstacle, or of what a Mac lends. */
void pt_scenario_warn_of_memory(pt_scenario *scenario, const pt_memory *memory);

/* Whether it has room for the cached, prompt and output tokens, whatever the context. */
bool pt_scenario_request_fits(const pt_scenario *scenario);

/* Warns if only the context fits. */
void pt_scenario_warn_of_request(pt_scenario *scenario, const pt_memory *memory);

/* The command that starts it for that batch and context. There is none for a model with what-ifs. */
void pt_scenario_write_launch(pt_out *out, const pt_scenario *scenario, pt_workload workload);

void pt_scenario_free(pt_scenario *scenario);

/* Reads a `weights` that is one format or a list. */
bool pt_schemes_read(const cJSON *given, int schemes[PT_MAX_TRIED_SCHEMES], int *count, pt_error *error);
