#include "serve/plan/pairing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "serve/plan/steady.h"
#include "serve/split.h"

enum { MOST_PAIRS = 12, PAIRS_IN_A_UNIT_OF_WORK = 50 };

/* Some of the users are always waiting for a first token, and so ask less of the fleets than the figures say.
 * A pair is passed over only if even this share of them would cost too much. */
static const double LEAST_BUSY_SHARE = 0.7;

/* A slower prefill worker keeps more of the users waiting, and so may spare a decode worker. With users, it
 * is passed over only if others read this much more. */
static const double CLEARLY_MORE = 1.3;

/* A split fleet is harder to run, so it must be cheaper by more than rounding. */
static const double CHEAPER = 1 - 1e-6;

void pt_pairing_release(pt_pairing *pairing) {
    free(pairing->decoders.at);
    free(pairing->prefillers.at);
    *pairing = (pt_pairing){0};
}

bool pt_may_pair(const pt_search *search, const pt_team *team) {
    const pt_engine_traits *traits = pt_team_engine(team)->traits;
    return search->ways >> PT_BY_PHASE & 1 && traits->splits_fleets && !(search->host && traits->uses_host) &&
           team->offer->hardware.link_bytes_per_s > 0 && search->demand.workload.output_tokens > 1;
}

bool pt_takes_caches(const pt_team *team) {
    return team->layout.pipeline_parallel == 1 || !pt_team_engine(team)->traits->receives_in_one_stage;
}

static void add_half(pt_workshop *shop, pt_halves *halves, pt_half half) {
    if (halves->count == halves->capacity) {
        int capacity = 2 * halves->capacity + 64;
        pt_half *at = pt_workshop_check(shop, realloc(halves->at, (size_t)capacity * sizeof *at));
        if (!at) return;
        halves->at = at;
        halves->capacity = capacity;
    }
    halves->at[halves->count++] = half;
}

static bool is_same_stock(const pt_team *a, const pt_team *b) {
    return a->offer == b->offer && a->scheme == b->scheme && a->packing == b->packing;
}

/* Smaller workers come first, so only an earlier one can stand in for this. */
static bool is_outdone(const pt_halves *prefillers, const pt_half *half, const pt_workshop *shop) {
    bool speed_counts = shop->goals.first_token_seconds > 0;
    double to_match = half->requests_per_s * (shop->search->users ? CLEARLY_MORE : 1);
    for (int i = prefillers->count - 1; i >= 0 && is_same_stock(&prefillers->at[i].team, &half->team); i--) {
        const pt_half *other = &prefillers->at[i];
        int copies = pt_layout_devices(half->team.layout) / pt_layout_devices(other->team.layout);
        if (other->team.layout.draft_tokens == half->team.layout.draft_tokens &&
            copies * other->requests_per_s >= to_match && (!speed_counts || other->seconds <= half->seconds))
            return true;
    }
    return false;
}

void pt_add_prefiller(pt_workshop *shop, pt_pairing *pairing, const pt_specimen *w) {
    const pt_workload *workload = &shop->search->demand.workload;
    double target = shop->goals.first_token_seconds;
    if (pt_has_middling_draft(shop->search, w->team.layout)) return; /* prefill is the same with any length */
    double lone = pt_lone_prefill_seconds(&w->deployment, workload);
    pt_half half = {w->team, .seconds = pt_first_token_seconds(pt_team_engine(&w->team), workload, lone)};
    shop->work_left -= 3 * w->effort.step;
    if (target > 0 && half.seconds > target) return;
    pt_workers one = {&w->deployment, 1, 0};
    half.requests_per_s = pt_prefill_capacity(&(pt_fleet){one, one}, workload);
    if (!is_outdone(&pairing->prefillers, &half, shop)) add_half(shop, &pairing->prefillers, half);
}

/* The largest whose steps take no longer, or up to a sixteenth more; 0 if there is none. */
static int batch_within(pt_workshop *shop, const pt_specimen *w, int room, double step_seconds) {
    if (step_seconds == 0 || pt_specimen_step_seconds(shop, w, room) <= step_seconds) return room;
    if (pt_specimen_step_seconds(shop, w, 1) > step_seconds) return 0;
    int within = 1, beyond = room;
    while (beyond - within > 1 + within / 16) {
        int middle = (int)fmax(sqrt((double)within * beyond), within + 1);
        *(pt_specimen_step_seconds(shop, w, middle) <= step_seconds ? &within : &beyond) = middle;
    }
    return beyond;
}

void pt_add_decoder(pt_workshop *shop, pt_pairing *pairing, pt_specimen *w) {
    const pt_search *search = shop->search;
    if (!pt_takes_caches(&w->team)) return;
    int room = pt_specimen_seats(shop, w, search->users),
        most = search->users ? (int)pt_min(room, search->users) : room;
    if (!room) return;
    int batch = batch_within(shop, w, most, shop->goals.per_token_seconds * pt_specimen_yield(shop, w));
    if (!batch) return;
    pt_half half = {w->team, .room = room, .batch = batch,
                    .step_seconds = pt_specimen_step_seconds(shop, w, batch)};
    half.seconds = pt_specimen_steps(shop, w) * half.step_seconds;
    half.requests_per_s = batch / half.seconds;
    if (shop->goals.first_token_seconds > 0) half.lone_step_seconds = pt_specimen_step_seconds(shop, w, 1);
    add_half(shop, &pairing->decoders, half);
}

/* As a scenario has it, both fleets share the engine, the formats and the draft. */
bool pt_hands_on_to(const pt_half *prefiller, const pt_team *decode) {
    const pt_team *prefill = &prefiller->team;
    return prefill->scheme == decode->scheme &&
           !prefill->layout.draft_tokens == !decode->layout.draft_tokens &&
           pt_team_engine(prefill)->traits == pt_team_engine(decode)->traits;
}

pt_team pt_prefill_team(const pt_half *prefiller, const pt_team *decode) {
    pt_team team = prefiller->team;
    team.layout.draft_tokens = decode->layout.draft_tokens;
    return team;
}

typedef struct {
    pt_team decode, prefill;
    double least_cost, likely_cost;
} pair;

static int count_of(double workers) {
    return (int)fmin(fmax(ceil(workers), 1), PT_MAX_REPLICAS);
}

/* A first token also waits for some of the decode worker's steps, so a target for it may hold the batch down.
 * False if to nothing. */
static bool leave_time_to_prefill(pt_half *decoder, const pt_half *prefiller, double target) {
    const double *k = pt_team_engine(&decoder->team)->constants;
    double left = target - prefiller->seconds;
    if (target == 0 || k[PT_HANDOVER_STEPS] * decoder->step_seconds <= left) return true;
    if (k[PT_HANDOVER_STEPS] * decoder->lone_step_seconds > left) return false;
    double step = left / k[PT_HANDOVER_STEPS];
    double share = (step - decoder->lone_step_seconds) / (decoder->step_seconds - decoder->lone_step_seconds);
    decoder->seconds *= step / decoder->step_seconds;
    decoder->requests_per_s = (1 + share * (decoder->batch - 1)) / decoder->seconds;
    return true;
}

static pair pair_of(const pt_search *search, const pt_half *decoder, const pt_half *prefiller) {
    double rate =
        search->users ? search->users / (decoder->seconds + 2 * prefiller->seconds) : search->requests_per_s;
    double decoders = rate / decoder->requests_per_s;
    double prefillers =
        rate / (pt_planned_utilisation(&decoder->team, search->users) * prefiller->requests_per_s);
    double for_room = (double)search->users / decoder->room, share = search->users ? LEAST_BUSY_SHARE : 1;
    pair p = {decoder->team, pt_prefill_team(prefiller, &decoder->team), 0, 0};
    p.decode.replicas = count_of(fmax(decoders, for_room));
    p.prefill.replicas = count_of(prefillers);
    double decode_cost = pt_worker_cost(&p.decode), prefill_cost = pt_worker_cost(&p.prefill);
    p.least_cost = count_of(fmax(share * decoders, for_room)) * decode_cost +
                   count_of(share * prefillers) * prefill_cost;
    /* Of pairs whose whole workers cost the same, the one with most to spare is likeliest to pass. */
    p.likely_cost = p.least_cost + (decoders * decode_cost + prefillers * prefill_cost) / 8;
    return p;
}

/* Keeps the likeliest, in order. Returns how many there now are. */
static int shortlist(pair pairs[MOST_PAIRS], int count, pair p) {
    int at = count;
    while (at > 0 && pairs[at - 1].likely_cost > p.likely_cost) at--;
    if (at == MOST_PAIRS) return count;
    count = (int)pt_min(count + 1, MOST_PAIRS);
    memmove(pairs + at + 1, pairs + at, (size_t)(count - 1 - at) * sizeof *pairs);
    pairs[at] = p;
    return count;
}

static int list_pairs(pt_workshop *shop, const pt_pairing *pairing, const pt_team *stock, bool mixes,
                      double bound, pair pairs[MOST_PAIRS]) {
    const pt_halves *decoders = &pairing->decoders, *prefillers = &pairing->prefillers;
    int count = 0;
    for (int i = 0; i < decoders->count; i++) {
        const pt_half *decoder = &decoders->at[i];
        if (!is_same_stock(&decoder->team, stock)) continue;
        shop->work_left -= (double)prefillers->count / PAIRS_IN_A_UNIT_OF_WORK;
        for (int j = 0; j < prefillers->count; j++) {
            bool is_other = prefillers->at[j].team.offer != stock->offer;
            if (is_other != mixes || !pt_hands_on_to(&prefillers->at[j], &decoder->team)) continue;
            if (pt_is_fleet_barred(shop, decoder->team.layout, prefillers->at[j].team.layout)) continue;
            pt_half slowed = *decoder;
            if (!leave_time_to_prefill(&slowed, &prefillers->at[j], shop->goals.first_token_seconds))
                continue;
            pair p = pair_of(shop->search, &slowed, &prefillers->at[j]);
            if (p.least_cost <= bound) count = shortlist(pairs, count, p);
        }
    }
    return count;
}

static bool try_pair(pt_workshop *shop, const pair *p, double bound, pt_candidate *best) {
    pt_attempt attempt;
    pt_candidate c = {p->decode, p->prefill, .users = shop->search->users};
    bool found = pt_attempt_deploy(shop, &c, &attempt) && pt_size_steadily(&attempt, bound);
    if (found) *best = attempt.candidate;
    pt_attempt_release(&attempt);
    return found;
}

void pt_find_pair(pt_workshop *shop, const pt_pairing *pairing, bool mixes, double bound,
                  pt_candidate *best) {
    pair pairs[MOST_PAIRS];
    bound *= CHEAPER;
    int count = list_pairs(shop, pairing, &best->decode, mixes, bound, pairs);
    for (const pair *p = pairs; p < pairs + count && pt_workshop_is_open(shop); p++)
        if (p->least_cost <= bound && try_pair(shop, p, bound, best))
            bound = CHEAPER * pt_candidate_cost(best);
}
