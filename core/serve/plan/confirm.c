/* A run of the simulator costs as much as a hundred steady states. So the first run only shows how far the
 * steady state is out, and the steady state, corrected by that much, says what to run next.
 *
 * A set-up that misses a target gets more workers or another layout. Where that makes it over 6% dearer, up
 * to 15 runners-up of its device and format are simulated too, while they look cheaper. */
#include "serve/plan/confirm.h"

#include <math.h>

#include "serve/plan/best.h"
#include "serve/plan/steady.h"

/* Where so many times the workers do not keep a target, the fault lies in each of them. */
static const double MOST_GROWTH = 4;

/* A fleet may be this share larger than the least that passes. */
static const double SLACK = 0.06;

/* /serving says how many users a replica takes by the steady state. A plan must not contradict that over a
 * difference between the two models that is far within the error of either. */
static const double FORGIVEN_MISS = 1.05;

enum { OTHER_LAYOUTS = 2 };

/* False if it was not run. One that the simulator cannot answer is no failure of the plan's. */
static bool simulate(pt_attempt *t) {
    pt_workshop *shop = t->shop;
    pt_candidate *c = &t->candidate;
    pt_fleet fleet = pt_attempt_fleet(t);
    pt_demand demand = shop->search->demand;
    demand.workload.batch = (int)pt_max(c->users, 1);
    if (!pt_workshop_goes_on(shop)) return false;
    double work =
        pt_simulator_work(&t->decode->effort, &fleet, &demand, 1) + pt_run_work(&fleet, &demand, c->users, 1);
    if (work > shop->work_left) {
        shop->lacked_work = true;
        return false;
    }
    shop->work_left -= work;
    pt_simulator *simulator = pt_simulator_new(&fleet, &demand, t->goals, (pt_onlooker){0}, shop->error);
    bool ok = simulator && (c->users ? pt_simulate_users(simulator, c->users, &c->simulated, shop->error)
                                     : pt_simulate_rate(simulator, shop->search->requests_per_s,
                                                        &c->simulated, shop->error));
    pt_simulator_free(simulator);
    shop->failed = !ok && shop->error->kind == PT_INTERNAL;
    return ok;
}

static unsigned judge_pressure(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    const pt_simulated *s = &c->simulated;
    if (s->rejected) {
        pt_exceeds(c, PT_LIMIT_MEMORY, 1 + s->rejected_share, 1);
        return PT_LACKS_DECODE;
    }
    if (c->users || s->pressure == PT_KEEPS_UP) return 0;
    double planned = pt_planned_utilisation(&c->decode, false);
    pt_exceeds(c, PT_LIMIT_THROUGHPUT, s->offered_per_s, planned * s->max_requests_per_s);
    return t->prefill && s->serving.prefill_utilisation >= planned ? PT_LACKS_PREFILL : PT_LACKS_DECODE;
}

/* With users, a set-up's figures stay the steady state's, as they do in /serving, and so it must pass too. */
static unsigned judge_in_simulator(pt_attempt *t) {
    pt_candidate *c = &t->candidate;
    unsigned lacks = pt_judge_steadily(t);
    c->is_simulated = (!lacks || !c->users) && simulate(t);
    if (!c->is_simulated) return lacks ? lacks : PT_LACKS_DECODE;
    c->limit = PT_LIMIT_NONE;
    c->miss = 0;
    lacks = judge_pressure(t);
    if (lacks) return lacks;
    lacks = pt_judge_times(t, c->simulated.first_token.judged, c->simulated.per_token.judged);
    bool is_steady =
        c->users && !t->prefill && t->goals.percentile == 0 && t->shop->search->demand.length_spread == 0;
    return is_steady && c->miss <= FORGIVEN_MISS ? 0 : lacks;
}

/* The goals that the steady state must keep in the mean, for the simulator to keep the real ones. */
static pt_latency_goals corrected_goals(const pt_attempt *t) {
    const pt_candidate *c = &t->candidate;
    if (c->simulated.pressure >= PT_JUST_OVER) return t->goals;
    return (pt_latency_goals){
        t->goals.first_token_seconds * c->serving.first_token_seconds / c->simulated.first_token.judged,
        t->goals.per_token_seconds * c->serving.per_token_seconds / c->simulated.per_token.judged, 0};
}

/* With the numbers of workers that those goals ask for; if there are none, as many as are allowed. */
static pt_attempt resized(pt_attempt t, pt_latency_goals goals, double most_cost) {
    pt_attempt guess = t;
    guess.goals = goals;
    double growth = most_cost / pt_candidate_cost(&t.candidate);
    bool is_sized = pt_size_steadily(&guess, most_cost);
    pt_team *decode = &t.candidate.decode, *prefill = &t.candidate.prefill;
    decode->replicas =
        is_sized ? guess.candidate.decode.replicas : (int)fmin(growth * decode->replicas, PT_MAX_REPLICAS);
    prefill->replicas =
        is_sized ? guess.candidate.prefill.replicas : (int)fmin(growth * prefill->replicas, PT_MAX_REPLICAS);
    return t;
}

static void take_spare_workers(pt_attempt *t, pt_latency_goals goals) {
    double cost = pt_candidate_cost(&t->candidate);
    pt_attempt fewer = resized(*t, goals, cost);
    if (pt_candidate_cost(&fewer.candidate) < cost / (1 + SLACK) && !judge_in_simulator(&fewer)) *t = fewer;
}

static int least_workers(const pt_team *team, bool is_short, double overload) {
    if (!is_short) return team->replicas;
    return (int)fmin(floor(team->replicas * overload) + 1, PT_MAX_REPLICAS);
}

static void add_workers(pt_attempt *t, unsigned lacks, pt_latency_goals goals, double most_cost) {
    pt_candidate *c = &t->candidate;
    double overload = c->limit == PT_LIMIT_THROUGHPUT ? fmin(c->miss, PT_MAX_REPLICAS) : 1;
    pt_bounds bounds = {
        least_workers(&c->decode, lacks & PT_LACKS_DECODE, overload),
        least_workers(&c->prefill, lacks & PT_LACKS_PREFILL, overload),
        fmin(most_cost, MOST_GROWTH * overload * pt_candidate_cost(c)),
        SLACK,
    };
    pt_attempt more = resized(*t, goals, bounds.most_cost);
    pt_team *decode = &more.candidate.decode, *prefill = &more.candidate.prefill;
    decode->replicas = (int)pt_max(decode->replicas, bounds.least_decode);
    prefill->replicas = (int)pt_max(prefill->replicas, bounds.least_prefill);
    pt_attempt guess = more;
    c->meets = pt_size_fleet(&more, judge_in_simulator, bounds);
    if (c->meets) *t = more;
    /* If the simulator could not go on, the guess stands, unconfirmed. */
    if (c->meets || more.candidate.is_simulated || pt_candidate_cost(&guess.candidate) > bounds.most_cost ||
        pt_judge_steadily(&guess))
        return;
    guess.candidate.is_simulated = false;
    guess.candidate.meets = true;
    *t = guess;
}

/* Returns whether it passed as it was, or could not be run. Else `goals` are the corrected ones. */
static bool confirm_layout(pt_workshop *shop, pt_candidate *c, double most_cost, pt_latency_goals *goals) {
    pt_attempt t;
    unsigned lacks = 0;
    if (pt_attempt_deploy(shop, c, &t)) lacks = judge_in_simulator(&t);
    bool was_run = t.candidate.is_simulated;
    if (was_run) {
        *goals = corrected_goals(&t);
        if (lacks)
            add_workers(&t, lacks, *goals, most_cost);
        else if (!c->users)
            take_spare_workers(&t, *goals);
        *c = t.candidate;
    }
    pt_attempt_release(&t);
    return !was_run || !lacks;
}

static bool is_laid_out_alike(const pt_team *a, const pt_team *b) {
    return a->offer == b->offer && pt_is_split_alike(a->layout, b->layout) &&
           a->layout.draft_tokens == b->layout.draft_tokens;
}

static pt_candidate best_under(pt_workshop *shop, pt_latency_goals goals, pt_team team, double cutoff) {
    pt_pairing pairing = {0};
    team.replicas = 1;
    shop->goals = goals;
    pt_candidate best = pt_find_best(shop, &pairing, team, (pt_interest){cutoff, false});
    shop->goals = shop->search->goals;
    pt_pairing_release(&pairing);
    return best;
}

static double cost_to_beat(const pt_candidate *c) {
    return c->meets ? pt_candidate_cost(c) / (1 + SLACK) : INFINITY;
}

/* Tries the layouts that the corrected goals favour, after one that did not pass as it was. */
static void follow_corrections(pt_workshop *shop, pt_candidate *c, pt_candidate tried,
                               pt_latency_goals goals) {
    bool is_done = false;
    for (int i = 0; i < OTHER_LAYOUTS && !is_done; i++) {
        double to_beat = cost_to_beat(c);
        pt_candidate other = best_under(shop, goals, c->decode, to_beat);
        if (!other.meets || pt_candidate_cost(&other) > to_beat ||
            (is_laid_out_alike(&other.decode, &tried.decode) &&
             is_laid_out_alike(&other.prefill, &tried.prefill)))
            break;
        tried = other;
        is_done = confirm_layout(shop, &other, to_beat, &goals);
        if (other.meets && other.is_simulated) *c = other;
    }
}

static void conclude(pt_candidate *c) {
    if (c->is_simulated && c->meets && !c->users) c->serving = c->simulated.serving;
    c->is_settled = c->is_put_to_test = true;
}

void pt_confirm(pt_workshop *shop, pt_candidate *c) {
    pt_latency_goals goals;
    pt_candidate hoped = *c;
    if (!confirm_layout(shop, c, INFINITY, &goals)) follow_corrections(shop, c, hoped, goals);
    if (pt_candidate_cost(&hoped) <= cost_to_beat(c)) c->hoped_cost = pt_candidate_cost(&hoped);
    conclude(c);
}

/* The steady state is out by much the same for layouts of one kind, so its runners-up mostly share the
 * winner's fate. They are therefore drawn in turn from those that do without each of these ways. */
static const unsigned DONE_WITHOUT[] = {
    1U << PT_BY_PHASE | 1U << PT_BY_REQUEST,
    1U << PT_BY_PHASE | 1U << PT_BY_REQUEST | 1U << PT_BY_STAGE,
    1U << PT_BY_PHASE,
    1U << PT_BY_REQUEST,
    1U << PT_BY_STAGE,
    0,
};

static void bar(pt_barred *barred, const pt_candidate *c) {
    barred->fleets[barred->count].decode = c->decode.layout;
    barred->fleets[barred->count++].prefill = c->prefill.layout;
}

/* False if no layout that is not barred could be cheaper. */
static bool try_rival(pt_workshop *shop, pt_candidate *c, pt_barred *barred) {
    double to_beat = cost_to_beat(c);
    pt_latency_goals goals = shop->goals;
    pt_candidate rival = best_under(shop, goals, c->decode, to_beat);
    if (!rival.meets || pt_candidate_cost(&rival) > to_beat) return false;
    bar(barred, &rival);
    confirm_layout(shop, &rival, to_beat, &goals);
    if (rival.meets && rival.is_simulated) *c = rival;
    return true;
}

void pt_try_rivals(pt_workshop *shop, pt_candidate *c) {
    pt_barred barred = {0};
    bool is_spent[PT_COUNT(DONE_WITHOUT)] = {0}, is_done = false;
    bar(&barred, c);
    shop->barred = &barred;
    shop->lacked_work = false;
    for (size_t turn = 0; !is_done && barred.count < PT_MOST_RIVALS && !shop->lacked_work; turn++) {
        size_t kind = turn % PT_COUNT(DONE_WITHOUT);
        if (is_spent[kind]) continue;
        barred.ways = DONE_WITHOUT[kind];
        is_spent[kind] = !try_rival(shop, c, &barred);
        shop->lacked_work |= !pt_workshop_goes_on(shop);
        is_done = is_spent[kind] && !barred.ways;
    }
    shop->barred = NULL;
    c->hoped_cost = 0;
    c->has_untried_rivals = !is_done || shop->lacked_work;
    conclude(c);
}
