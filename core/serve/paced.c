/* By Little's law, the requests that decode are the rate times their time in decoding. That time grows with
 * their number, so the steady state is the least number that accounts for itself. */
#include "serve/paced.h"

#include <math.h>

enum { BISECTIONS = 30 };

/* A queue this near to its capacity takes longer to settle than any traffic stays the same. */
static const double MOST_UTILISATION = 0.98;

double pt_queue_seconds(double utilisation, double service_seconds, double variability) {
    utilisation = fmin(utilisation, MOST_UTILISATION);
    return variability / 2 * utilisation / (1 - utilisation) * service_seconds;
}

int pt_next_knot(const pt_deployment *d, int batch, int room) {
    int ranks = pt_attention_ranks(&d->placement.setup);
    int64_t next = batch + 1 + batch / 2;
    if (next > ranks) next = ranks * pt_ceil_div(next, ranks); /* so that each rank has as many */
    return (int)pt_min(next, room);
}

typedef struct {
    double batch;
    pt_step_times times;
} knot;

/* One replica's share of the requests. */
typedef struct {
    double requests_per_s, steps; /* the second is how many each decodes for */
    double variability;
} flow;

static knot between(knot a, knot b, double batch) {
    double share = (batch - a.batch) / (b.batch - a.batch);
    return (knot){batch,
                  {a.times.decode + share * (b.times.decode - a.times.decode),
                   a.times.added + share * (b.times.added - a.times.added),
                   a.times.together + share * (b.times.together - a.times.together)}};
}

/* A request's steps are stretched by the prefills of all that arrive from its own prefill on. Of even
 * arrivals it meets half a one fewer, since the first comes a whole gap after it. */
static double stretched_step(flow f, knot at) {
    double share = fmin(f.requests_per_s * at.times.added, MOST_UTILISATION);
    double at_its_start = share - fmax(1 - f.variability, 0) / 2;
    double step = (at.times.decode + at_its_start * at.times.added / fmax(f.steps, 1)) / (1 - share);
    return fmax(step, at.times.decode);
}

/* The batch that a request finds itself in. Random arrivals find the mean of the others; even ones are
 * themselves a part of the mean. */
static double batch_implied(flow f, knot at) {
    return fmin(f.variability, 1) + f.requests_per_s * f.steps * stretched_step(f, at);
}

static knot settle(flow f, knot low, knot high) {
    double short_of = low.batch, enough = high.batch;
    for (int i = 0; i < BISECTIONS; i++) {
        knot middle = between(low, high, (short_of + enough) / 2);
        *(batch_implied(f, middle) > middle.batch ? &short_of : &enough) = middle.batch;
    }
    return between(low, high, enough);
}

static knot knot_at(const pt_deployment *d, const pt_workload *workload, int batch) {
    return (knot){batch, pt_step_times_at(d, workload, batch)};
}

/* At `room` if no batch is enough. */
static knot steady_batch(const pt_deployment *d, const pt_workload *workload, int room, flow f) {
    knot high = knot_at(d, workload, 1);
    while (batch_implied(f, high) > high.batch && high.batch < room) {
        knot low = high;
        high = knot_at(d, workload, pt_next_knot(d, (int)low.batch, room));
        if (batch_implied(f, high) <= high.batch) return settle(f, low, high);
    }
    return high;
}

pt_serving pt_serve_paced(const pt_workers *w, const pt_workload *workload, int room, pt_rate rate) {
    const pt_deployment *d = w->deployment;
    const double *k = pt_engine_of(d)->constants;
    double outputs = workload->output_tokens, yield = pt_generation_yield(d, workload);
    /* Dealing them out in turn evens each replica's arrivals. */
    flow f = {rate.requests_per_s / w->replicas, (outputs - 1) / yield, rate.variability / w->replicas};
    knot at = steady_batch(d, workload, room, f);
    double step = stretched_step(f, at), generation = f.steps * step;
    double prefill = pt_lone_prefill_seconds(d, workload);
    double busy = fmin(f.requests_per_s * generation, 1); /* with others' decoding */
    double added = busy * at.times.added + (1 - busy) * prefill, prefill_share = f.requests_per_s * added;

    /* An arrival waits out half of the step that is running, and those already scheduled behind it. */
    double amid_others =
        pt_own_prefill_seconds(d, workload, at.times, prefill) + (0.5 + k[PT_STEPS_AHEAD]) * at.times.decode;
    double gathering = (pt_prompts_together(d, at.batch) - 1) / f.requests_per_s;
    amid_others += fmin(gathering, PT_MOST_HELD_STEPS * at.times.decode) / 2;
    double waiting = pt_queue_seconds(prefill_share, added, f.variability);
    pt_serving s = {
        .running = (int)fmin(ceil(at.batch) * w->replicas, PT_MAX_SEQUENCES),
        .first_token_seconds = pt_first_token_seconds(pt_engine_of(d), workload,
                                                      waiting + busy * amid_others + (1 - busy) * prefill),
        .per_token_seconds = step / yield,
        .waiting_seconds = waiting,
        .prefill_share = fmin(prefill_share, 1),
        .tokens_per_s = rate.requests_per_s * outputs,
        .is_overloaded = prefill_share >= MOST_UTILISATION ||
                         f.requests_per_s * (generation + added) >= MOST_UTILISATION * room,
    };
    s.request_seconds = s.first_token_seconds + generation;
    return s;
}
