/* A branch and bound. A layout is dropped as soon as it cannot cost less than the best of its device and
 * format, or than the last set-up that could still be listed; so the most promising devices go first. */
#include "serve/search.h"

#include <math.h>
#include <stdlib.h>

#include "serve/plan/allowance.h"
#include "serve/plan/frontier.h"
#include "serve/plan/pairing.h"
#include "serve/plan/steady.h"

/* So many beyond those listed are searched in full, to take the places of any that the simulator sets back.
 */
enum { RESERVES = 8 };

typedef struct {
    pt_workshop shop;
    pt_findings *found;
    const pt_offer **offers; /* the most promising first */
    pt_pairing pairing;
    pt_layouts layouts;
    pt_worker workers[2];
} progress;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static bool was_timed(const pt_candidate *c) {
    return c->decode.offer->rows_measured[c->decode.packing] > 0;
}

static bool is_class_measured(const pt_candidate *c) {
    return pt_team_engine(&c->decode)->devices_measured > 1;
}

static int by_merit(const void *left, const void *right) {
    const pt_candidate *a = left, *b = right;
    const pt_offer *first = a->decode.offer, *second = b->decode.offer;
    int order = b->meets - a->meets;
    if (!order && !a->meets) order = compare_numbers(a->miss, b->miss);
    if (!order) order = compare_numbers(pt_candidate_cost(a), pt_candidate_cost(b));
    if (!order) order = compare_numbers(pt_candidate_devices(a), pt_candidate_devices(b));
    if (!order) order = a->is_tight - b->is_tight;
    if (!order) order = is_class_measured(b) - is_class_measured(a);
    if (!order) order = was_timed(b) - was_timed(a);
    /* Without prices, the smaller device stands for the cheaper. */
    if (!order) order = compare_numbers(first->hardware.memory_bytes, second->hardware.memory_bytes);
    if (!order) order = compare_numbers(a->serving.per_token_seconds, b->serving.per_token_seconds);
    if (!order) order = (first > second) - (first < second);
    return order ? order : a->decode.scheme - b->decode.scheme;
}

static double promise(const pt_offer *offer) {
    return offer->hardware.bytes_per_s / (offer->price_per_hour > 0 ? offer->price_per_hour : 1);
}

static int by_promise(const void *left, const void *right) {
    const pt_offer *a = *(const pt_offer *const *)left, *b = *(const pt_offer *const *)right;
    int order = compare_numbers(promise(b), promise(a));
    return order ? order : (a > b) - (a < b);
}

/* Moves a candidate that is new or has changed to its place among the others. */
static void rank(pt_findings *found, int at) {
    pt_candidate *all = found->candidates, moved = all[at];
    for (; at > 0 && by_merit(&moved, &all[at - 1]) < 0; at--) all[at] = all[at - 1];
    for (; at + 1 < found->count && by_merit(&moved, &all[at + 1]) > 0; at++) all[at] = all[at + 1];
    all[at] = moved;
}

/* What a set-up may cost, and still be listed or be a reserve. */
static double cutoff(const progress *p) {
    int last = p->shop.search->listed + RESERVES - 1;
    const pt_candidate *all = p->found->candidates;
    return last < p->found->count && all[last].meets ? pt_candidate_cost(&all[last]) : INFINITY;
}

static bool any_meets(const progress *p) {
    return p->found->count && p->found->candidates[0].meets;
}

static double bound_of(const pt_candidate *best, double cutoff) {
    return best->meets ? fmin(pt_candidate_cost(best), cutoff) : INFINITY;
}

/* Until a layout meets the targets, each that does not is kept as it is for one user, in case it is nearest.
 */
static void try_replicas(progress *p, pt_worker *worker, double cutoff, pt_candidate *best) {
    pt_trial trial = pt_trial_of(&p->shop, worker, NULL), alone = trial;
    pt_candidate *c = &alone.candidate;
    if (best->meets || pt_serves_one(&alone)) {
        c->meets = pt_size_steadily(&trial, bound_of(best, cutoff));
        c->limit = trial.candidate.limit;
        c->miss = trial.candidate.miss;
        if (c->meets) c = &trial.candidate;
    }
    if (!p->shop.failed && (!best->decode.offer || by_merit(c, best) < 0)) *best = *c;
}

/* The best replicas of a team's device and format; a zeroed candidate if the engine takes no layout. Workers
 * that could be half of something cheaper are noted for pairing. */
static pt_candidate search_layouts(progress *p, pt_team team, double cutoff) {
    pt_workshop *shop = &p->shop;
    pt_worker *worker = &p->workers[0];
    pt_candidate best = {0};
    pt_list_layouts(shop->search, shop->stock[team.scheme].model, &team, &p->layouts);
    int widest = pt_layout_devices(p->layouts.at[p->layouts.count - 1]);
    for (int i = 0; i < p->layouts.count && pt_workshop_is_open(shop); i++) {
        team.layout = p->layouts.at[i];
        if (pt_worker_cost(&team) > bound_of(&best, cutoff)) break;
        /* The widest are tried even if the weights do not fit, to say how near they come. */
        bool may_be_nearest = !any_meets(p) && 2 * pt_layout_devices(team.layout) > widest;
        if (!pt_may_hold_weights(shop, &team) && !may_be_nearest) continue;
        if (pt_worker_make(shop, &team, false, worker)) {
            try_replicas(p, worker, cutoff, &best);
            if (shop->search->users != 1 && pt_may_pair(shop->search, &team) &&
                pt_worker_cost(&team) < bound_of(&best, cutoff) && pt_worker_room(shop, worker)) {
                pt_add_prefiller(shop, &p->pairing, worker);
                pt_add_decoder(shop, &p->pairing, worker);
            }
        }
        pt_worker_release(worker);
    }
    best.is_settled = !best.meets || pt_candidate_cost(&best) <= cutoff;
    return best;
}

/* Why no layout was taken, by the plainest. */
static void note_obstacle(progress *p, pt_team team) {
    pt_worker *worker = &p->workers[0];
    const char *obstacle = worker->deployment.placement.obstacle;
    team.layout = p->layouts.at[0];
    if (!pt_worker_make(&p->shop, &team, false, worker) && *obstacle)
        pt_warn(p->shop.search->obstacles, "Some set-ups are left out: %s.", obstacle);
    pt_worker_release(worker);
}

static void search_offer(progress *p, const pt_offer *offer) {
    pt_findings *found = p->found;
    pt_team teams[PT_MAX_TRIED_SCHEMES];
    int count = pt_list_teams(&p->shop, offer, teams);
    for (const pt_team *team = teams; team < teams + count; team++) {
        pt_candidate best = search_layouts(p, *team, cutoff(p));
        if (!best.decode.offer) {
            note_obstacle(p, *team);
            continue;
        }
        found->candidates[found->count++] = best;
        rank(found, found->count - 1);
    }
}

static void search_offers(progress *p) {
    int count = p->shop.search->offer_count, done = 0;
    while (done < count && pt_workshop_goes_on(&p->shop)) search_offer(p, p->offers[done++]);
    p->found->offers_left_out = count - done;
}

/* A candidate only ever moves up, past those that are already done. */
static void search_pairs(progress *p) {
    for (int i = 0; i < p->found->count && pt_workshop_goes_on(&p->shop); i++) {
        pt_candidate *c = &p->found->candidates[i];
        double most = cutoff(p);
        pt_find_pair(&p->shop, &p->pairing, c->meets ? bound_of(c, most) : most, c);
        c->is_settled = !c->meets || pt_candidate_cost(c) <= most;
        rank(p->found, i);
    }
}

static void find_limit(progress *p, pt_candidate *c) {
    pt_worker *decode = &p->workers[0], *prefill = c->prefill.offer ? &p->workers[1] : NULL;
    bool ok = pt_worker_make(&p->shop, &c->decode, false, decode);
    if (prefill) ok &= pt_worker_make(&p->shop, &c->prefill, true, prefill);
    pt_trial trial = pt_trial_of(&p->shop, decode, prefill);
    trial.candidate = *c;
    if (ok) pt_find_limit(&trial);
    *c = trial.candidate;
    pt_worker_release(decode);
    if (prefill) pt_worker_release(prefill);
}

static bool is_traced(const pt_findings *found, const pt_offer *offer) {
    for (int i = 0; i < found->frontier_count; i++)
        if (found->frontiers[i].points[0].decode.offer == offer) return true;
    return false;
}

static void trace(progress *p, const pt_offer *offer) {
    pt_findings *found = p->found;
    if (is_traced(found, offer) || !pt_workshop_goes_on(&p->shop)) return;
    pt_frontier *frontier = &found->frontiers[found->frontier_count];
    pt_find_frontier(&p->shop, offer, frontier);
    found->frontier_count += frontier->count > 0;
}

/* Half of the devices are the best for this demand. A small one favours small devices, so the others are the
 * most promising for a large one. */
static void trace_frontiers(progress *p) {
    const pt_search *search = p->shop.search;
    pt_findings *found = p->found;
    int most = (int)pt_min(search->frontier_devices, search->offer_count);
    found->frontiers = pt_workshop_check(&p->shop, malloc((size_t)most * sizeof *found->frontiers));
    if (!found->frontiers) return;
    for (int i = 0; i < found->meeting && 2 * found->frontier_count < most; i++)
        trace(p, found->candidates[i].decode.offer);
    for (int i = 0; i < search->offer_count && found->frontier_count < most; i++) trace(p, p->offers[i]);
}

static void run(progress *p) {
    pt_workshop *shop = &p->shop;
    const pt_search *search = shop->search;
    pt_findings *found = p->found;
    pt_allowance allowance = pt_allowance_of(search);
    for (int i = 0; i < search->offer_count; i++) p->offers[i] = &search->offers[i];
    qsort((void *)p->offers, (size_t)search->offer_count, sizeof *p->offers, by_promise);

    shop->work_left = allowance.searching;
    search_offers(p);
    search_pairs(p);
    found->is_cut_short = shop->work_left <= 0;

    while (found->meeting < found->count && found->candidates[found->meeting].meets) found->meeting++;
    for (int i = 0; i < pt_min(found->meeting, search->listed); i++) find_limit(p, &found->candidates[i]);

    if (!search->frontier_devices) return;
    shop->work_left = allowance.tracing;
    trace_frontiers(p);
    found->is_cut_short |= shop->work_left <= 0;
}

bool pt_search_setups(const pt_search *search, pt_findings *found, pt_error *error) {
    size_t offers = (size_t)search->offer_count;
    *found = (pt_findings){.candidates = malloc(offers * PT_MAX_TRIED_SCHEMES * sizeof *found->candidates)};
    progress *p = calloc(1, sizeof *p);
    if (!p) return pt_fail_memory(error);
    p->shop.search = search;
    p->shop.error = error;
    p->found = found;
    p->offers = (const pt_offer **)malloc(offers * sizeof *p->offers);
    if (pt_workshop_check(&p->shop, found->candidates) && pt_workshop_check(&p->shop, (void *)p->offers))
        run(p);
    bool ok = !p->shop.failed;
    pt_workshop_release(&p->shop);
    pt_pairing_release(&p->pairing);
    free((void *)p->offers);
    free(p);
    return ok;
}

void pt_findings_release(pt_findings *found) {
    free(found->candidates);
    free(found->frontiers);
    *found = (pt_findings){0};
}
