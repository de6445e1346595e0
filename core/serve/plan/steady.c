#include "serve/plan/steady.h"

#include <math.h>

#include "serve/traffic/recording.h"

/* The steps that are costed for the times at one batch, at most. */
enum { STEPS_AT_A_BATCH = 5 };

enum { RATE_TRIALS = 5 };

/* In a split fleet, the other users are with the prefill workers. */
static const double LEAST_DECODING_SHARE = 0.5;

static const pt_workload *workload_of(const pt_attempt *t) {
    return &t->shop->search->demand.workload;
}

static int seats_of(const pt_attempt *t) {
    return pt_specimen_seats(t->shop, t->decode, t->candidate.users);
}

/* At a rate, the steady state climbs through batches that each are half as large again. */
static void count_work(const pt_attempt *t) {
    const pt_candidate *c = &t->candidate;
    const pt_effort *e = &t->decode->effort;
    double batch = fmax((double)c->serving.running / c->decode.replicas, 1);
    double batches = c->users ? 1 : 1 + log(batch) / log(1.5);
    if (t->prefill)
        t->shop->work_left -= 3 * t->prefill->effort.step + (batches + 2) * e->step;
    else
        t->shop->work_left -= batches * STEPS_AT_A_BATCH * e->step + (batch == 1) * e->generation;
}

/* A host's share of the layers is chosen as /serving chooses it: for the users, or for twice what the rate
 * keeps running with the share that suits one request. */
static bool place(pt_attempt *t, const pt_fleet *fleet, int room, pt_rate rate) {
    pt_candidate *c = &t->candidate;
    int64_t running = c->users;
    if (!c->users && c->has_host) {
        if (!pt_specimen_arrange(t->shop, t->decode, 1)) return false;
        running = 2 * (int64_t)pt_fleet_serve_rate(fleet, workload_of(t), room, rate).running;
    }
    c->placed_for = (int)pt_min(pt_ceil_div(running, c->decode.replicas), room);
    return pt_specimen_arrange(t->shop, t->decode, c->placed_for);
}

static bool serve(pt_attempt *t, int room) {
    pt_candidate *c = &t->candidate;
    pt_fleet fleet = pt_attempt_fleet(t);
    pt_rate rate = {t->requests_per_s, pt_variability(&t->shop->search->demand)};
    pt_workload workload = *workload_of(t);
    workload.batch = c->users;
    if (!place(t, &fleet, room, rate)) return false;
    c->serving = c->users ? pt_fleet_serve(&fleet, &workload, room)
                          : pt_fleet_serve_rate(&fleet, &workload, room, rate);
    count_work(t);
    return true;
}

/* The steady state knows only means, so this is a first guess at a percentile, which the simulator puts
 * right. Longer prompts take longer, and waits fall off exponentially. */
static double judged_first_token(const pt_attempt *t) {
    const pt_serving *s = &t->candidate.serving;
    double share = t->goals.percentile / 100;
    if (share == 0) return s->first_token_seconds;
    double busy = t->prefill ? s->prefill_utilisation : s->prefill_share;
    double wait = busy > 1 - share ? s->waiting_seconds / busy * log(busy / (1 - share)) : 0;
    double longer = 1 + t->shop->search->demand.length_spread * (2 * share - 1) / 2;
    return (s->first_token_seconds - s->waiting_seconds) * longer + wait;
}

static unsigned judge_times(pt_attempt *t) {
    return pt_judge_times(t, judged_first_token(t), t->candidate.serving.per_token_seconds);
}

/* The requests that a decode worker finishes in a second with so many running. */
static double finishing_rate(const pt_attempt *t, int batch) {
    double steps = pt_specimen_steps(t->shop, t->decode);
    if (t->prefill) return batch / (steps * pt_specimen_step_seconds(t->shop, t->decode, batch));
    pt_step_times times = pt_step_times_at(&t->decode->deployment, workload_of(t), batch);
    t->shop->work_left -= STEPS_AT_A_BATCH * t->decode->effort.step;
    return 1 / (times.added + steps * times.decode / batch);
}

/* Far quicker than the steady state at a rate. Requests that keep the target for each token make a batch no
 * larger than this, so a worker that cannot keep up at that batch misses the target. */
static bool cannot_keep_pace(const pt_attempt *t, int room) {
    double each = t->requests_per_s / t->candidate.decode.replicas;
    double batch = ceil(1 + each * workload_of(t)->output_tokens * t->goals.per_token_seconds);
    return t->goals.per_token_seconds > 0 && batch < room && finishing_rate(t, (int)batch) < each;
}

unsigned pt_judge_steadily(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    int room = seats_of(t);
    c->limit = PT_LIMIT_NONE;
    c->miss = 0;
    if (t->shop->failed) return PT_LACKS_DECODE;
    if (!c->users && cannot_keep_pace(t, room)) {
        c->limit = PT_LIMIT_PER_TOKEN;
        return PT_LACKS_DECODE;
    }
    if (!serve(t, room)) return PT_LACKS_DECODE;
    unsigned lacks = judge_times(t);
    /* A fleet that starves its decode workers would keep any target for each token. */
    if (t->prefill && pt_exceeds(c, PT_LIMIT_THROUGHPUT, c->serving.prefill_utilisation,
                                 pt_planned_utilisation(&c->decode, c->users)))
        lacks |= PT_LACKS_PREFILL;
    return c->serving.is_overloaded && !(lacks & PT_LACKS_PREFILL) ? lacks | PT_LACKS_DECODE : lacks;
}

bool pt_serves_one(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    c->users = c->decode.replicas = 1;
    c->limit = PT_LIMIT_NONE;
    c->miss = 0;
    if (!serve(t, 1)) return false;
    judge_times(t);
    pt_memory memory = pt_specimen_memory(t->shop, t->decode);
    if (!memory.fits) {
        c->limit = memory.obstacle ? PT_LIMIT_ENGINE : PT_LIMIT_MEMORY;
        c->miss = fmax(c->miss, memory.total_bytes / memory.taken.budget_bytes);
    }
    c->meets = c->limit == PT_LIMIT_NONE;
    return c->meets;
}

bool pt_decodes_too_slowly(pt_workshop *shop, const pt_specimen *worker, double most_cost) {
    const pt_search *search = shop->search;
    double target = shop->goals.per_token_seconds, workers = ceil(most_cost / pt_worker_cost(&worker->team));
    if (target == 0 || !isfinite(workers) || worker->deployment.asked) return false;
    if (workers == 0) return true;
    /* At a rate, by Little's law, as many decode as if each token took the whole target. */
    double decoding = search->users
                          ? LEAST_DECODING_SHARE * search->users
                          : search->requests_per_s * (search->demand.workload.output_tokens - 1) * target;
    int batch = (int)fmin(fmax(decoding / workers, 1), PT_MAX_SEQUENCES);
    return pt_specimen_step_seconds(shop, worker, batch) > target * pt_specimen_yield(shop, worker);
}

/* With room for every user, or with headroom over the rate. */
static double least_decode_workers(pt_attempt *t, int room) {
    if (t->candidate.users) return ceil((double)t->candidate.users / room);
    if (!pt_specimen_arrange(t->shop, t->decode, room)) return INFINITY;
    return fmax(ceil(t->requests_per_s /
                     (pt_planned_utilisation(&t->candidate.decode, false) * finishing_rate(t, room))),
                1);
}

static bool is_tight(pt_attempt *t) {
    const pt_candidate *c = &t->candidate;
    int each = (int)pt_ceil_div(c->serving.running, c->decode.replicas);
    t->shop->work_left -= t->decode->effort.sizing;
    return pt_specimen_arrange(t->shop, t->decode, c->placed_for) &&
           pt_serving_is_tight(&t->decode->deployment, workload_of(t), each);
}

static unsigned judge_pace(pt_attempt *t) {
    return cannot_keep_pace(t, seats_of(t)) ? PT_LACKS_DECODE : 0;
}

/* Under a bound, most layouts fail at the most replicas that it allows, and so take one trial. At a rate the
 * quick test goes first, and mostly leaves the steady state only its answer to try. */
static bool size_replicas(pt_attempt *t, pt_bounds bounds) {
    pt_candidate *c = &t->candidate;
    c->decode.replicas = isfinite(bounds.most_cost) ? PT_MAX_REPLICAS : 1;
    if (!c->users && t->goals.per_token_seconds > 0 && !c->has_host) {
        c->limit = PT_LIMIT_PER_TOKEN;
        if (!pt_size_fleet(t, judge_pace, bounds)) return false;
        bounds.least_decode = c->decode.replicas;
    }
    return pt_size_fleet(t, pt_judge_steadily, bounds);
}

bool pt_size_steadily(pt_attempt *t, double most_cost) {
    pt_candidate *c = &t->candidate;
    if (pt_worker_cost(&c->decode) > most_cost) return c->meets = false;
    int room = c->users == 1 ? 1 : seats_of(t);
    double least = room ? least_decode_workers(t, room) : INFINITY;
    if (least > PT_MAX_REPLICAS) {
        c->limit = c->users ? PT_LIMIT_MEMORY : PT_LIMIT_THROUGHPUT;
        c->miss = least / PT_MAX_REPLICAS;
        return c->meets = false;
    }
    pt_bounds bounds = {(int)least, 1, most_cost, 0};
    bool is_sized = t->prefill      ? pt_size_fleet(t, pt_judge_steadily, bounds)
                    : c->users == 1 ? pt_serves_one(t)
                                    : size_replicas(t, bounds);
    if (is_sized) c->is_tight = is_tight(t);
    return is_sized;
}

/* Raises the rate towards the most that is planned for, to see what gives first. */
static void find_rate_limit(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    pt_attempt higher = *t;
    int room = seats_of(t);
    if (!pt_specimen_arrange(t->shop, t->decode, room)) return;
    double kept = t->requests_per_s, in_flight = kept * c->serving.request_seconds;
    double broken = pt_planned_utilisation(&c->decode, false) * c->decode.replicas * finishing_rate(t, room);
    c->limit = PT_LIMIT_THROUGHPUT;
    for (int i = 0; i < RATE_TRIALS && broken > kept; i++) {
        higher.requests_per_s = i ? sqrt(kept * broken) : broken;
        bool keeps = !pt_judge_steadily(&higher);
        *(keeps ? &kept : &broken) = higher.requests_per_s;
        if (keeps) in_flight = fmax(in_flight, kept * higher.candidate.serving.request_seconds);
        if (higher.candidate.limit) c->limit = higher.candidate.limit;
    }
    c->max_batch = (int)fmin(ceil(in_flight / c->decode.replicas), PT_MAX_SEQUENCES);
}

static void find_users_limit(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    pt_workshop *shop = t->shop;
    pt_fleet fleet = pt_attempt_fleet(t);
    if (!t->prefill) fleet.decode.replicas = 1;
    pt_targets targets = {t->goals.first_token_seconds, t->goals.per_token_seconds};
    pt_most_users most;
    shop->failed = shop->failed || !pt_find_most_users(&t->decode->deployment, &fleet, *workload_of(t),
                                                       &targets, &most, shop->error);
    if (shop->failed) return;
    c->max_batch = (int)pt_max(pt_ceil_div(most.users, fleet.decode.replicas), 1);
    c->limit = most.limit;
}

void pt_find_limit(pt_attempt *t) {
    if (t->candidate.users)
        find_users_limit(t);
    else
        find_rate_limit(t);
}
