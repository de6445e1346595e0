/* Each layout is costed at its smallest and its largest batch. Times are nearly straight in the batch, so
 * those two say whether any between could beat what has been found; only then is the range halved. */
#include "serve/plan/frontier.h"

#include <math.h>
#include <stdlib.h>

#include "serve/plan/front.h"
#include "serve/plan/pairing.h"
#include "serve/plan/steady.h"

/* The largest fleet that is made only to get its two parts in balance. */
enum { BALANCED_DEVICES = 1024 };

/* A range is left when its batches differ by less than the first, or it could gain less than the second. */
static const double FINEST_BATCHES = 1.3, LEAST_GAIN = 1.04;

/* Within a range, times sag below a straight line by at most the ratio of its batches to this power. */
static const double SAG = 0.03;

static const double SMALL_WEIGHTS_SHARE = 0.25;

typedef struct {
    pt_workshop *shop;
    pt_pairing pairing;
    pt_front found;    /* with their true figures */
    pt_front forecast; /* split fleets in perfect balance */
    pt_specimen *workers[PT_MAX_LAYOUTS];
} survey;

static void keep_only_first_token_goal(pt_attempt *t) {
    t->goals = (pt_latency_goals){.first_token_seconds = t->goals.first_token_seconds};
}

static pt_spot spot_of(const pt_attempt *t) {
    pt_spot s = {.candidate = t->candidate};
    pt_candidate *c = &s.candidate;
    pt_fleet fleet = pt_attempt_fleet(t);
    c->prices = pt_prices_per_million(&fleet, &t->shop->search->demand.workload, &c->serving);
    s.speed = 1 / c->serving.per_token_seconds;
    s.output = c->serving.tokens_per_s / pt_candidate_devices(c);
    return s;
}

/* One worker's batches, on its own or with a prefiller. */
typedef struct {
    survey *survey;
    pt_specimen *worker;
    const pt_half *prefiller;
} curve;

typedef struct {
    int batch;
    double speed, output;
    bool is_late; /* for the first token, as all larger batches then are */
} sample;

static sample sample_whole(const curve *c, int batch) {
    pt_attempt t = pt_attempt_of(c->survey->shop, c->worker, NULL);
    keep_only_first_token_goal(&t);
    t.candidate.users = batch;
    bool is_late = pt_judge_steadily(&t) != 0;
    if (t.shop->failed) return (sample){.is_late = true};
    pt_spot s = spot_of(&t);
    if (!is_late) pt_front_add(&c->survey->found, &s);
    return (sample){batch, s.speed, s.output, is_late};
}

static sample sample_split(const curve *c, int batch) {
    pt_workshop *shop = c->survey->shop;
    const pt_team *decode = &c->worker->team;
    double step = pt_specimen_step_seconds(shop, c->worker, batch);
    double rate = batch / (pt_specimen_steps(shop, c->worker) * step);
    pt_spot s = {
        .speed = pt_specimen_yield(shop, c->worker) / step,
        .prefill_workers = rate / (pt_planned_utilisation(decode, true) * c->prefiller->requests_per_s),
        .room = c->worker->room,
        .candidate = {*decode, pt_prefill_team(c->prefiller, decode), .users = batch},
    };
    double devices =
        pt_layout_devices(decode->layout) + s.prefill_workers * pt_layout_devices(c->prefiller->team.layout);
    s.output = rate * shop->search->demand.workload.output_tokens / devices;
    pt_front_add(&c->survey->forecast, &s);
    return (sample){batch, s.speed, s.output, false};
}

static sample sample_at(const curve *c, int batch) {
    return c->prefiller ? sample_split(c, batch) : sample_whole(c, batch);
}

static bool is_beaten(const curve *c, double speed, double output) {
    return pt_front_beats(&c->survey->found, speed, output) ||
           (c->prefiller && pt_front_beats(&c->survey->forecast, speed, output));
}

static double between(double low, double high, double share) {
    return low + share * (high - low);
}

/* Whether a batch between two might add to the frontier. */
static bool is_promising(const curve *c, const sample *low, const sample *high) {
    double ratio = (double)high->batch / low->batch, hope = pow(ratio, SAG) / LEAST_GAIN;
    int parts = (int)ceil(log(ratio) / log(FINEST_BATCHES));
    for (int i = 1; i < parts; i++) {
        double batch = low->batch * pow(ratio, (double)i / parts);
        double share = (batch - low->batch) / (high->batch - low->batch);
        double speed = hope / between(1 / low->speed, 1 / high->speed, share);
        double output = hope * batch / between(low->batch / low->output, high->batch / high->output, share);
        if (!is_beaten(c, fmin(speed, low->speed), output)) return true;
    }
    return false;
}

static void explore(const curve *c, const sample *low, const sample *high) {
    int from = low->batch, to = high->batch;
    if (low->is_late || !pt_workshop_is_open(c->survey->shop) || !is_promising(c, low, high)) return;
    /* A batch that the ranks share evenly is as quick as the ones just below it. */
    int ranks = pt_attention_ranks(&c->worker->setup), batch = (int)round(sqrt((double)from * to));
    if (batch > ranks) batch -= batch % ranks;
    if (batch <= from) batch = from + (from < ranks ? 1 : ranks);
    if (batch >= to) return;
    sample middle = sample_at(c, batch);
    explore(c, &middle, high);
    explore(c, low, &middle);
}

static void trace(const curve *c) {
    int room = pt_specimen_room(c->survey->shop, c->worker);
    if (!room) return;
    sample low = sample_at(c, 1);
    if (low.is_late || room == 1) return;
    sample high = sample_at(c, room);
    explore(c, &low, &high);
}

/* The one that reads most for its devices, of those that leave half of any target for the waits. */
static const pt_half *best_prefiller(const survey *s, const pt_team *decode) {
    double target = s->shop->search->goals.first_token_seconds, most = 0;
    const pt_half *best = NULL;
    for (int i = 0; i < s->pairing.prefillers.count; i++) {
        const pt_half *half = &s->pairing.prefillers.at[i];
        double rate = half->requests_per_s / pt_layout_devices(half->team.layout);
        if (!pt_hands_on_to(half, decode) || (target > 0 && 2 * half->seconds > target) || rate <= most)
            continue;
        best = half;
        most = rate;
    }
    return best;
}

/* NULL if it does not start. */
static pt_specimen *started(pt_workshop *shop, const pt_team *team) {
    if (!pt_workshop_is_open(shop) || !pt_may_hold_weights(shop, team)) return NULL;
    pt_specimen *worker = pt_specimen_new(shop, team, false, NULL);
    if (worker && pt_specimen_room(shop, worker)) return worker;
    pt_specimen_free(worker);
    return NULL;
}

static void trace_split(survey *s, pt_specimen *worker) {
    const pt_half *prefiller = best_prefiller(s, &worker->team);
    if (prefiller && pt_takes_caches(&worker->team) && pt_workshop_is_open(s->shop))
        trace(&(curve){s, worker, prefiller});
}

/* Stages add no speed. They add output only by leaving more memory for the cache, which is not worth their
 * idling once half as many would leave most of it. */
static bool is_needlessly_deep(const survey *s, const pt_team *team) {
    double half_bytes = pt_layout_devices(team->layout) * team->offer->hardware.memory_bytes / 2;
    return s->found.count && team->layout.pipeline_parallel > 2 &&
           s->shop->stock[team->scheme].weight_bytes < SMALL_WEIGHTS_SHARE * half_bytes;
}

/* Every prefiller must be known before any split fleet is, so the workers are kept for a second round. */
static void survey_layouts(survey *s, pt_team team) {
    pt_workshop *shop = s->shop;
    for (int i = 0; i < shop->layouts.count; i++) {
        team.layout = shop->layouts.at[i];
        bool is_left_out = pt_has_middling_draft(shop->search, team.layout) || is_needlessly_deep(s, &team);
        pt_specimen *worker = is_left_out ? NULL : started(shop, &team);
        s->workers[i] = worker;
        if (!worker) continue;
        if (pt_may_pair(shop->search, &team)) pt_add_prefiller(shop, &s->pairing, worker);
        trace(&(curve){s, worker, NULL});
    }
    for (int i = 0; i < shop->layouts.count; i++) {
        if (s->workers[i]) trace_split(s, s->workers[i]);
        pt_specimen_free(s->workers[i]);
    }
}

static bool has_layout(const pt_front *f, const pt_team *team) {
    for (const pt_spot *at = f->at; at < f->at + f->count; at++) {
        const pt_team *own = &at->candidate.decode;
        if (own->scheme == team->scheme && pt_is_split_alike(own->layout, team->layout)) return true;
    }
    return false;
}

/* They lie near the longest draft or none, so they are tried only where one of those is among the best. */
static void survey_middling_drafts(survey *s, pt_team team) {
    for (int i = 0; i < s->shop->layouts.count; i++) {
        team.layout = s->shop->layouts.at[i];
        if (!pt_has_middling_draft(s->shop->search, team.layout)) continue;
        bool is_whole = has_layout(&s->found, &team), is_split = has_layout(&s->forecast, &team);
        pt_specimen *worker = is_whole || is_split ? started(s->shop, &team) : NULL;
        if (!worker) continue;
        if (is_whole) trace(&(curve){s, worker, NULL});
        if (is_split) trace_split(s, worker);
        pt_specimen_free(worker);
    }
}

/* The fewest decode workers beside which whole prefill workers are hardly idler than they need be. */
static int balanced_decoders(const pt_spot *s) {
    double each = pt_layout_devices(s->candidate.decode.layout),
           prefill = pt_layout_devices(s->candidate.prefill.layout);
    double ideal = each + s->prefill_workers * prefill, least = INFINITY;
    int best = 1;
    for (int n = 1; least > LEAST_GAIN * ideal && n * ideal <= BALANCED_DEVICES; n++) {
        double devices = each + ceil(n * s->prefill_workers) * prefill / n;
        if (devices >= least) continue;
        best = n;
        least = devices;
    }
    return best;
}

/* Only the prefill fleet is to be sized. */
static unsigned judge_prefill(pt_attempt *t) {
    return pt_judge_steadily(t) & PT_LACKS_PREFILL;
}

/* Gives a forecast whole numbers of workers, and adds it with its true figures. */
static void realise(survey *s, const pt_spot *forecast) {
    pt_candidate c = forecast->candidate;
    c.decode.replicas = (int)pt_min(balanced_decoders(forecast), PT_MAX_SEQUENCES / c.users);
    c.prefill.replicas = (int)fmin(ceil(c.decode.replicas * forecast->prefill_workers), PT_MAX_REPLICAS);
    c.users *= c.decode.replicas;
    pt_attempt t;
    bool starts = pt_attempt_deploy(s->shop, &c, &t);
    keep_only_first_token_goal(&t);
    if (starts) t.decode->room = forecast->room;
    pt_bounds bounds = {c.decode.replicas, (int)pt_max(c.prefill.replicas - 1, 1), 2 * pt_candidate_cost(&c),
                        0};
    if (starts && pt_size_fleet(&t, judge_prefill, bounds)) {
        pt_spot spot = spot_of(&t);
        pt_front_add(&s->found, &spot);
    }
    pt_attempt_release(&t);
}

void pt_find_frontier(pt_workshop *shop, const pt_offer *offer, pt_frontier *frontier) {
    survey *s = pt_workshop_check(shop, calloc(1, sizeof *s));
    frontier->count = 0;
    if (!s) return;
    s->shop = shop;
    pt_team teams[PT_MAX_TRIED_SCHEMES];
    /* The narrowest format is mostly the best, and rules out most of the others. */
    for (int i = pt_list_teams(shop, offer, teams) - 1; i >= 0; i--) {
        pt_list_layouts(shop->search, shop->stock[teams[i].scheme].model, &teams[i], &shop->layouts);
        survey_layouts(s, teams[i]);
        survey_middling_drafts(s, teams[i]);
    }
    pt_front_drop_beaten(&s->forecast, &s->found);
    pt_front_thin(&s->forecast, PT_MAX_FRONTIER_POINTS);
    for (int i = 0; i < s->forecast.count && pt_workshop_is_open(shop); i++) realise(s, &s->forecast.at[i]);
    pt_front_thin(&s->found, PT_MAX_FRONTIER_POINTS);
    for (; frontier->count < s->found.count; frontier->count++)
        frontier->points[frontier->count] = s->found.at[frontier->count].candidate;
    pt_pairing_release(&s->pairing);
    free(s);
}
