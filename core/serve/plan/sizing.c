#include "serve/plan/sizing.h"

#include <math.h>

/* Each fleet's need moves with the other's size, but less each time. */
enum { MOST_ROUNDS = 8 };

/* So that rounding cannot lose a cost that equals its bound. */
static const double ROUNDING = 1e-9;

pt_attempt pt_attempt_of(pt_workshop *shop, pt_specimen *decode, pt_specimen *prefill) {
    pt_candidate c = {decode->team, .has_host = pt_has_host(&decode->setup), .users = shop->search->users};
    if (prefill) c.prefill = prefill->team;
    return (pt_attempt){shop, decode, prefill, shop->goals, c, shop->search->requests_per_s};
}

static pt_workers workers_of(const pt_specimen *worker, const pt_team *team) {
    return (pt_workers){&worker->deployment, team->replicas, team->offer->price_per_hour};
}

pt_fleet pt_attempt_fleet(const pt_attempt *t) {
    pt_fleet fleet = {.decode = workers_of(t->decode, &t->candidate.decode)};
    if (t->prefill) fleet.prefill = workers_of(t->prefill, &t->candidate.prefill);
    return fleet;
}

bool pt_attempt_deploy(pt_workshop *shop, const pt_candidate *c, pt_attempt *t) {
    *t = (pt_attempt){shop, pt_specimen_new(shop, &c->decode, false, NULL),
                      NULL, shop->goals,
                      *c,   shop->search->requests_per_s};
    if (!t->decode || !c->prefill.offer) return t->decode;
    t->prefill = pt_specimen_new(shop, &c->prefill, true, NULL);
    return t->prefill && pt_specimen_memory(shop, t->prefill).fits;
}

void pt_attempt_release(pt_attempt *t) {
    pt_specimen_free(t->decode);
    pt_specimen_free(t->prefill);
}

bool pt_exceeds(pt_candidate *c, pt_limit limit, double value, double most) {
    if (most <= 0 || value <= most) return false;
    if (value / most > c->miss) {
        c->miss = value / most;
        c->limit = limit;
    }
    return true;
}

unsigned pt_judge_times(pt_attempt *t, double first_token_seconds, double per_token_seconds) {
    unsigned lacks = 0;
    if (pt_exceeds(&t->candidate, PT_LIMIT_PER_TOKEN, per_token_seconds, t->goals.per_token_seconds))
        lacks |= PT_LACKS_DECODE;
    if (pt_exceeds(&t->candidate, PT_LIMIT_FIRST_TOKEN, first_token_seconds, t->goals.first_token_seconds))
        lacks |= t->prefill ? PT_LACKS_PREFILL : PT_LACKS_DECODE;
    return lacks;
}

/* One of the two fleets, with the other as it is. */
typedef struct {
    pt_team *team; /* within the attempt's candidate */
    unsigned lack;
    int least, most;
} side;

static side side_of(pt_attempt *t, unsigned lack, pt_bounds bounds) {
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

/* A number of workers lies above `failing`, and at or below `passing`. */
typedef struct {
    int failing, passing;
    int trials, stride;
    bool climbs; /* the first trial failed */
} bracket;

/* Strides away from the first guess, and halves once the answer is near. A climb soon looks at the top, in
 * case there is no answer at all. */
static int next_trial(bracket *b, side s) {
    int middle = b->failing + (b->passing - b->failing) / 2, stride = b->stride;
    b->stride = (int)pt_min(2 * (int64_t)stride, PT_MAX_REPLICAS);
    if (!b->climbs) return (int)pt_max(b->passing - stride, middle);
    if (b->passing <= s.most) return (int)pt_min(b->failing + stride, middle);
    return b->trials > 1 ? s.most : (int)pt_min(b->failing + stride, s.most);
}

/* `lacks` is what the fleet still lacks at the size that is found. */
static bool size_side(pt_attempt *t, pt_judge *judge, side s, double slack, unsigned *lacks) {
    int next = (int)pt_max(pt_min(s.team->replicas, s.most), s.least);
    bracket b = {s.least - 1, s.most + 1, .stride = 1 + next / 16};
    pt_candidate passed = t->candidate;
    while (b.passing - b.failing > 1 && pt_workshop_is_open(t->shop)) {
        s.team->replicas = next;
        unsigned found = judge(t);
        if (!b.trials++) b.climbs = found & s.lack;
        *(found & s.lack ? &b.failing : &b.passing) = next;
        if (b.passing == next) {
            passed = t->candidate;
            *lacks = found;
        }
        if (b.passing <= s.most && b.passing - b.failing <= slack * b.passing) break;
        next = next_trial(&b, s);
    }
    if (b.passing > s.most || t->shop->failed) return false;
    t->candidate = passed;
    return true;
}

/* With each fleet as large as the budget allows while the other is at its least. */
static bool passes_at_best(pt_attempt t, pt_judge *judge, pt_bounds bounds) {
    t.candidate.decode.replicas = bounds.least_decode;
    t.candidate.prefill.replicas = side_of(&t, PT_LACKS_PREFILL, bounds).most;
    t.candidate.decode.replicas = side_of(&t, PT_LACKS_DECODE, bounds).most;
    return t.candidate.prefill.replicas && t.candidate.decode.replicas >= bounds.least_decode &&
           !(judge(&t) & PT_LACKS_PREFILL);
}

static bool size_fleets(pt_attempt *t, pt_judge *judge, pt_bounds bounds) {
    pt_candidate *c = &t->candidate;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        unsigned lacks = 0;
        if (!size_side(t, judge, side_of(t, PT_LACKS_DECODE, bounds), bounds.slack, &lacks)) return false;
        if (!t->prefill || (!lacks && c->prefill.replicas == bounds.least_prefill)) return true;
        int guess = c->prefill.replicas;
        if (size_side(t, judge, side_of(t, PT_LACKS_PREFILL, bounds), bounds.slack, &lacks)) {
            /* With fewer prefill workers, fewer users decode at once, so the other fleet may shrink again. */
            bool may_shrink = c->users && c->prefill.replicas < guess && round < MOST_ROUNDS - 1;
            if (!lacks && !may_shrink) return true;
            continue;
        }
        /* A first token also waits for some of a decode worker's steps, which more of them would shorten. */
        if (c->limit != PT_LIMIT_FIRST_TOKEN) return false;
        bounds.least_decode = c->decode.replicas + 1 + c->decode.replicas / 8;
        c->prefill.replicas = guess;
        if (!passes_at_best(*t, judge, bounds)) return false;
    }
    return false;
}

bool pt_size_fleet(pt_attempt *t, pt_judge *judge, pt_bounds bounds) {
    t->candidate.meets = size_fleets(t, judge, bounds);
    return t->candidate.meets;
}
