/* What would run, when a scenario does not fit or start. Each remedy is a change to the request that has been
 * tried. */
#pragma once

#include "api/scenario.h"

/* Writes the member `remedies`, which is empty if it fits, or if nothing helps. */
bool pt_write_remedies(pt_out *out, const pt_scenario *scenario, pt_error *error);

/* The most units of work that it takes. */
double pt_remedies_work(const pt_effort *effort);
