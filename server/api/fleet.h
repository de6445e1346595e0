/* The workers that a scenario's `replicas` and `prefill_fleet` make. */
#pragma once

#include "api/scenario.h"
#include "serve/fleet.h"

extern const pt_field pt_prefill_fleet_fields[];

/* Makes the scenario's `prefill`, if it has a `prefill_fleet`. It must be deployed. */
bool pt_scenario_read_fleet(pt_scenario *scenario, pt_error *error);

/* It borrows the scenario's deployments. The price is of one decode device; 0 is none. */
pt_fleet pt_scenario_fleet(const pt_scenario *scenario, double price_per_hour);

/* With one whole request: of the prefill workers if they are what does not start, else of the decode ones. */
pt_memory pt_fleet_memory(const pt_scenario *scenario);

/* Writes `replicas`, `devices` and, if there is one, `prefill_fleet` with its own launch. */
void pt_write_fleet(pt_out *out, const pt_scenario *scenario);
