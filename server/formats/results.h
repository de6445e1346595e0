/* Costs as JSON. Each function writes members of the object that is open. */
#pragma once

#include "formats/json_out.h"
#include "serve/fleet.h"

/* A step's totals. */
void pt_write_cost(pt_out *out, const pt_deployment *deployment, const pt_workload *workload, pt_phase phase,
                   const pt_cost *cost);

/* Its time on the cards, the links and the host, if there is a host. */
void pt_write_whereabouts(pt_out *out, const pt_deployment *deployment, const pt_cost *cost);

/* The member `offload`, if there is a host or a split. */
void pt_write_offload(pt_out *out, const pt_deployment *deployment);

/* Its `ops` and `groups`. */
void pt_write_breakdown(pt_out *out, const pt_deployment *deployment, const pt_workload *workload,
                        pt_phase phase, const pt_breakdown *breakdown);

/* A whole request, from its two phases. */
void pt_write_request(pt_out *out, const pt_deployment *deployment, const pt_workload *workload,
                      const pt_cost *prefill, const pt_cost *generation);

/* A steady state of the whole fleet, with the workload's `batch` in flight. */
void pt_write_serving(pt_out *out, const pt_fleet *fleet, const pt_workload *workload,
                      const pt_serving *serving);

/* The same without prices, and with the users and the throughput divided among so many `workers`. */
void pt_write_serving_share(pt_out *out, const pt_fleet *fleet, const pt_serving *serving, int users,
                            double requests_per_s, int workers);

/* What a million tokens cost, if the devices have prices. */
void pt_write_prices(pt_out *out, const pt_fleet *fleet, const pt_workload *workload,
                     const pt_serving *serving);
