/* What /serving and /serving/trace take beside a scenario. */
#pragma once

#include "api/scenario.h"
#include "serve/traffic/simulator.h"

/* The table's own uses, beyond those of a scenario's. */
enum { PT_FOR_DRAWN = 1 << 8, PT_FOR_TRACE = 1 << 9 };
enum {
    PT_FOR_DRAWN_SERVING = PT_FOR_SERVING | PT_FOR_DRAWN,
    PT_FOR_TRACE_SERVING = PT_FOR_SERVING | PT_FOR_TRACE
};

typedef struct {
    double price_per_hour;
    pt_latency_goals goals;
    double tokens_per_s_per_user;
    bool curve, capacity, simulate;
    double requests_per_s, speedup;
    int arrivals, requests, seed;
    double burstiness, length_spread, prefix_hit_rate;
    const char *progress_id;
} pt_serving_options;

/* Reads and deploys a scenario, and settles what its options imply: a speed for each user becomes a goal, and
 * `simulate` is set if anything needs the simulator. The caller frees the result; NULL on failure. */
pt_scenario *pt_serving_read(pt_app *app, const pt_request *request, unsigned use,
                             pt_serving_options *options, pt_error *error);

pt_demand pt_drawn_demand(const pt_serving_options *options, const pt_workload *workload);

static inline bool pt_has_targets(const pt_serving_options *options) {
    return options->goals.first_token_seconds > 0 || options->goals.per_token_seconds > 0;
}

static inline bool pt_asks_capacity(const pt_serving_options *options) {
    return options->capacity || pt_has_targets(options);
}

/* Warns of what is given but plays no part, or is missing for a price. */
void pt_warn_of_options(pt_scenario *scenario, const pt_serving_options *options);
