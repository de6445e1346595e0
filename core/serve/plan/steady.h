/* Fleets, judged by their steady state. */
#pragma once

#include "serve/plan/sizing.h"

pt_judge pt_judge_steadily;

/* Whether one replica serves one user within the goals. The candidate becomes that, with what it misses. */
bool pt_serves_one(pt_attempt *attempt);

/* True only if the target for each token is out of reach within that cost, even with all prefill done for
 * free. It takes one step, and so is asked first. */
bool pt_decodes_too_slowly(pt_workshop *shop, const pt_specimen *worker, double most_cost);

/* Finds the fewest workers that keep the goals, if they cost no more than that. Split fleets start from the
 * candidate's numbers. */
bool pt_size_steadily(pt_attempt *attempt, double most_cost);

/* Sets `max_batch` and `limit`, for a candidate that meets the goals. */
void pt_find_limit(pt_attempt *attempt);
