/* A larger batch is slower for each user and yields more, so all the batches between two lie within the
 * corner that the one's speed and the other's output make. A range whose corner is already beaten is passed
 * over; any other is halved. */
#include "serve/plan/frontier.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "serve/plan/pairing.h"
#include "serve/plan/steady.h"

/* Far more than can differ by a margin that a plot would show. */
enum { MOST_SPOTS = 512 };

/* The largest fleet that is made only to get its two parts in balance. */
enum { BALANCED_DEVICES = 1024 };

/* A range is left when its batches differ by less than the first, or it could gain less than the second. */
static const double FINEST_BATCHES = 1.3, LEAST_GAIN = 1.04;

/* A worker at a batch. With a prefill team, the output is a forecast for fleets in perfect balance. */
typedef struct {
    double speed, output; /* tokens a second for each user, and for each device */
    pt_team decode, prefill;
    int batch;
    double prefill_workers; /* for each decode worker */
} spot;

/* The slowest first, and so the most output first. */
typedef struct {
    int count;
    spot at[MOST_SPOTS];
} front;

typedef struct {
    pt_workshop *shop;
    pt_pairing pairing;
    front whole, split;
    pt_layouts layouts;
} survey;

static bool beats(const front *f, double speed, double output) {
    for (const spot *s = f->at; s < f->at + f->count; s++)
        if (s->speed >= speed) return s->output >= output;
    return false;
}

static void remove_spot(front *f, int at) {
    memmove(f->at + at, f->at + at + 1, (size_t)(--f->count - at) * sizeof *f->at);
}

/* Drops the inner spot without which the least area lies under the logarithmic plot. */
static void thin(front *f) {
    int least = 1;
    double least_area = INFINITY;
    for (int i = 1; i + 1 < f->count; i++) {
        double area = log(f->at[i].speed / f->at[i - 1].speed) * log(f->at[i].output / f->at[i + 1].output);
        if (area >= least_area) continue;
        least = i;
        least_area = area;
    }
    remove_spot(f, least);
}

static void add_spot(front *f, spot s) {
    if (!(s.output > 0) || beats(f, s.speed, s.output)) return;
    if (f->count == MOST_SPOTS) thin(f);
    int at = 0;
    while (at < f->count && f->at[at].speed <= s.speed)
        if (f->at[at].output <= s.output)
            remove_spot(f, at);
        else
            at++;
    memmove(f->at + at + 1, f->at + at, (size_t)(f->count++ - at) * sizeof *f->at);
    f->at[at] = s;
}

static pt_trial trial_of(pt_workshop *shop, pt_worker *decode, pt_worker *prefill, int users) {
    pt_trial t = pt_trial_of(shop, decode, prefill);
    t.goals = (pt_latency_goals){.first_token_seconds = t.goals.first_token_seconds};
    t.candidate.users = users;
    return t;
}

static void take_figures(const pt_trial *t, spot *s) {
    s->speed = 1 / t->candidate.serving.per_token_seconds;
    s->output = t->candidate.serving.tokens_per_s / pt_candidate_devices(&t->candidate);
}

/* One worker's batches, on its own or with a prefiller. */
typedef struct {
    survey *survey;
    pt_worker *worker;
    const pt_half *prefiller;
} curve;

typedef struct {
    spot spot;
    bool is_late; /* for the first token, as all larger batches then are */
} sample;

static sample sample_whole(const curve *c, int batch) {
    pt_trial t = trial_of(c->survey->shop, c->worker, NULL, batch);
    sample s = {{.decode = c->worker->team, .batch = batch}, pt_judge_steadily(&t) != 0};
    if (c->survey->shop->failed) return s;
    take_figures(&t, &s.spot);
    if (!s.is_late) add_spot(&c->survey->whole, s.spot);
    return s;
}

static sample sample_split(const curve *c, int batch) {
    pt_workshop *shop = c->survey->shop;
    double step = pt_worker_step_seconds(shop, c->worker, batch);
    double rate = batch / (pt_worker_steps(shop, c->worker) * step);
    spot s = {pt_step_yield(&c->worker->deployment) / step,
              0,
              c->worker->team,
              c->prefiller->team,
              batch,
              rate / (PT_PLANNED_UTILISATION * c->prefiller->requests_per_s)};
    double devices =
        pt_layout_devices(s.decode.layout) + s.prefill_workers * pt_layout_devices(s.prefill.layout);
    s.output = rate * shop->search->demand.workload.output_tokens / devices;
    add_spot(&c->survey->split, s);
    return (sample){s, false};
}

static sample sample_at(const curve *c, int batch) {
    return c->prefiller ? sample_split(c, batch) : sample_whole(c, batch);
}

static void explore(const curve *c, const sample *low, const sample *high) {
    int from = low->spot.batch, to = high->spot.batch;
    double speed = low->spot.speed / LEAST_GAIN, output = high->spot.output / LEAST_GAIN;
    if (low->is_late || to <= FINEST_BATCHES * from || !pt_workshop_is_open(c->survey->shop)) return;
    if (beats(&c->survey->whole, speed, output) || (c->prefiller && beats(&c->survey->split, speed, output)))
        return;
    /* A batch that the ranks share evenly is as quick as the ones just below it. */
    int ranks = pt_attention_ranks(&c->worker->setup), batch = (int)round(sqrt((double)from * to));
    if (batch > ranks) batch -= batch % ranks;
    if (batch <= from || batch >= to) return;
    sample middle = sample_at(c, batch);
    explore(c, &middle, high);
    explore(c, low, &middle);
}

static void trace(const curve *c) {
    int room = pt_worker_room(c->survey->shop, c->worker);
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

/* Every prefiller must be known before any split fleet is, so the workers are kept for a second round. */
static void survey_team(survey *s, pt_team team) {
    pt_workshop *shop = s->shop;
    pt_list_layouts(shop->search, shop->stock[team.scheme].model, &team, &s->layouts);
    pt_worker *workers = pt_workshop_check(shop, malloc((size_t)s->layouts.count * sizeof *workers));
    int count = 0;
    for (int i = 0; workers && i < s->layouts.count && pt_workshop_is_open(shop); i++) {
        team.layout = s->layouts.at[i];
        if (!pt_may_hold_weights(shop, &team)) continue;
        pt_worker *w = &workers[count];
        if (!pt_worker_make(shop, &team, false, w) || !pt_worker_room(shop, w)) {
            pt_worker_release(w);
            continue;
        }
        count++;
        if (pt_may_pair(shop->search, &team)) pt_add_prefiller(shop, &s->pairing, w);
        trace(&(curve){s, w, NULL});
    }
    for (int i = 0; i < count; i++) {
        const pt_half *prefiller = best_prefiller(s, &workers[i].team);
        if (prefiller && pt_workshop_is_open(shop)) trace(&(curve){s, &workers[i], prefiller});
        pt_worker_release(&workers[i]);
    }
    free(workers);
}

/* The fewest decode workers beside which whole prefill workers are hardly idler than they need be. */
static int balanced_decoders(const spot *s) {
    double each = pt_layout_devices(s->decode.layout), prefill = pt_layout_devices(s->prefill.layout);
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
static unsigned judge_prefill(pt_trial *t) {
    return pt_judge_steadily(t) & PT_LACKS_PREFILL;
}

/* Deploys a spot, and gives it its true figures. A forecast of split fleets first gets whole workers. */
static bool realise(pt_workshop *shop, spot *s, pt_candidate *point) {
    bool is_split = s->prefill.offer, is_forecast = s->prefill_workers > 0;
    if (is_forecast) {
        s->decode.replicas = (int)pt_min(balanced_decoders(s), PT_MAX_SEQUENCES / s->batch);
        s->prefill.replicas = (int)fmin(ceil(s->decode.replicas * s->prefill_workers), PT_MAX_REPLICAS);
    }
    pt_worker decode, prefill = {0};
    bool ok = pt_worker_make(shop, &s->decode, false, &decode);
    if (is_split)
        ok = ok && pt_worker_make(shop, &s->prefill, true, &prefill) && pt_worker_memory(shop, &prefill).fits;
    pt_trial t = trial_of(shop, &decode, is_split ? &prefill : NULL, s->batch * s->decode.replicas);
    pt_bounds bounds = {s->decode.replicas, 1, 2 * pt_candidate_cost(&t.candidate), 0};
    ok = ok && (is_forecast ? pt_size_fleet(&t, judge_prefill, bounds) : !pt_judge_steadily(&t));
    if (ok) {
        take_figures(&t, s);
        s->decode = t.candidate.decode;
        s->prefill = t.candidate.prefill;
        s->prefill_workers = 0;
        pt_fleet fleet = pt_trial_fleet(&t);
        *point = t.candidate;
        point->prices = pt_prices_per_million(&fleet, &shop->search->demand.workload, &point->serving);
    }
    pt_worker_release(&decode);
    pt_worker_release(&prefill);
    return ok;
}

static void merge_split(survey *s) {
    for (int i = s->split.count - 1; i >= 0; i--)
        if (beats(&s->whole, s->split.at[i].speed, s->split.at[i].output)) remove_spot(&s->split, i);
    while (s->split.count > PT_MAX_FRONTIER_POINTS) thin(&s->split);
    for (spot *at = s->split.at; at < s->split.at + s->split.count && pt_workshop_is_open(s->shop); at++)
        if (realise(s->shop, at, &(pt_candidate){0})) add_spot(&s->whole, *at);
}

void pt_find_frontier(pt_workshop *shop, const pt_offer *offer, pt_frontier *frontier) {
    survey *s = pt_workshop_check(shop, calloc(1, sizeof *s));
    frontier->count = 0;
    if (!s) return;
    s->shop = shop;
    pt_team teams[PT_MAX_TRIED_SCHEMES];
    /* The narrowest format is mostly the best, and rules out most of the others. */
    for (int i = pt_list_teams(shop, offer, teams) - 1; i >= 0; i--) survey_team(s, teams[i]);
    merge_split(s);
    while (s->whole.count > PT_MAX_FRONTIER_POINTS) thin(&s->whole);
    for (spot *at = s->whole.at; at < s->whole.at + s->whole.count; at++)
        frontier->count += realise(shop, at, &frontier->points[frontier->count]);
    pt_pairing_release(&s->pairing);
    free(s);
}
