/* Makes the choices that a home machine's set-up leaves open: what stays on the host, how the cards share the
 * rest, and the micro-batch. */
#pragma once

#include "cost/deployment.h"
#include "place/memory.h"

bool pt_leaves_choices(const pt_setup *setup);

/* Deploys the model in the way that serves the workload soonest, of those that fit. Unless the set-up has a
 * memory fraction of its own, a way that is tight on a card is taken only if no other fits, or if it needs no
 * host. If none does, the cards hold what they can. The deployment may borrow `setup`; release it even after
 * a failure. */
bool pt_arrange(pt_deployment *deployment, const pt_model *model, const pt_setup *setup,
                const pt_workload *workload, pt_error *error);

/* Makes those choices again, if there were any, for another workload. */
bool pt_rearrange(pt_deployment *deployment, const pt_workload *workload, pt_error *error);

/* The largest batch and context that fit once those choices are made for them. Either may be NULL. */
bool pt_find_capacity(const pt_deployment *deployment, const pt_workload *workload, pt_capacity *batch,
                      pt_capacity *context, pt_error *error);
