/* A scenario's draft, and what it gains. */
#pragma once

#include "api/scenario.h"

/* Reads `draft_model` into the set-up, once the scenario has its own model in its formats. */
bool pt_read_draft(pt_scenario *scenario, pt_error *error);

/* Before each deployment, since a sweep may have changed `draft_tokens`. */
bool pt_check_speculation(const pt_scenario *scenario, pt_error *error);
void pt_warn_of_speculation(pt_scenario *scenario);

/* The member `speculation`, if there is any. `workload` gives the batch and the context that it is judged at.
 */
bool pt_write_speculation(pt_out *out, const pt_scenario *scenario, const pt_workload *workload,
                          pt_error *error);

/* Units of work for that. */
double pt_speculation_work(const pt_scenario *scenario, const pt_effort *effort);
