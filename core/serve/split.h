/* The steady state of a fleet in which some workers only prefill, and the others only decode.
 *
 * Every device moves its own part of a request's cache at once: over the node's link if both fleets fit in
 * one node or rack, and otherwise over the network. */
#pragma once

#include "serve/fleet.h"

pt_serving pt_serve_split(const pt_fleet *fleet, const pt_workload *workload, int room);
pt_serving pt_serve_split_rate(const pt_fleet *fleet, const pt_workload *workload, int room, pt_rate rate);

/* The most requests a second that the prefill workers get through. */
double pt_prefill_capacity(const pt_fleet *fleet, const pt_workload *workload);
