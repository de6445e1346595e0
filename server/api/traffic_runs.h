/* Which runs of the simulator an answer makes, and how they are cut down to the limit of work. */
#pragma once

#include "serve/traffic/simulator.h"

enum { PT_CURVE_POINTS = 12 };

/* Users, or else a share of the most that the fleet finishes. */
typedef struct {
    int users;
    double share;
} pt_curve_load;

typedef struct {
    int users;        /* of the run that was asked for; 0: it is at a rate */
    int most_users;   /* that the others try */
    int search_runs;  /* for the capacity, at most */
    int curve_points; /* at most */
} pt_runs;

static inline int pt_run_count(const pt_runs *runs) {
    return 1 + runs->search_runs + runs->curve_points;
}

/* The lightest first. Returns how many. */
int pt_list_curve(const pt_runs *runs, pt_curve_load loads[PT_CURVE_POINTS]);

double pt_runs_work(const pt_runs *runs, const pt_effort *effort, const pt_fleet *fleet,
                    const pt_demand *demand);

/* Takes one step towards less work, in the runs or in the requests that the demand measures by default. Steps
 * count from 0. False if there is no such step. */
bool pt_cut_runs(int step, pt_runs *runs, pt_demand *demand);
