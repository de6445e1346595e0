/* The simulator's own state, which its runs share. */
#pragma once

#include "serve/traffic/intake.h"
#include "serve/traffic/scheduler.h"
#include "serve/traffic/simulator.h"

/* The workers that are simulated. Requests are dealt out in turn, so a few of them fare as all do. */
typedef struct {
    int prefill, decode;
    double share;  /* of the fleet's requests that arrive at these */
    double stayed; /* of those, the share that these decode workers get */
} pt_fleet_cell;

pt_fleet_cell pt_cell_at_a_rate(const pt_fleet *fleet, const pt_demand *demand);
pt_fleet_cell pt_cell_with_users(const pt_fleet *fleet);

/* How many requests a run measures, if about `crowd` may run at once; and how many come before them. */
int pt_measured_requests(const pt_demand *demand, const pt_deployment *reader, double crowd);
int pt_saturating_requests(const pt_demand *demand, const pt_deployment *reader, int crowd);
int pt_warming_requests(int measured, double crowd);

/* About how many requests are in flight in a cell that is as busy as it can be, queues aside. */
double pt_cell_crowd(const pt_fleet *fleet, pt_fleet_cell cell, const pt_workload *usual);

/* The stretches that so many requests are expected to take. */
double pt_foreseen_stretches(const pt_deployment *reader, const pt_workload *usual, double requests);

static inline const pt_deployment *pt_reader_of(const pt_fleet *fleet) {
    return pt_is_split(fleet) ? fleet->prefill.deployment : fleet->decode.deployment;
}

struct pt_simulator {
    pt_fleet fleet;
    pt_demand demand;
    pt_latency_goals goals;
    pt_recording drawn; /* without a recording */
    pt_intake intake;
    pt_station prefill, decode; /* the first only in a split fleet */
    double max_requests_per_s, prefill_requests_per_s, saturated_prefill_share;

    pt_onlooker onlooker;
    int runs;          /* that have ended */
    int64_t stretches; /* of the one that is going on */
    double most_stretches;
};

/* The requests are played round and round; this is the one at `serial`. */
pt_serving_job pt_make_job(const pt_simulator *simulator, const pt_recording *requests, int64_t serial);

/* What a decode worker gets of it. */
void pt_hand_over(pt_serving_job *job);

/* Moving its cache takes this long, and takes the link of a prefill worker for a part of that. */
double pt_job_transfer_seconds(const pt_simulator *simulator, const pt_serving_job *job);
double pt_link_share(const pt_simulator *simulator);

/* The age of the i-th of so many requests that a run starts with, in groups that started together. */
double pt_staggered_age(int i, int count, double group);

/* A run of so many requests calls the first, and then the second for each stretch, with the share that it has
 * done. That fails if the onlooker does, or if the run is far longer than was foreseen. */
void pt_begin_run(pt_simulator *simulator, double requests);
bool pt_count_stretch(pt_simulator *simulator, double share, pt_error *error);

/* Fills in how busy the prefill workers are at that rate, and their share of the devices' time. */
void pt_share_split_fleet(const pt_simulator *simulator, double requests_per_s, pt_serving *serving);

/* Fills in the two rates, and the share. */
bool pt_saturate(pt_simulator *simulator, pt_error *error);

/* With users, if there are any; else at the rate. Fills in all but the pressure and the rates that it sets.
 */
bool pt_run_traffic(pt_simulator *simulator, double requests_per_s, int users, pt_simulated *result,
                    pt_error *error);
