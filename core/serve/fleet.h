/* All the workers that serve a model: replicas that share the load, and perhaps others that only prefill. */
#pragma once

#include "serve/serving.h"

enum { PT_MAX_REPLICAS = 1 << 16 };

/* Copies of one set-up. */
typedef struct {
    const pt_deployment *deployment; /* borrowed */
    int replicas;
    double price_per_hour; /* of one device; 0: none given */
} pt_workers;

typedef struct {
    pt_workers decode;  /* which also prefill, unless there are the next */
    pt_workers prefill; /* zeroed if there are none */
} pt_fleet;

static inline pt_fleet pt_lone_worker(const pt_deployment *deployment) {
    return (pt_fleet){.decode = {deployment, 1, 0}};
}

static inline bool pt_is_split(const pt_fleet *fleet) {
    return fleet->prefill.deployment;
}

/* Whether both kinds of worker have the same device. */
bool pt_is_of_one_device(const pt_fleet *fleet);

double pt_workers_devices(const pt_workers *workers);
double pt_fleet_devices(const pt_fleet *fleet);

/* Of all its devices; 0 if any has no price. */
double pt_fleet_price_per_hour(const pt_fleet *fleet);

/* Moving the cache of one request of so many tokens from a prefill worker to a decode worker. */
double pt_transfer_seconds(const pt_fleet *fleet, int tokens);
void pt_warn_of_transfer(const pt_fleet *fleet, pt_warnings *warnings);

/* A prefill worker holds a request only until its first token. */
static inline pt_workload pt_prefill_workload(pt_workload workload) {
    workload.output_tokens = 1;
    return workload;
}

/* In these two, `room` is pt_serving_room of one decode worker. The result is for the whole fleet. */

/* With the workload's `batch` in flight, over all the replicas. */
pt_serving pt_fleet_serve(const pt_fleet *fleet, const pt_workload *workload, int room);

typedef struct {
    double requests_per_s;
    double variability; /* the variance of the gaps over their mean squared: 0 if even, 1 if Poisson */
} pt_rate;

/* With requests that arrive at a rate, whatever the `batch`. These are means, of requests that are all alike.
 * If it is overloaded, they are those of the most that it could run at once. */
pt_serving pt_fleet_serve_rate(const pt_fleet *fleet, const pt_workload *workload, int room, pt_rate rate);

/* What a million tokens cost with the devices always this busy. The first has output bear it all; the other
 * two share it by the devices' time, or in a split fleet by which devices they are. */
typedef struct {
    double all_on_output, input, output;
} pt_token_prices;

pt_token_prices pt_prices_per_million(const pt_fleet *fleet, const pt_workload *workload,
                                      const pt_serving *serving);
