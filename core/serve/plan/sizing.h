/* The fewest workers of given kinds that pass a test. */
#pragma once

#include "serve/plan/workshop.h"

/* Which workers a fleet has too few of. Aggregated ones count as decoding. */
enum { PT_LACKS_DECODE = 1, PT_LACKS_PREFILL = 2 };

typedef struct pt_trial pt_trial;

/* Fills in the candidate's figures, `limit` and `miss` for its numbers of workers. Returns what it lacks. */
typedef unsigned pt_judge(pt_trial *trial);

struct pt_trial {
    pt_workshop *shop;
    pt_worker *decode, *prefill; /* the second may be NULL */
    pt_latency_goals goals;
    pt_candidate candidate;
};

/* For the search's own demand and goals, with the workers' teams as they are. */
pt_trial pt_trial_of(pt_workshop *shop, pt_worker *decode, pt_worker *prefill);

pt_fleet pt_trial_fleet(const pt_trial *trial);

typedef struct {
    int least_decode, least_prefill;
    double most_cost;
    double slack; /* a count may be this share above the fewest, which spares trials */
} pt_bounds;

/* Starts from the candidate's numbers of workers, and leaves it at the fewest that the judge passes. False if
 * none within the bounds does; the candidate is then the last that was tried. */
bool pt_size_fleet(pt_trial *trial, pt_judge *judge, pt_bounds bounds);
