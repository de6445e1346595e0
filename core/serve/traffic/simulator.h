/* A fleet under traffic, followed step by step: continuous batching, chunked prefill, a paged cache with
 * preemption, and the reuse of prefixes. The same inputs always give the same figures.
 *
 * Replicas get requests in turn, and for drawn traffic one stands for all. The ranks of data-parallel
 * attention share one queue and are evenly loaded. Speculation yields its mean in every step. A trace's
 * prefixes are not kept in llama.cpp's slots, on decode workers, or in a model with no attention.
 *
 * Tests hold it to an estimate for a lone request, to the steady state, to the M/D/1 and M/G/1 queues and to
 * Little's law. A rate from 98% of the most that a fleet finishes up to the end of the band is answered at
 * 98%, and never meets its targets. */
#pragma once

#include "cost/effort.h"
#include "serve/capacity.h"
#include "serve/traffic/demand.h"

/* 0 is no target. */
typedef struct {
    double first_token_seconds, per_token_seconds;
    double percentile; /* of the requests that must keep each, as 95 is; 0: their means must */
} pt_latency_goals;

/* One time, over the requests. */
typedef struct {
    double mean, p50, p95, p99;
    double judged; /* what a target is held against: the mean, or the goals' percentile */
} pt_spread;

/* This share of the most that a fleet finishes is what it sustains. A queue that is nearer to its capacity
 * takes longer to settle than any traffic stays the same. */
#define PT_SUSTAINED_SHARE 0.98

typedef enum {
    PT_KEEPS_UP,
    PT_NEARLY_FULL, /* the rate is below the most that it finishes, by less than the forecast's error */
    PT_JUST_OVER,   /* above what it sustains by as little; the times are those of that rate */
    PT_OVERLOADED,  /* the times are NAN */
} pt_pressure;

typedef struct {
    pt_serving serving;   /* the means, for the whole fleet; `running` is the most that ran at once */
    pt_workload workload; /* the mean lengths of what was served; `batch` is the mean in flight, rounded up */
    pt_workload longest;  /* as long as the longest that was, and with the longest prompt */
    pt_spread first_token, per_token, request;
    double input_over_output; /* in tokens, which `workload` has only rounded */
    double within_targets;    /* the share of the requests that kept both targets */

    pt_pressure pressure;
    double offered_per_s, requests_per_s; /* that arrive, and that finish */
    double max_requests_per_s;            /* that it finishes when some always wait; 0 if none can run */

    int requests;                 /* that the figures are of */
    int rejected, first_rejected; /* that no worker has room for, and the index of the first */
    double rejected_share;
    int most_running;                    /* that the fleet could run at once, of the mean length */
    double seconds;                      /* over which they were measured */
    double mean_running, mean_in_flight; /* the second counts those that wait too */
    double most_in_flight;
    double preemptions;     /* of those requests */
    double prefix_hit_rate; /* the share of their prompts' tokens that were found in a cache */
} pt_simulated;

/* Told now and then how many runs are done, the present one in part; making a simulator takes one for each
 * kind of worker. If it fails, so does the run. Zeroed, it is none. */
typedef struct {
    bool (*report)(void *context, double runs, pt_error *error);
    void *context;
} pt_onlooker;

enum { PT_MAX_IN_FLIGHT = 1 << 21 };

/* It keeps the step times that it has costed, so later runs are quicker than the first. */
typedef struct pt_simulator pt_simulator;

/* It borrows the fleet's deployments as they are now, open choices and all. NULL on failure. */
pt_simulator *pt_simulator_new(const pt_fleet *fleet, const pt_demand *demand, pt_latency_goals goals,
                               pt_onlooker onlooker, pt_error *error);
void pt_simulator_free(pt_simulator *simulator);

/* 0 if no request can run. */
double pt_max_requests_per_s(const pt_simulator *simulator);

/* A recording is sped up or slowed down to that mean rate. */
bool pt_simulate_rate(pt_simulator *simulator, double requests_per_s, pt_simulated *result, pt_error *error);

/* Each user sends a request as soon as the last one ends. Not for a recording. */
bool pt_simulate_users(pt_simulator *simulator, int users, pt_simulated *result, pt_error *error);

/* PT_LIMIT_NONE if it keeps the goals. If it cannot keep up, it misses them whatever they are. `miss` is by
 * what factor: 1.2 is 20% over. */
pt_limit pt_missed_goal(const pt_simulated *result, pt_latency_goals goals, double *miss);

typedef struct {
    bool meets;             /* false: not even requests that come alone keep the goals */
    const char *limited_by; /* a target's name, "throughput", or "memory" if no request can run */
    pt_simulated at;        /* the highest rate that keeps them, to within 1%; or else a very low one */
} pt_highest_rate;

/* With fewer runs than it needs, the rate still keeps the goals, but is further from the highest. */
bool pt_find_highest_rate(pt_simulator *simulator, int most_runs, pt_highest_rate *highest, pt_error *error);

/* The same for a closed loop, whose users are `at.workload.batch`. */
bool pt_find_highest_users(pt_simulator *simulator, int most_runs, pt_highest_rate *highest, pt_error *error);

/* The most users that it tries: those that can run at once, as the engine starts by itself. */
int pt_most_simulated_users(const pt_fleet *fleet, const pt_workload *workload);

/* The two searches need no more runs than these. */
enum { PT_RATE_SEARCH_RUNS = 14, PT_USERS_SEARCH_RUNS = 13 };

/* The units of work in making a simulator that will have so many runs. `effort` is a decode worker's. */
double pt_simulator_work(const pt_effort *effort, const pt_fleet *fleet, const pt_demand *demand, int runs);

/* And those in one run: with users if there are any, else at up to that share of the most that it finishes.
 */
double pt_run_work(const pt_fleet *fleet, const pt_demand *demand, int users, double load);
