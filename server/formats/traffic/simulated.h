/* What the simulator found, as members of a reply. */
#pragma once

#include "formats/json_out.h"
#include "serve/traffic/simulator.h"

/* All that pt_write_serving writes, with null for times that it has none of; then the percentiles and counts.
 */
void pt_write_simulated(pt_out *out, const pt_fleet *fleet, const pt_simulated *result, bool has_targets);
