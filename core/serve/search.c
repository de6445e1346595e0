/* A branch and bound. A layout is dropped as soon as it cannot cost less than the best of its device and
 * format, or than the last set-up that could still be listed; so the most promising devices go first. */
#include "serve/search.h"

#include <math.h>
#include <stdlib.h>

#include "serve/plan/allowance.h"
#include "serve/plan/best.h"
#include "serve/plan/confirm.h"
#include "serve/plan/frontier.h"
#include "serve/plan/ranking.h"
#include "serve/plan/steady.h"

/* So many beyond those listed are searched in full, to take the places of any that the simulator sets back.
 */
enum { RESERVES = 5 };

typedef struct {
    pt_workshop shop;
    pt_search_result *found;
    pt_pairing pairing;
    const pt_offer *offers[]; /* the most promising first */
} progress;

static int contenders(const progress *p) {
    return p->shop.search->listed + RESERVES;
}

/* What a set-up may cost, and still be listed or be a reserve. */
static double cutoff(const progress *p) {
    const pt_candidate *all = p->found->candidates;
    int last = contenders(p) - 1;
    return last < p->found->count && all[last].meets ? pt_candidate_cost(&all[last]) : INFINITY;
}

static bool any_meets(const progress *p) {
    return p->found->count && p->found->candidates[0].meets;
}

/* The worst candidate whose device outclasses the team's, if even that one cannot be listed; else NULL. */
static const pt_candidate *better_loser(const progress *p, const pt_team *team) {
    double most = cutoff(p);
    for (int i = p->found->count - 1; i >= 0; i--) {
        const pt_candidate *c = &p->found->candidates[i];
        if (c->meets ? pt_candidate_cost(c) <= most : !any_meets(p) && i < contenders(p)) break;
        if (pt_outclasses(&c->decode, team)) return c;
    }
    return NULL;
}

/* Why no layout was taken, by the plainest. */
static void note_obstacle(progress *p, pt_team team) {
    team.layout = p->shop.layouts.at[0];
    pt_specimen_free(pt_specimen_new(&p->shop, &team, false, p->shop.search->obstacles));
}

/* Behind a better device that lost, it matters only whether this one meets the targets at all. */
static void search_team(progress *p, const pt_team *team) {
    pt_search_result *found = p->found;
    const pt_candidate *loser = better_loser(p, team);
    if (loser && !loser->meets) return;
    pt_candidate best =
        pt_find_best(&p->shop, &p->pairing, *team, (pt_interest){loser ? 0 : cutoff(p), !any_meets(p)});
    if (!best.decode.offer) {
        note_obstacle(p, *team);
        return;
    }
    found->candidates[found->count++] = best;
    pt_rank(found, found->count - 1);
}

static void search_offers(progress *p) {
    int count = p->shop.search->offer_count, done = 0;
    for (; done < count && pt_workshop_goes_on(&p->shop); done++) {
        pt_team teams[PT_MAX_TRIED_SCHEMES];
        int formats = pt_list_teams(&p->shop, p->offers[done], teams);
        for (int i = 0; i < formats; i++) search_team(p, &teams[i]);
    }
    p->found->offers_left_out = count - done;
}

/* Unlike devices can be weighed against each other only by price. A candidate only ever moves up here, past
 * those that are already done. */
static void mix_devices(progress *p) {
    if (p->offers[0]->price_per_hour == 0) return;
    for (int i = 0; i < p->found->count && pt_workshop_goes_on(&p->shop); i++) {
        pt_mix_devices(&p->shop, &p->pairing, cutoff(p), &p->found->candidates[i]);
        pt_rank(p->found, i);
    }
}

/* One that was out of the running, until others were set back, was not searched in full. */
static void settle(progress *p, pt_candidate *c) {
    pt_team team = c->decode;
    team.replicas = 1;
    pt_candidate best = pt_find_best(&p->shop, &p->pairing, team, (pt_interest){INFINITY, false});
    if (best.decode.offer) *c = best;
    c->is_settled = best.decode.offer;
}

/* The best of those that the simulator set back from that place in the list, or from before it; or NULL. */
static pt_candidate *set_back_from(const pt_search_result *found, int at) {
    const pt_candidate *holder = &found->candidates[at];
    for (pt_candidate *c = found->candidates; c < found->candidates + found->count; c++)
        if (c->hoped_cost > 0 && (!holder->meets || c->hoped_cost < pt_candidate_cost(holder))) return c;
    return NULL;
}

/* Of the set-ups that are to be confirmed, how many still wait. */
static int count_due(const progress *p) {
    int due = 0;
    for (int i = 0; i < pt_min(p->shop.search->confirmed, p->found->count); i++)
        due += p->found->candidates[i].meets && !p->found->candidates[i].is_put_to_test;
    return due;
}

static void try_rivals(progress *p, pt_candidate *c, double kept_work) {
    p->shop.work_left -= kept_work;
    pt_try_rivals(&p->shop, c);
    p->shop.work_left += kept_work;
}

/* Takes the best that is not yet confirmed, until as many as were asked for lead the list. Past the usual
 * work, or when little is left for adding workers, it goes on only for a winner. Runners-up leave up to half
 * of the usual work to the set-ups that still wait. */
static void confirm_best(progress *p, double usual_work) {
    const pt_search *search = p->shop.search;
    pt_search_result *found = p->found;
    double enough = fmax(p->shop.work_left - usual_work, p->shop.work_left / 4);
    double half = (p->shop.work_left - enough) / 2;
    for (int at = 0; at < pt_min(search->listed, found->count) && pt_workshop_goes_on(&p->shop);) {
        pt_candidate *c = &found->candidates[at], *set_back = set_back_from(found, at);
        bool is_due = at < search->confirmed && !c->is_put_to_test && (at == 0 || p->shop.work_left > enough);
        double kept = enough + fmin(half, count_due(p) * PT_USUAL_TO_CONFIRM);
        if (c->meets && !c->is_settled) {
            settle(p, c);
        } else if (c->meets && is_due) {
            pt_confirm(&p->shop, c);
        } else if (set_back && p->shop.work_left > kept) {
            c = set_back;
            try_rivals(p, c, kept);
        } else {
            if (!c->meets) break;
            at++;
            continue;
        }
        pt_rank(found, (int)(c - found->candidates));
        at = 0;
    }
}

static void finish_listing(progress *p) {
    pt_search_result *found = p->found;
    while (found->meeting < found->count && found->candidates[found->meeting].meets) found->meeting++;
    for (; found->listed < pt_min(found->meeting, p->shop.search->listed); found->listed++) {
        pt_candidate *c = &found->candidates[found->listed];
        if (!c->is_settled) break;
        pt_attempt attempt;
        if (pt_attempt_deploy(&p->shop, c, &attempt)) pt_find_limit(&attempt);
        *c = attempt.candidate;
        pt_attempt_release(&attempt);
    }
}

static bool is_traced(const pt_search_result *found, const pt_offer *offer) {
    for (int i = 0; i < found->frontier_count; i++)
        if (found->frontiers[i].points[0].decode.offer == offer) return true;
    return false;
}

static void trace(progress *p, const pt_offer *offer) {
    pt_search_result *found = p->found;
    if (is_traced(found, offer) || !pt_workshop_goes_on(&p->shop)) return;
    pt_frontier *frontier = &found->frontiers[found->frontier_count];
    pt_find_frontier(&p->shop, offer, frontier);
    found->frontier_count += frontier->count > 0;
}

/* Half of the devices are the best for this demand. A small one favours small devices, so the others are the
 * most promising for a large one. */
static void trace_frontiers(progress *p) {
    const pt_search *search = p->shop.search;
    pt_search_result *found = p->found;
    int most = (int)pt_min(search->frontier_devices, search->offer_count);
    found->frontiers = pt_workshop_check(&p->shop, malloc((size_t)most * sizeof *found->frontiers));
    if (!found->frontiers) return;
    for (int i = 0; i < found->meeting && 2 * found->frontier_count < most; i++)
        trace(p, found->candidates[i].decode.offer);
    for (int i = 0; i < search->offer_count && found->frontier_count < most; i++) trace(p, p->offers[i]);
}

static void run(progress *p) {
    pt_workshop *shop = &p->shop;
    pt_search_result *found = p->found;
    pt_allowance allowance = pt_allowance_of(shop->search);
    pt_order_offers(shop->search, p->offers);

    shop->work_left = allowance.searching;
    search_offers(p);
    mix_devices(p);
    found->is_cut_short = shop->work_left <= 0;

    double searched = allowance.searching - shop->work_left;
    shop->work_left = fmax(shop->work_left, 0) + allowance.confirming;
    confirm_best(p, pt_usual_confirming(shop->search, searched));
    finish_listing(p);
    if (!shop->search->frontier_devices) return;

    shop->work_left = allowance.tracing;
    trace_frontiers(p);
    found->is_cut_short |= shop->work_left <= 0;
}

bool pt_search_setups(const pt_search *search, pt_search_result *found, pt_error *error) {
    size_t offers = (size_t)search->offer_count;
    *found =
        (pt_search_result){.candidates = malloc(offers * PT_MAX_TRIED_SCHEMES * sizeof *found->candidates)};
    progress *p = calloc(1, sizeof *p + offers * sizeof(const pt_offer *));
    if (!p || !found->candidates) {
        free(p);
        return pt_fail_memory(error);
    }
    p->shop.search = search;
    p->shop.goals = search->goals;
    p->shop.error = error;
    p->found = found;
    run(p);
    bool ok = !p->shop.failed;
    pt_workshop_release(&p->shop);
    pt_pairing_release(&p->pairing);
    free(p);
    return ok;
}

void pt_search_result_release(pt_search_result *found) {
    free(found->candidates);
    free(found->frontiers);
    *found = (pt_search_result){0};
}
