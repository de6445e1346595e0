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

/* The timings, and the constants that they depend on. */
typedef struct {
    pt_observation *observations;
    int count;
    pt_constant_set felt;
    pt_fitter *fit;
} problem;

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
    return pt_min(o->room, o->workload.batch) > 1 ? SERVING_STEPS : 2 + steps_in_generation(o);
}

/* Each observation is in the whole fit and in all the folds' but its own. The first are counted as if they
 * were all, so that the work only grows with more. */
bool pt_check_calibration_work(const pt_observation *observations, int count, pt_error *error) {
    double work = 0;
    for (int i = 0; i < count; i++) {
        const pt_observation *o = &observations[i];
        if (i == 0 || !pt_same_serving_run(o - 1, o))
            work += folds_for(i + 1) * steps_to_predict(o) * o->deployment->ops.count;
    }
    return work <= PT_MAX_CALIBRATION_WORK || pt_fail(error, PT_INVALID,
                                                      "the timings so far are %.0f units of work for this "
                                                      "model, over the limit of %d; send fewer rows",
                                                      work, PT_MAX_CALIBRATION_WORK);
}

/* Most files say nothing of half the constants, and a fit need not try those. Some count only once they are
 * the larger of two, so each is tried at both of its bounds. */
static pt_constant_set felt_constants(const pt_observation *observations, int count, double *usual,
                                      double *tried) {
    pt_constant_set felt = 0;
    pt_predict(observations, count, NULL, usual);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) {
        pt_engine engine = *pt_engine_of(observations->deployment);
        const double bounds[] = {pt_constants[i].min, pt_constants[i].max};
        for (size_t end = 0; end < PT_COUNT(bounds) && !(felt & PT_CONSTANT_BIT(i)); end++) {
            engine.constants[i] = bounds[end];
            pt_predict(observations, count, engine.constants, tried);
            for (int row = 0; row < count; row++)
                if (tried[row] != usual[row]) felt |= PT_CONSTANT_BIT(i);
        }
    }
    return felt & PT_TODAYS_CONSTANTS;
}

/* Fits all but that fold. */
static pt_engine fit_engine(const problem *p, int fold) {
    pt_engine engine = *pt_engine_of(p->observations->deployment);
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
        ideal.placement.setup.pools[0].engine = pt_ideal_engine();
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
static bool check_figure(const pt_observation *observations, const double *fitted, int count,
                         pt_figure figure, double *scratch, pt_error *error) {
    int n = misses_of(observations, fitted, count, figure, scratch);
    if (!n || pt_quantile(scratch, n, 0.5) <= log1p(PT_MAX_MISS)) return true;
    const pt_observation *o = observations;
    while (o->figure != figure || fabs(log(fitted[o - observations])) < scratch[n - 1]) o++;
    return pt_fail_in(
        error, "timings", PT_INVALID,
        "no constants bring most of the %s timings within %.0f%%; one of %.3g s is %.3g times the "
        "forecast. Check that they are in seconds, and the model, its weights and the device",
        pt_figure_names[figure], 100 * PT_MAX_MISS, o->seconds, 1 / pt_ratio(o, pt_engine_of(o->deployment)));
}

bool pt_calibrate(pt_observation *observations, int count, pt_calibration *c, pt_error *error) {
    const pt_engine *prior = pt_engine_of(observations->deployment);
    if (prior->traits->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\", which has no constants to fit; name the engine that was timed",
                         prior->id);
    double *fitted = calloc(3 * (size_t)count, sizeof *fitted);
    if (!fitted) return pt_fail_memory(error);
    double *ratios = fitted + count, *scratch = ratios + count;
    problem p = {observations, count, felt_constants(observations, count, ratios, scratch), pt_fit};

    for (int i = 0; i < count; i++) ratios[i] = pt_ratio(&observations[i], prior);
    c->before = pt_errors_of(observations, ratios, count, scratch);

    c->engine = fit_all(&p, fitted);
    c->after = pt_errors_of(observations, fitted, count, scratch);

    bool ok = true;
    for (pt_figure figure = 0; ok && figure < PT_FIGURE_COUNT; figure++)
        ok = check_figure(observations, fitted, count, figure, scratch, error);
    if (ok) {
        predict_left_out(&p, ratios);
        c->left_out = pt_errors_of(observations, ratios, count, scratch);
        set_bands(observations, fitted, ratios, count, scratch, &c->engine);
    }
    free(fitted);
    return ok;
}
