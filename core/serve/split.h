/* The steady state of a fleet in which some workers only prefill, and the others only decode. */
#pragma once

#include "serve/fleet.h"

pt_serving pt_serve_split(const pt_fleet *fleet, const pt_workload *workload, int room);
pt_serving pt_serve_split_rate(const pt_fleet *fleet, const pt_workload *workload, int room, pt_rate rate);

/* The most requests a second that the prefill workers get through. */
double pt_prefill_capacity(const pt_fleet *fleet, const pt_workload *workload);
