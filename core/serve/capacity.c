#include "serve/capacity.h"

#include <math.h>

#include "cost/arrange.h"

const char *const pt_limit_names[] = {"none",          "memory", "first_token_seconds", "per_token_seconds",
                                      "max_sequences", "engine", "throughput",          NULL};

static pt_limit broken_target(const pt_serving *serving, const pt_targets *targets, double *miss) {
    double first =
        targets->first_token_seconds > 0 ? serving->first_token_seconds / targets->first_token_seconds : 0;
    double each =
        targets->per_token_seconds > 0 ? serving->per_token_seconds / targets->per_token_seconds : 0;
    *miss = fmax(first, each);
    if (*miss <= 1) return PT_LIMIT_NONE;
    return first > each ? PT_LIMIT_FIRST_TOKEN : PT_LIMIT_PER_TOKEN;
}

static bool serve_users(pt_deployment *workers, const pt_fleet *fleet, const pt_workload *workload, int room,
                        pt_serving *serving, pt_error *error) {
    int each = (int)pt_min(room, pt_ceil_div(workload->batch, fleet->decode.replicas));
    pt_workload start = pt_serving_start(*workload, each);
    if (!pt_rearrange(workers, &start, error)) return false;
    *serving = pt_fleet_serve(fleet, workload, room);
    return true;
}

static void judge_memory(const pt_workers *w, const pt_workload *workload, pt_most_users *most) {
    pt_memory memory = pt_serving_memory(w->deployment, workload);
    if (memory.fits) return;
    most->limit = memory.obstacle ? PT_LIMIT_ENGINE : PT_LIMIT_MEMORY;
    most->miss = fmax(most->miss, memory.total_bytes / memory.taken.budget_bytes);
}

/* What stops one request more than there is room for. */
static pt_limit limit_at(const pt_setup *setup, int room) {
    if (room == PT_MAX_SEQUENCES) return PT_LIMIT_NONE;
    return room == pt_sequence_limit(setup).most ? PT_LIMIT_SEQUENCES : PT_LIMIT_MEMORY;
}

bool pt_find_most_users(pt_deployment *workers, const pt_fleet *fleet, pt_workload workload,
                        const pt_targets *targets, pt_most_users *most, pt_error *error) {
    int room;
    pt_serving serving;
    workload.batch = 1;
    *most = (pt_most_users){0};
    if (!pt_arranged_room(workers, &workload, &room, error) ||
        !serve_users(workers, fleet, &workload, room, &serving, error))
        return false;
    most->limit = broken_target(&serving, targets, &most->miss);
    judge_memory(&fleet->decode, &workload, most);
    pt_workload prompt = pt_prefill_workload(workload);
    if (pt_is_split(fleet)) judge_memory(&fleet->prefill, &prompt, most);
    if (most->limit) return true;

    /* Both latencies grow with the users. */
    *most = (pt_most_users){1, limit_at(&workers->placement.setup, room), 0};
    int too_many = (int)pt_min((int64_t)room * fleet->decode.replicas, PT_MAX_SEQUENCES) + 1;
    while (too_many - most->users > 1) {
        workload.batch = (most->users + too_many) / 2;
        if (!serve_users(workers, fleet, &workload, room, &serving, error)) return false;
        pt_limit broken = broken_target(&serving, targets, &(double){0});
        if (broken) most->limit = broken;
        *(broken ? &too_many : &most->users) = workload.batch;
    }
    return true;
}

/* Serving one request costs its generation, and serving more costs up to five steps. */
double pt_capacity_work(const pt_effort *effort) {
    double each = 5 * effort->step + effort->rearranging;
    return effort->fitting + 2 * effort->generation + (log2(PT_MAX_SEQUENCES) / 2 + 2) * each;
}
