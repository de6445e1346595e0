#include "api/traffic_runs.h"

#include <math.h>

/* Of the most that it finishes. Times rise ever more steeply towards that. */
static const double CURVE_SHARES[PT_CURVE_POINTS] = {0.02, 0.1, 0.2, 0.3, 0.4,  0.5,
                                                     0.6,  0.7, 0.8, 0.9, 0.95, PT_SUSTAINED_SHARE};

static const struct {
    int requests, search_runs, curve_points;
} CUTS[] = {{40000, 14, 12}, {10000, 14, 12}, {10000, 10, 6}, {3000, 8, 6},
            {1000, 6, 4},    {1000, 4, 3},    {1000, 4, 0},   {200, 4, 0}};

int pt_list_curve(const pt_runs *runs, pt_curve_load loads[PT_CURVE_POINTS]) {
    int count = 0, last = runs->curve_points - 1;
    for (int users = 0; count <= last && (!runs->users || users < runs->most_users); count++) {
        users = (int)fmax(users + 1, round(pow(runs->most_users, (double)count / last)));
        loads[count] = runs->users
                           ? (pt_curve_load){.users = users}
                           : (pt_curve_load){.share = CURVE_SHARES[count * (PT_CURVE_POINTS - 1) / last]};
    }
    return count;
}

/* A search begins with the least load and the most. Then it halves the range, at worst always upwards. */
static double search_work(const pt_runs *runs, const pt_fleet *fleet, const pt_demand *demand) {
    double work = 0;
    for (int i = 0; i < runs->search_runs; i++) {
        double share = i < 2 ? i : 1 - pow(2, 1 - i);
        work += pt_run_work(fleet, demand, runs->users ? (int)ceil(pow(runs->most_users, share)) : 0, share);
    }
    return work;
}

double pt_runs_work(const pt_runs *runs, const pt_effort *effort, const pt_fleet *fleet,
                    const pt_demand *demand) {
    pt_curve_load loads[PT_CURVE_POINTS];
    double work = pt_simulator_work(effort, fleet, demand, pt_run_count(runs)) +
                  pt_run_work(fleet, demand, runs->users, 1) + search_work(runs, fleet, demand);
    for (int i = 0, count = pt_list_curve(runs, loads); i < count; i++)
        work += pt_run_work(fleet, demand, loads[i].users, loads[i].share);
    return work;
}

bool pt_cut_runs(int step, pt_runs *runs, pt_demand *demand) {
    if (step >= (int)PT_COUNT(CUTS)) return false;
    demand->most_requests = CUTS[step].requests;
    runs->search_runs = (int)pt_min(runs->search_runs, CUTS[step].search_runs);
    runs->curve_points = (int)pt_min(runs->curve_points, CUTS[step].curve_points);
    return true;
}
