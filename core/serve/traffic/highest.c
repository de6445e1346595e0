/* The most traffic that keeps the goals, by bisection. Every trial plays the same requests, so the times rise
 * smoothly with the load. */
#include "serve/traffic/rig.h"

static const double RATE_PRECISION = 0.01;

/* At this share of what one request at a time would allow, requests seldom meet. */
static const double LONELY_SHARE = 0.01;

/* Keeps the trial if it meets the goals, and else what it missed. */
static bool judge(const pt_simulator *sim, const pt_simulated *trial, pt_highest_rate *highest) {
    pt_limit missed = pt_missed_goal(trial, sim->goals, &(double){0});
    if (missed)
        highest->limited_by = pt_limit_names[missed];
    else
        highest->at = *trial;
    highest->meets |= !missed;
    return !missed;
}

static const char *obstacle_of(const pt_simulator *sim) {
    const pt_workers *prefill = &sim->fleet.prefill;
    if (*sim->fleet.decode.deployment->placement.obstacle ||
        (prefill->deployment && *prefill->deployment->placement.obstacle))
        return pt_limit_names[PT_LIMIT_ENGINE];
    return sim->max_requests_per_s == 0 ? pt_limit_names[PT_LIMIT_MEMORY] : NULL;
}

/* The first trial is of the least load. False if there is no more to look for. */
static bool judge_least(const pt_simulator *sim, pt_highest_rate *highest) {
    highest->limited_by = obstacle_of(sim);
    return !highest->limited_by && judge(sim, &highest->at, highest);
}

bool pt_find_highest_rate(pt_simulator *sim, int most_runs, pt_highest_rate *highest, pt_error *error) {
    double kept = LONELY_SHARE * sim->max_requests_per_s / fmax(sim->decode.crowd, 1);
    double missed = PT_SUSTAINED_SHARE * sim->max_requests_per_s;
    pt_simulated trial;
    *highest = (pt_highest_rate){0};
    if (!pt_simulate_rate(sim, kept, &highest->at, error)) return false;
    if (!judge_least(sim, highest)) return true;
    highest->limited_by = pt_limit_names[PT_LIMIT_THROUGHPUT];
    double rate = missed;
    for (int runs = 1; runs < most_runs && missed - kept > RATE_PRECISION * kept; runs++) {
        if (!pt_simulate_rate(sim, rate, &trial, error)) return false;
        *(judge(sim, &trial, highest) ? &kept : &missed) = rate;
        rate = (kept + missed) / 2;
    }
    return true;
}

int pt_most_simulated_users(const pt_fleet *fleet, const pt_workload *workload) {
    const pt_deployment *d = fleet->decode.deployment;
    int64_t each = pt_min(pt_serving_room(d, workload), pt_most_sequences(d, 0));
    return (int)pt_min(each * fleet->decode.replicas, PT_MAX_SEQUENCES);
}

bool pt_find_highest_users(pt_simulator *sim, int most_runs, pt_highest_rate *highest, pt_error *error) {
    pt_simulated trial;
    *highest = (pt_highest_rate){0};
    if (!pt_simulate_users(sim, 1, &highest->at, error)) return false;
    if (!judge_least(sim, highest)) return true;

    /* Counted in users of one cell, since all fare as the fullest does. */
    const pt_deployment *d = sim->decode.deployment;
    int cells = sim->fleet.decode.replicas / pt_cell_with_users(&sim->fleet).decode;
    int kept = 0, missed = pt_most_simulated_users(&sim->fleet, &sim->intake.lengths.mean) / cells + 1;
    bool is_capped = pt_serving_room(d, &sim->intake.lengths.mean) >= pt_most_sequences(d, 0);
    highest->limited_by = pt_limit_names[is_capped ? PT_LIMIT_SEQUENCES : PT_LIMIT_MEMORY];
    int users = missed - 1;
    for (int runs = 1; runs < most_runs && missed - kept > 1; runs++) {
        if (!pt_simulate_users(sim, users * cells, &trial, error)) return false;
        *(judge(sim, &trial, highest) ? &kept : &missed) = users;
        users = (int)fmax(sqrt((double)missed * fmax(kept, 1)), kept + 1); /* to a share, not to a user */
    }
    return true;
}
