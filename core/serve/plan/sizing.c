#include "serve/plan/sizing.h"

#include <math.h>

/* Each fleet's need moves with the other's size, but less each time. */
enum { MOST_ROUNDS = 8 };

/* So that rounding cannot lose a cost that equals its bound. */
static const double ROUNDING = 1e-9;

pt_trial pt_trial_of(pt_workshop *shop, pt_worker *decode, pt_worker *prefill) {
    pt_candidate c = {decode->team, .has_host = pt_has_host(&decode->setup), .users = shop->search->users};
    if (prefill) c.prefill = prefill->team;
    return (pt_trial){shop, decode, prefill, shop->search->goals, c};
}

static pt_workers workers_of(const pt_worker *worker, const pt_team *team) {
    return (pt_workers){&worker->deployment, team->replicas, team->offer->price_per_hour};
}

pt_fleet pt_trial_fleet(const pt_trial *t) {
    pt_fleet fleet = {.decode = workers_of(t->decode, &t->candidate.decode)};
    if (t->prefill) fleet.prefill = workers_of(t->prefill, &t->candidate.prefill);
    return fleet;
}

/* One of the two fleets, with the other as it is. */
typedef struct {
    pt_team *team; /* within the trial's candidate */
    unsigned lack;
    int least, most;
} side;

static side side_of(pt_trial *t, unsigned lack, pt_bounds bounds) {
    bool decodes = lack == PT_LACKS_DECODE;
    pt_team *team = decodes ? &t->candidate.decode : &t->candidate.prefill;
    const pt_team *other = decodes ? &t->candidate.prefill : &t->candidate.decode;
    /* The prefill fleet's first size is only a guess, so it takes nothing from the other's budget. */
    double others =
        other->offer ? (decodes ? bounds.least_prefill : other->replicas) * pt_worker_cost(other) : 0;
    double most = floor((bounds.most_cost - others) / pt_worker_cost(team) + ROUNDING);
    return (side){team, lack, decodes ? bounds.least_decode : bounds.least_prefill,
                  (int)fmax(fmin(most, PT_MAX_REPLICAS), 0)};
}

/* Strides away from the team's present size until the answer is bracketed, and then halves. `lacks` is what
 * the fleet still lacks at the size that is found. */
static bool size_side(pt_trial *t, pt_judge *judge, side s, double slack, unsigned *lacks) {
    int failing = s.least - 1, passing = s.most + 1;
    int next = (int)pt_max(pt_min(s.team->replicas, s.most), s.least);
    pt_candidate passed = t->candidate;
    for (int stride = 1 + next / 16; passing - failing > 1 && pt_workshop_is_open(t->shop); stride *= 2) {
        s.team->replicas = next;
        unsigned found = judge(t);
        if (found & s.lack) {
            failing = next;
        } else {
            passing = next;
            passed = t->candidate;
            *lacks = found;
        }
        if (passing <= s.most && passing - failing <= slack * passing) break;
        if (passing > s.most)
            next = (int)pt_min((int64_t)failing + stride, s.most);
        else
            next = (int)pt_max(passing - stride, (failing + passing) / 2);
        stride = (int)pt_min(stride, PT_MAX_REPLICAS);
    }
    if (passing > s.most || t->shop->failed) return false;
    t->candidate = passed;
    return true;
}

static bool size_fleets(pt_trial *t, pt_judge *judge, pt_bounds bounds) {
    pt_candidate *c = &t->candidate;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        unsigned lacks = 0;
        if (!size_side(t, judge, side_of(t, PT_LACKS_DECODE, bounds), bounds.slack, &lacks)) return false;
        if (!t->prefill) return true;
        int guess = c->prefill.replicas;
        if (size_side(t, judge, side_of(t, PT_LACKS_PREFILL, bounds), bounds.slack, &lacks)) {
            /* With fewer prefill workers, fewer users decode at once, so the other fleet may shrink again. */
            if (!lacks && (c->prefill.replicas >= guess || !c->users || round == MOST_ROUNDS - 1))
                return true;
            continue;
        }
        /* A first token also waits for some of a decode worker's steps, which more of them would shorten. */
        if (c->limit != PT_LIMIT_FIRST_TOKEN) return false;
        bounds.least_decode = c->decode.replicas + 1 + c->decode.replicas / 8;
        c->prefill.replicas = guess;
    }
    return false;
}

bool pt_size_fleet(pt_trial *t, pt_judge *judge, pt_bounds bounds) {
    t->candidate.meets = size_fleets(t, judge, bounds);
    return t->candidate.meets;
}
