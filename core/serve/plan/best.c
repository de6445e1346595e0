#include "serve/plan/best.h"

#include <math.h>

#include "serve/plan/ranking.h"
#include "serve/plan/steady.h"

typedef struct {
    pt_workshop *shop;
    pt_pairing *pairing;
    pt_interest interest;
    pt_candidate best;
    /* The last layout that was too slow for even one user, and in which target. */
    pt_worker_layout slow;
    pt_limit slow_in;
} hunt;

static double cheaper_of(const pt_candidate *best, double cutoff) {
    return best->meets ? fmin(pt_candidate_cost(best), cutoff) : cutoff;
}

static double bound_of(const hunt *h) {
    return cheaper_of(&h->best, h->interest.cutoff);
}

static void consider(hunt *h, const pt_candidate *c) {
    if (!h->shop->failed && (!h->best.decode.offer || pt_compare_merit(c, &h->best) < 0)) h->best = *c;
}

/* Until a layout meets the goals, each that does not is kept as it is for one user, in case it is nearest.
 * One that meets them only beyond the cutoff is not sized: it stands at the most replicas that there may be.
 */
static void try_replicas(hunt *h, pt_specimen *worker, bool is_too_slow) {
    pt_attempt attempt = pt_attempt_of(h->shop, worker, NULL), alone = attempt;
    pt_candidate *c = &alone.candidate;
    if (!h->best.meets && !pt_serves_one(&alone)) {
        h->slow = worker->team.layout;
        h->slow_in = c->limit;
        consider(h, c);
    } else if (!is_too_slow && pt_size_steadily(&attempt, bound_of(h))) {
        consider(h, &attempt.candidate);
    } else if (!h->best.meets) {
        c->meets = isfinite(h->interest.cutoff);
        c->decode.replicas = c->meets ? PT_MAX_REPLICAS : 1;
        c->limit = attempt.candidate.limit;
        c->miss = attempt.candidate.miss;
        consider(h, c);
    }
}

/* A draft only adds to the memory, and to the first token's time. */
static bool is_hopeless_draft(const hunt *h, pt_worker_layout layout) {
    return (h->slow_in == PT_LIMIT_FIRST_TOKEN || h->slow_in == PT_LIMIT_MEMORY) &&
           pt_is_split_alike(layout, h->slow);
}

static void try_layout(hunt *h, const pt_team *team) {
    pt_workshop *shop = h->shop;
    pt_specimen *worker = pt_specimen_new(shop, team, false, NULL);
    if (!worker) return;
    bool is_too_slow = pt_decodes_too_slowly(shop, worker, bound_of(h));
    if (!pt_is_fleet_barred(shop, team->layout, (pt_worker_layout){0})) try_replicas(h, worker, is_too_slow);
    if (shop->search->users != 1 && pt_may_pair(shop->search, team) && pt_worker_cost(team) < bound_of(h) &&
        pt_specimen_memory(shop, worker).fits) {
        pt_add_prefiller(shop, h->pairing, worker);
        if (!is_too_slow) pt_add_decoder(shop, h->pairing, worker);
    }
    pt_specimen_free(worker);
}

static void try_layouts(hunt *h, pt_team team) {
    pt_workshop *shop = h->shop;
    pt_layouts *layouts = &shop->layouts;
    pt_list_layouts(shop->search, shop->stock[team.scheme].model, &team, layouts);
    int widest = pt_layout_devices(layouts->at[layouts->count - 1]);
    for (int i = 0; i < layouts->count && pt_workshop_is_open(shop); i++) {
        team.layout = layouts->at[i];
        if ((h->best.meets || shop->barred) && pt_worker_cost(&team) > bound_of(h)) break;
        if (pt_is_worker_barred(shop, team.layout)) continue;
        bool may_be_nearest = h->interest.wants_nearest && 2 * pt_layout_devices(team.layout) > widest;
        if ((may_be_nearest || pt_may_hold_weights(shop, &team)) && !is_hopeless_draft(h, team.layout))
            try_layout(h, &team);
    }
}

static void pair_up(pt_workshop *shop, const pt_pairing *pairing, bool mixes, double cutoff,
                    pt_candidate *best) {
    pt_find_pair(shop, pairing, mixes, cheaper_of(best, cutoff), best);
    best->is_settled = !best->meets || pt_candidate_cost(best) <= cutoff;
}

pt_candidate pt_find_best(pt_workshop *shop, pt_pairing *pairing, pt_team team, pt_interest interest) {
    hunt h = {shop, pairing, interest, .slow_in = PT_LIMIT_NONE};
    try_layouts(&h, team);
    /* Every layout's replicas may be barred, and yet not its split fleets. */
    if (shop->barred && !h.best.decode.offer) h.best.decode = team;
    if (h.best.decode.offer) pair_up(shop, pairing, false, interest.cutoff, &h.best);
    return h.best;
}

void pt_mix_devices(pt_workshop *shop, const pt_pairing *pairing, double cutoff, pt_candidate *best) {
    bool was_settled = best->is_settled;
    pair_up(shop, pairing, true, cutoff, best);
    best->is_settled |= was_settled;
}
