/* Rows of measured times, made ready to predict. A row has a scenario's fields, and a column such as
 * decode_seconds for each figure that was measured; its other columns are ignored. */
#pragma once

#include "api/scenario.h"
#include "fit/observation.h"

/* The figures' columns, in the order of pt_figure; NULL-ended. */
extern const char *const pt_figure_columns[];

/* Those of a server that was timed at a rate, in place of `batch`. */
extern const pt_field pt_rate_columns[];

typedef struct {
    int count, scenario_count;
    pt_observation *observations;
    const cJSON **rows;      /* that each observation came from; borrowed */
    pt_scenario **scenarios; /* shared by neighbouring rows that differ only in their workload */
    cJSON *fields;           /* a list of what those were read from, and still borrow */
} pt_timings;

/* In these, `defaults` has the fields that a row leaves out, or is NULL. Start from a zeroed set. */

/* Adds the row's scenario. */
bool pt_timings_open(pt_app *app, pt_timings *timings, const cJSON *row, const cJSON *defaults,
                     pt_error *error);

/* Adds the row's times, as observations of the last scenario. */
bool pt_timings_observe(pt_timings *timings, const cJSON *row, const cJSON *defaults, pt_error *error);

bool pt_timings_workload(const cJSON *row, const cJSON *defaults, pt_workload *workload, pt_error *error);

/* Opens if need be, and observes. A published row also says how old its release is. */
bool pt_timings_add_published(pt_app *app, pt_timings *timings, const cJSON *row, pt_error *error);

void pt_timings_release(pt_timings *timings);

/* Whether two rows would share a scenario. */
bool pt_same_setup(const cJSON *row, const cJSON *other);

/* The published measurements in hwprofiles/measured/. The caller deletes the list; NULL on failure. */
cJSON *pt_published_rows(pt_error *error);
