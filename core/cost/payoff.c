#include "cost/payoff.h"

#include <stdlib.h>

bool pt_deploy_plainly(pt_deployment *plain, const pt_deployment *drafting, pt_error *error) {
    pt_setup setup = drafting->placement.setup;
    setup.speculation.draft_tokens = 0;
    setup.rule_count = 0; /* placing makes them again from the offload */
    return pt_deploy(plain, drafting->placement.model, &setup, error);
}

static double token_seconds(const pt_deployment *d, pt_workload workload, int batch) {
    workload.batch = batch;
    return pt_phase_cost(d, &workload, PT_PHASE_DECODE, NULL).seconds;
}

static bool pays(const pt_deployment *d, const pt_deployment *plain, const pt_workload *workload, int batch) {
    return token_seconds(d, *workload, batch) < token_seconds(plain, *workload, batch);
}

/* A mixture may lose at a few sequences, whose drafts wake more experts, and win once all are read anyway. So
 * the search comes down from the largest batch. */
static int losing_batch(const pt_deployment *d, const pt_deployment *plain, const pt_workload *workload) {
    int paying = PT_MAX_PAYOFF_BATCH, losing = 0;
    while (paying && !pays(d, plain, workload, paying)) losing = paying, paying /= 2;
    while (losing - paying > 1) {
        int middle = (paying + losing) / 2;
        *(pays(d, plain, workload, middle) ? &paying : &losing) = middle;
    }
    return losing;
}

bool pt_find_payoff(const pt_deployment *d, const pt_workload *workload, pt_payoff *payoff, pt_error *error) {
    pt_deployment *plain = calloc(1, sizeof *plain);
    if (!plain) return pt_fail_memory(error);
    bool ok = pt_deploy_plainly(plain, d, error);
    if (ok)
        *payoff =
            (pt_payoff){token_seconds(d, *workload, workload->batch),
                        token_seconds(plain, *workload, workload->batch), losing_batch(d, plain, workload)};
    pt_deployment_release(plain);
    free(plain);
    return ok;
}
