/* What speculation gains over plain decoding on the same devices. */
#pragma once

#include "cost/estimate.h"

/* Larger batches are not looked at; and the search costs at most so many steps. */
enum { PT_MAX_PAYOFF_BATCH = 1 << 16, PT_PAYOFF_STEPS = 70 };

typedef struct {
    double seconds, plain_seconds; /* for each token, at the workload's batch */
    int losing_batch; /* the least from which it is no faster, whatever the memory; 0: there is none */
} pt_payoff;

/* The same set-up without its draft. Release it even after a failure. */
bool pt_deploy_plainly(pt_deployment *plain, const pt_deployment *drafting, pt_error *error);

bool pt_find_payoff(const pt_deployment *deployment, const pt_workload *workload, pt_payoff *payoff,
                    pt_error *error);
