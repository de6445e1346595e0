/* The fewest workers of given kinds that pass a test. */
#pragma once

#include "serve/plan/workshop.h"

/* Which workers a fleet has too few of. Aggregated ones count as decoding. */
enum { PT_LACKS_DECODE = 1, PT_LACKS_PREFILL = 2 };

typedef struct pt_attempt pt_attempt;

/* Fills in the candidate's figures, `limit` and `miss` for its numbers of workers. Returns what it lacks. */
typedef unsigned pt_judge(pt_attempt *attempt);

struct pt_attempt {
    pt_workshop *shop;
    pt_specimen *decode, *prefill; /* the second may be NULL */
    pt_latency_goals goals;
    pt_candidate candidate;
    double requests_per_s; /* if the candidate has no users */
};

/* For the search's demand and the workshop's goals, with the workers' teams as they are. */
pt_attempt pt_attempt_of(pt_workshop *shop, pt_specimen *decode, pt_specimen *prefill);

pt_fleet pt_attempt_fleet(const pt_attempt *attempt);

/* An attempt with the candidate as it is, with workers of its own. False if either does not start; release it
 * even so. */
bool pt_attempt_deploy(pt_workshop *shop, const pt_candidate *candidate, pt_attempt *attempt);
void pt_attempt_release(pt_attempt *attempt);

/* For judges. Whether a figure is past a limit, unless that is 0; the candidate keeps the worst such miss. */
bool pt_exceeds(pt_candidate *candidate, pt_limit limit, double value, double most);

/* Holds those two times to the attempt's goals likewise, and returns what the fleet lacks. */
unsigned pt_judge_times(pt_attempt *attempt, double first_token_seconds, double per_token_seconds);

typedef struct {
    int least_decode, least_prefill;
    double most_cost;
    double slack; /* a count may be this share above the fewest, which spares trials */
} pt_bounds;

/* Starts from the candidate's numbers of workers, and leaves it at the fewest that the judge passes. False if
 * none within the bounds does; the candidate is then the last that was tried. */
bool pt_size_fleet(pt_attempt *attempt, pt_judge *judge, pt_bounds bounds);
