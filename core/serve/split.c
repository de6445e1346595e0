/* Two stations in a row. The batch of a decode worker sets the rate at which requests finish, that rate sets
 * the queue for prefill, and the two together account for some number of users. */
#include "serve/split.h"

#include <math.h>

#include "serve/paced.h"

enum { BISECTIONS = 30 };

/* The prefill workers, for one kind of request. */
typedef struct {
    double workers;
    double lone_seconds;            /* of a step with one prompt */
    double full_seconds, full_step; /* of one with as many as it takes, and how many that is */
    double transfer_seconds;
    double service_seconds; /* of one worker's time for each prompt, in full steps */
} station;

typedef struct {
    const pt_fleet *fleet;
    const pt_workload *workload;
    const double *k;
    station prefill;
    double steps; /* that each request decodes for */
    /* What is offered: users, or else a rate. */
    double users;
    pt_rate rate;
} split;

typedef struct {
    double batch, step_seconds; /* of one decode worker */
} decoding;

static station station_of(const pt_fleet *fleet, const pt_workload *workload) {
    const pt_deployment *d = fleet->prefill.deployment;
    const pt_setup *setup = &d->placement.setup;
    int64_t in_a_chunk = pt_max(setup->chunk_tokens / workload->prompt_tokens, 1);
    double senders = pt_attention_ranks(setup) * ceil(pt_lanes(d));
    station s = {
        .workers = fleet->prefill.replicas,
        .lone_seconds = pt_lone_prefill_seconds(d, workload),
        .full_step = fmin((double)in_a_chunk * senders, PT_MAX_SEQUENCES),
        .transfer_seconds = pt_transfer_seconds(fleet, workload->prompt_tokens),
    };
    s.full_seconds = pt_load_seconds(d, (pt_load){.prompts = (int)s.full_step,
                                                  .prompt_tokens = workload->prompt_tokens,
                                                  .prompt_past = workload->cached_tokens});
    /* A cache moves while the next prompts are read, so the link counts only if it is the slower. */
    s.service_seconds = fmax(s.full_seconds / s.full_step, s.transfer_seconds / senders);
    return s;
}

double pt_prefill_capacity(const pt_fleet *fleet, const pt_workload *workload) {
    station s = station_of(fleet, workload);
    return s.workers / s.service_seconds;
}

static double utilisation(const station *s, double requests_per_s) {
    return requests_per_s * s->service_seconds / s->workers;
}

/* A step takes all that arrived during the last one, so steps lengthen with the rate until they are full. */
static double prefill_step_seconds(const station *s, double requests_per_s) {
    if (s->full_step == 1) return s->lone_seconds;
    double each = (s->full_seconds - s->lone_seconds) / (s->full_step - 1);
    double idle = 1 - each * requests_per_s / s->workers;
    double seconds = idle > 0 ? (s->lone_seconds - each) / idle : INFINITY;
    return fmax(fmin(seconds, s->full_seconds), s->lone_seconds);
}

static double generation_seconds(const split *p, decoding at) {
    return p->steps * at.step_seconds;
}

/* To the first token, with no queue: an arrival waits out half of the step that is running, if one is. */
static double unqueued_seconds(const split *p, decoding at, double requests_per_s) {
    const station *s = &p->prefill;
    double step = prefill_step_seconds(s, requests_per_s), busy = fmin(requests_per_s / s->workers * step, 1);
    if (p->users == 1) busy = 0;
    return pt_first_token_seconds(pt_engine_of(p->fleet->prefill.deployment), p->workload,
                                  step * (1 + busy / 2)) +
           s->transfer_seconds + p->k[PT_HANDOVER_STEPS] * at.step_seconds;
}

/* Users who start together stay in waves, and wait behind a share of each other's prefills. */
static double wave_seconds(const split *p) {
    const station *s = &p->prefill;
    return p->k[PT_WAVE_SHARE] * fmax(p->users / s->workers - 1, 0) * s->service_seconds;
}

/* What the users would send if nothing queued, as far as prefill lets it through. */
static double offered_rate(const split *p, decoding at) {
    if (p->users == 0) return p->rate.requests_per_s;
    double rest = wave_seconds(p) + generation_seconds(p, at);
    double rate = p->users / (unqueued_seconds(p, at, 0) + rest);
    rate = p->users / (unqueued_seconds(p, at, rate) + rest);
    return fmin(rate, p->prefill.workers / p->prefill.service_seconds);
}

static bool is_enough(const split *p, decoding at) {
    return offered_rate(p, at) * generation_seconds(p, at) <= at.batch * p->fleet->decode.replicas;
}

static decoding decoding_at(const split *p, int batch) {
    pt_load load = {.decoding = batch, .context = pt_mean_context(p->workload)};
    return (decoding){batch, pt_load_seconds(p->fleet->decode.deployment, load)};
}

static decoding between(decoding a, decoding b, double batch) {
    double share = (batch - a.batch) / (b.batch - a.batch);
    return (decoding){batch, a.step_seconds + share * (b.step_seconds - a.step_seconds)};
}

static decoding settle(const split *p, decoding low, decoding high) {
    double short_of = low.batch, enough = high.batch;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (short_of + enough) / 2;
        *(is_enough(p, between(low, high, middle)) ? &enough : &short_of) = middle;
    }
    return between(low, high, enough);
}

/* Under a rate, the least batch that is enough; `room` if none is. */
static decoding climb(const split *p, int room) {
    decoding high = decoding_at(p, 1);
    while (!is_enough(p, high) && high.batch < room) {
        decoding low = high;
        high = decoding_at(p, pt_next_knot(p->fleet->decode.deployment, (int)low.batch, room));
        if (is_enough(p, high)) return settle(p, low, high);
    }
    return high;
}

static int knot_below(const pt_deployment *d, int batch) {
    int knot = 1;
    for (int next; (next = pt_next_knot(d, knot, batch)) < batch;) knot = next;
    return knot;
}

/* With users there is only one such batch, and it is seldom far below their share. */
static decoding descend(const split *p, int room) {
    const pt_deployment *d = p->fleet->decode.deployment;
    int share = (int)fmin(ceil(p->users / p->fleet->decode.replicas), room);
    decoding low = decoding_at(p, share > 1 ? pt_next_knot(d, knot_below(d, share), room) : 1);
    while (is_enough(p, low) && low.batch > 1) {
        decoding high = low;
        low = decoding_at(p, knot_below(d, (int)high.batch));
        if (!is_enough(p, low)) return settle(p, low, high);
    }
    return low;
}

static split split_of(const pt_fleet *fleet, const pt_workload *workload) {
    const pt_deployment *d = fleet->decode.deployment;
    return (split){fleet, workload, pt_engine_of(d)->constants, station_of(fleet, workload),
                   .steps = (workload->output_tokens - 1) / pt_generation_yield(d, workload)};
}

static pt_serving serving_of(const split *p, decoding at, double requests_per_s, double first_token_seconds) {
    const pt_fleet *fleet = p->fleet;
    double prefill_busy = fmin(utilisation(&p->prefill, requests_per_s), 1);
    return (pt_serving){
        .first_token_seconds = first_token_seconds,
        .per_token_seconds = at.step_seconds / pt_generation_yield(fleet->decode.deployment, p->workload),
        .request_seconds = first_token_seconds + generation_seconds(p, at),
        .transfer_seconds = p->prefill.transfer_seconds,
        .prefill_share = prefill_busy * pt_workers_devices(&fleet->prefill) / pt_fleet_devices(fleet),
        .prefill_utilisation = prefill_busy,
        .tokens_per_s = requests_per_s * p->workload->output_tokens,
    };
}

pt_serving pt_serve_split(const pt_fleet *fleet, const pt_workload *workload, int room) {
    split p = split_of(fleet, workload);
    p.users = workload->batch;
    decoding at = descend(&p, (int)pt_max(room, 1));
    double generation = generation_seconds(&p, at);
    double rate = fmin(offered_rate(&p, at), at.batch * fleet->decode.replicas / generation);
    double first = p.users / rate - generation;
    pt_serving s = serving_of(&p, at, rate, first);
    s.running = (int)pt_min(workload->batch, (int64_t)room * fleet->decode.replicas);
    s.waiting_seconds = fmax(first - wave_seconds(&p) - unqueued_seconds(&p, at, rate), 0);
    return s;
}

pt_serving pt_serve_split_rate(const pt_fleet *fleet, const pt_workload *workload, int room, pt_rate rate) {
    split p = split_of(fleet, workload);
    p.rate = rate;
    decoding at = climb(&p, room);
    const station *prefill = &p.prefill;
    double busy = utilisation(prefill, rate.requests_per_s);
    double waiting = pt_queue_seconds(busy, prefill->service_seconds / prefill->workers, rate.variability);
    pt_serving s =
        serving_of(&p, at, rate.requests_per_s, waiting + unqueued_seconds(&p, at, rate.requests_per_s));
    s.running = (int)fmin(ceil(at.batch) * fleet->decode.replicas, PT_MAX_SEQUENCES);
    s.waiting_seconds = waiting;
    s.is_overloaded = busy >= 1 || !room || !is_enough(&p, at);
    return s;
}
