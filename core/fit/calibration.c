#include "fit/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/statistics.h"
#include "fit/fit.h"

/* With many observations, half of them tell as much as four fifths do, for a quarter of the work. */
enum { FOLDS = 5, FOLDS_OF_MANY = 2, MANY = 100, NO_FOLD = -1 };

/* Loose, and with every constant free: the rows are about the very machine, so nothing has to carry over to
 * another, and the prior only settles what they leave open. */
static const double STIFFNESS = 0.15;

/* So that a band still holds its misses once it is stored to three digits. */
static const double ROUNDING = 1.005;

/* A steady state costs a decode step, a prefill, a step of both and a step of one token. */
enum { SERVING_STEPS = 4 };

/* At a rate, or in a split fleet, steps are costed at several batches. */
enum { FLEET_STEPS = 16 };

/* One side's timings, and the constants that they depend on. */
typedef struct {
    pt_observation *observations;
    int count;
    pt_engine prior;
    pt_constant_set felt;
    pt_fitter *fit;
} problem;

/* The observations, the card's first, and what is worked out for each. */
typedef struct {
    pt_observation *observations;
    double *fitted, *left_out, *scratch; /* the first two are ratios */
    pt_deployment *refitted;             /* the split ones, with the card's new constants */
} workspace;

pt_side pt_side_of(const pt_deployment *d) {
    bool is_alone = pt_main_pool(&d->placement.setup)->hardware.is_cpu;
    return is_alone || pt_works_on_host(&d->placement) ? PT_HOST_SIDE : PT_CARD_SIDE;
}

static int folds_for(int count) {
    return count > MANY ? FOLDS_OF_MANY : FOLDS;
}

/* Two folds take turns in an order that has no period, as a sweep has; and a run's two figures stay together.
 */
static int fold_of(int index, int count) {
    return count > MANY ? __builtin_parity((unsigned)index / 2) : index % FOLDS;
}

/* A generation is bisected for where each op's bound changes. With no cache, that is done for each of its
 * stretches, which grow by a sixteenth. */
static double steps_in_generation(const pt_observation *o) {
    double outputs = o->workload.output_tokens;
    if (o->deployment->placement.setup.kv_cache) return 1 + log2(outputs) / 4;
    return 3 * fmin(outputs, 1 + 16 * log(outputs));
}

static double steps_to_predict(const pt_observation *o) {
    if (o->figure < PT_FIGURE_REQUEST) return 1;
    if (o->figure == PT_FIGURE_REQUEST) return 1 + steps_in_generation(o);
    if (o->rate.requests_per_s > 0 || o->prefill.deployment) return FLEET_STEPS;
    return pt_min(o->room, o->workload.batch) > 1 ? SERVING_STEPS : 2 + steps_in_generation(o);
}

/* Each observation is in its side's whole fit and in all the folds' but its own. The first are counted as if
 * they were all, so that the work only grows with more. */
bool pt_check_calibration_work(const pt_observation *observations, int count, pt_error *error) {
    double work = 0;
    int counts[PT_SIDE_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        const pt_observation *o = &observations[i];
        int folds = folds_for(++counts[pt_side_of(o->deployment)]);
        if (i == 0 || !pt_same_serving_run(o - 1, o))
            work += folds * steps_to_predict(o) * o->deployment->ops.count;
    }
    return work <= PT_MAX_CALIBRATION_WORK || pt_fail(error, PT_INVALID,
                                                      "the timings so far are %.0f units of work for this "
                                                      "model, over the limit of %d; send fewer rows",
                                                      work, PT_MAX_CALIBRATION_WORK);
}

/* Most files say nothing of half the constants, and a fit need not try those. Some count only once they are
 * the larger of two, so each is tried at both of its bounds. */
static pt_constant_set felt_constants(const problem *p, double *usual, double *tried) {
    pt_constant_set felt = 0;
    pt_predict(p->observations, p->count, p->prior.constants, usual);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) {
        pt_engine engine = p->prior;
        const double bounds[] = {pt_constants[i].min, pt_constants[i].max};
        for (size_t end = 0; end < PT_COUNT(bounds) && !(felt & PT_CONSTANT_BIT(i)); end++) {
            engine.constants[i] = bounds[end];
            pt_predict(p->observations, p->count, engine.constants, tried);
            for (int row = 0; row < p->count; row++)
                if (tried[row] != usual[row]) felt |= PT_CONSTANT_BIT(i);
        }
    }
    return felt & PT_TODAYS_CONSTANTS;
}

/* Fits all but that fold. */
static pt_engine fit_engine(const problem *p, int fold) {
    pt_engine engine = p->prior;
    for (int i = 0; i < p->count; i++) p->observations[i].weight = fold_of(i, p->count) != fold;
    p->fit(p->observations, p->count, (pt_fit_terms){engine.constants, STIFFNESS, p->felt}, engine.constants);
    return engine;
}

/* Writes each observation's ratio, and returns how many are missed. */
static int judge(const problem *p, const pt_engine *engine, double *ratios) {
    int missed = 0;
    for (int i = 0; i < p->count; i++) {
        ratios[i] = pt_ratio(&p->observations[i], engine);
        missed += fabs(log(ratios[i])) > log1p(PT_MAX_MISS);
    }
    return missed;
}

static bool beats_roofline(const problem *p) {
    for (int i = 0; i < p->count; i++) {
        pt_deployment ideal = *p->observations[i].deployment;
        pt_pool *pools = ideal.placement.setup.pools;
        for (pt_pool *pool = pools; pool < pools + PT_MAX_POOLS; pool++)
            if (pool->engine.traits) pool->engine = pt_ideal_engine();
        pt_observation o = p->observations[i];
        o.deployment = &ideal;
        if (pt_ratio(&o, pt_engine_of(&ideal)) > 1) return true;
    }
    return false;
}

/* A machine that is far from the forecast looks like outliers, which the usual fit gives up on. But timings
 * that beat the roofline are more likely another machine's, and are not strained for. The folds use the same
 * fit. */
static pt_engine fit_all(problem *p, double *ratios) {
    pt_engine usual = fit_engine(p, NO_FOLD);
    int missed = judge(p, &usual, ratios);
    if (!missed || beats_roofline(p)) return usual;
    p->fit = pt_fit_from_afar;
    pt_engine far = fit_engine(p, NO_FOLD);
    if (judge(p, &far, ratios) < missed) return far;
    p->fit = pt_fit;
    judge(p, &usual, ratios);
    return usual;
}

static void predict_left_out(const problem *p, double *ratios) {
    for (int fold = 0; fold < folds_for(p->count) && fold < p->count; fold++) {
        pt_engine engine = fit_engine(p, fold);
        for (int i = 0; i < p->count; i++)
            if (fold_of(i, p->count) == fold) ratios[i] = pt_ratio(&p->observations[i], &engine);
    }
}

/* Writes the absolute log-ratios of one figure's observations, and returns how many there are. */
static int misses_of(const pt_observation *observations, const double *ratios, int count, pt_figure figure,
                     double *misses) {
    int n = 0;
    for (int i = 0; i < count; i++)
        if (observations[i].figure == figure) misses[n++] = fabs(log(ratios[i]));
    return n;
}

/* The least factor that holds four in five of them. */
static double covering(double *misses, int n) {
    int held = (4 * n + 4) / 5;
    return n ? ROUNDING * exp(pt_quantile(misses, n, n > 1 ? (held - 1.0) / (n - 1) : 0)) : 1;
}

/* Few rows leave a band near the engine's own, but never narrower than they show it to be. A lone row that is
 * left out shows only how wrong the engine was before. */
static void set_bands(const pt_observation *observations, const double *fitted, const double *left_out,
                      int count, double *scratch, pt_engine *engine) {
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        int n = misses_of(observations, fitted, count, figure, scratch);
        double least = covering(scratch, n);
        misses_of(observations, left_out, count, figure, scratch);
        if (n > 1) least = fmax(least, covering(scratch, n));
        engine->bands[figure] = fmin(fmax(least, pt_band(scratch, n, engine->bands[figure])), PT_MAX_BAND);
    }
}

/* Each figure is judged alone: many good prefills say nothing for a decode that is missed. */
static bool check_figure(const problem *p, const double *fitted, pt_figure figure, double *scratch,
                         pt_error *error) {
    int n = misses_of(p->observations, fitted, p->count, figure, scratch);
    if (!n || pt_quantile(scratch, n, 0.5) <= log1p(PT_MAX_MISS)) return true;
    const pt_observation *o = p->observations;
    while (o->figure != figure || fabs(log(fitted[o - p->observations])) < scratch[n - 1]) o++;
    return pt_fail_in(
        error, "timings", PT_INVALID,
        "no constants bring most of the %s timings within %.0f%%; one of %.3g s is %.3g times the "
        "forecast. Check that they are in seconds, and the model, its weights and the %s",
        pt_figure_names[figure], 100 * PT_MAX_MISS, o->seconds, 1 / pt_ratio(o, &p->prior),
        o->pool == PT_HOST_POOL ? "host's bandwidth and link; or calibrate the card first" : "device");
}

/* Fits the engine to `count` observations from `first` on. */
static bool fit_side(const workspace *w, int first, int count, pt_engine *engine, pt_error *error) {
    if (!count) return true;
    problem p = {w->observations + first, count, *engine, .fit = pt_fit};
    double *fitted = w->fitted + first, *left_out = w->left_out + first;
    p.felt = felt_constants(&p, fitted, w->scratch);
    *engine = fit_all(&p, fitted);
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        if (!check_figure(&p, fitted, figure, w->scratch, error)) return false;
    predict_left_out(&p, left_out);
    set_bands(p.observations, fitted, left_out, count, w->scratch, engine);
    return true;
}

/* A copy of a deployment shares its parts and its ops. */
static void refit_cards(const workspace *w, int count, const pt_engine *card) {
    const pt_deployment *original = NULL;
    int copies = 0;
    for (pt_observation *o = w->observations; o < w->observations + count; o++) {
        if (o->pool != PT_HOST_POOL) continue;
        if (o->deployment != original) {
            original = o->deployment;
            w->refitted[copies] = *original;
            w->refitted[copies++].placement.setup.pools[0].engine = *card;
        }
        o->deployment = &w->refitted[copies - 1];
    }
}

/* A migrated calibration has constants at 0, where a new one may not. */
static void bring_within_bounds(pt_engine *engine) {
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        engine->constants[i] = fmin(fmax(engine->constants[i], pt_constants[i].min), pt_constants[i].max);
}

static bool fit_sides(const workspace *w, int count, pt_calibration *c, pt_error *error) {
    pt_predict(w->observations, count, NULL, w->fitted);
    for (int i = 0; i < count; i++) w->fitted[i] /= w->observations[i].seconds;
    c->before = pt_errors_of(w->observations, w->fitted, count, w->scratch);

    int on_cards = c->counts[PT_CARD_SIDE];
    for (pt_side side = 0; side < PT_SIDE_COUNT; side++) bring_within_bounds(&c->engines[side]);
    if (!fit_side(w, 0, on_cards, &c->engines[PT_CARD_SIDE], error)) return false;
    refit_cards(w, count, &c->engines[PT_CARD_SIDE]);
    if (!fit_side(w, on_cards, count - on_cards, &c->engines[PT_HOST_SIDE], error)) return false;
    c->after = pt_errors_of(w->observations, w->fitted, count, w->scratch);
    c->left_out = pt_errors_of(w->observations, w->left_out, count, w->scratch);
    return true;
}

static void sort_by_side(const pt_observation *observations, int count, pt_observation *sorted, int *counts) {
    for (pt_side side = 0; side < PT_SIDE_COUNT; side++) {
        counts[side] = 0;
        for (const pt_observation *o = observations; o < observations + count; o++)
            if (pt_side_of(o->deployment) == side) sorted[counts[side]++] = *o;
        sorted += counts[side];
    }
}

bool pt_calibrate(const pt_observation *observations, int count, pt_calibration *c, pt_error *error) {
    const pt_engine *prior = pt_engine_of(observations->deployment);
    if (prior->traits->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\", which has no constants to fit; name the engine that was timed",
                         prior->id);
    size_t rows = (size_t)count, deployments = 1;
    for (int i = 1; i < count; i++)
        deployments += observations[i].deployment != observations[i - 1].deployment;
    workspace w = {.observations = calloc(rows, sizeof *w.observations),
                   .fitted = calloc(3 * rows, sizeof *w.fitted),
                   .refitted = calloc(deployments, sizeof *w.refitted)};
    bool ok = (w.observations && w.fitted && w.refitted) || pt_fail_memory(error);
    if (ok) {
        w.left_out = w.fitted + rows;
        w.scratch = w.left_out + rows;
        sort_by_side(observations, count, w.observations, c->counts);
        ok = fit_sides(&w, count, c, error);
    }
    free(w.observations);
    free(w.fitted);
    free(w.refitted);
    return ok;
}
