#include "serve/capacity.h"

#include <math.h>

/* Engines cap their batch near here, and no measurement goes beyond it. */
enum { MAX_REPLICA_BATCH = 1024 };

const char *const pt_limit_names[] = {
    "none", "memory", "first_token_seconds", "per_token_seconds", "max_sequences", "engine", NULL};

static pt_limit broken_target(const pt_serving *serving, const pt_targets *targets, double *miss) {
    double first =
        targets->first_token_seconds > 0 ? serving->first_token_seconds / targets->first_token_seconds : 0;
    double each =
        targets->per_token_seconds > 0 ? serving->per_token_seconds / targets->per_token_seconds : 0;
    *miss = fmax(first, each);
    if (*miss <= 1) return PT_LIMIT_NONE;
    return first > each ? PT_LIMIT_FIRST_TOKEN : PT_LIMIT_PER_TOKEN;
}

/* What stops one request more than there is room for. */
static pt_limit limit_at(const pt_setup *setup, int room) {
    if (room > MAX_REPLICA_BATCH) return PT_LIMIT_NONE;
    return room == pt_sequence_limit(setup).most ? PT_LIMIT_SEQUENCES : PT_LIMIT_MEMORY;
}

/* Sets the plan's limit if not even one request is served within the targets. */
static void judge_one(const pt_deployment *d, const pt_workload *workload, const pt_targets *targets,
                      pt_capacity_plan *plan) {
    plan->limit = broken_target(&plan->serving, targets, &plan->miss);
    pt_memory memory = pt_serving_memory(d, workload);
    if (memory.fits) return;
    plan->limit = memory.obstacle ? PT_LIMIT_ENGINE : PT_LIMIT_MEMORY;
    plan->miss = fmax(plan->miss, memory.total_bytes / memory.taken.budget_bytes);
}

bool pt_plan_capacity(pt_deployment *d, pt_workload workload, const pt_targets *targets,
                      pt_capacity_plan *plan, pt_error *error) {
    workload.batch = 1;
    int room;
    *plan = (pt_capacity_plan){.replicas = 1, .batch = 1};
    if (!pt_arranged_room(d, &workload, &room, error) ||
        !pt_serve_arranged(d, &workload, room, &plan->serving, error))
        return false;
    judge_one(d, &workload, targets, plan);
    if (plan->limit) return true;

    /* Both latencies grow with the batch. */
    *plan = (pt_capacity_plan){true, .max_batch = 1, .limit = limit_at(&d->placement.setup, room)};
    for (int too_many = (int)pt_min(room, MAX_REPLICA_BATCH) + 1; too_many - plan->max_batch > 1;) {
        workload.batch = (plan->max_batch + too_many) / 2;
        if (!pt_serve_arranged(d, &workload, room, &plan->serving, error)) return false;
        double miss;
        pt_limit broken = broken_target(&plan->serving, targets, &miss);
        if (broken) {
            too_many = workload.batch;
            plan->limit = broken;
        } else {
            plan->max_batch = workload.batch;
        }
    }
    plan->replicas = (int)pt_ceil_div(targets->users, plan->max_batch);
    workload.batch = plan->batch = (int)pt_ceil_div(targets->users, plan->replicas);
    if (!pt_serve_arranged(d, &workload, room, &plan->serving, error)) return false;
    plan->is_tight = pt_serving_is_tight(d, &workload, plan->batch);
    return true;
}

/* Serving one request costs its generation, and serving more costs three steps. */
double pt_capacity_work(const pt_effort *effort) {
    double each = 3 * effort->step + effort->rearranging;
    return effort->fitting + 2 * effort->generation + (log2(MAX_REPLICA_BATCH) + 2) * each;
}
