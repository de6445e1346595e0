#include "fit/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/statistics.h"
#include "fit/fit.h"

enum { FOLDS = 5, NO_FOLD = -1 };

/* Loose, and with every constant free: the rows are about the very machine, so nothing has to carry over to
 * another, and the prior only settles what they leave open. */
static const double STIFFNESS = 0.15;

/* A fit that still misses half of a figure's timings by more than this has not described the machine. */
static const double MAX_ERROR = 0.3;

/* So that a band still holds its misses once it is stored to three digits. */
static const double ROUNDING = 1.005;

/* A serving run's steady state costs a decode step, a prefill and a mixed step. */
enum { SERVING_STEPS = 4 };

/* A generation is bisected for where each op's bound changes. With no cache, it is also summed in stretches
 * that grow by a sixteenth. */
static double steps_to_predict(const pt_observation *o) {
    if (o->figure < PT_FIGURE_REQUEST) return 1;
    double outputs = o->workload.output_tokens;
    double generation = o->deployment->placement.setup.kv_cache ? 1 + log2(outputs) / 4
                                                                : 3 * fmin(outputs, 16 * log(outputs) + 1);
    if (o->figure == PT_FIGURE_REQUEST) return 1 + generation;
    return pt_min(o->room, o->workload.batch) > 1 ? SERVING_STEPS : 2 + generation;
}

static bool check_work(const pt_observation *observations, int count, pt_error *error) {
    double work = 0;
    for (const pt_observation *o = observations; o < observations + count; o++)
        work += steps_to_predict(o) * o->deployment->ops.count;
    return work <= PT_MAX_CALIBRATION_WORK ||
           pt_fail_in(
               error, "timings", PT_INVALID,
               "one forecast of these %d timings costs %.0f ops, over a calibration's limit of %d; send at "
               "most %.0f%% of the rows",
               count, work, PT_MAX_CALIBRATION_WORK, floor(100 * PT_MAX_CALIBRATION_WORK / work));
}

/* Fits all but every FOLDS-th observation from `fold` on. */
static pt_engine fit_engine(pt_observation *observations, int count, int fold) {
    pt_engine engine = *pt_engine_of(observations->deployment);
    for (int i = 0; i < count; i++) observations[i].weight = i % FOLDS != fold;
    pt_fit(observations, count, (pt_fit_terms){engine.constants, STIFFNESS, PT_TODAYS_CONSTANTS},
           engine.constants);
    return engine;
}

static void predict_left_out(pt_observation *observations, int count, double *ratios) {
    for (int fold = 0; fold < FOLDS && fold < count; fold++) {
        pt_engine engine = fit_engine(observations, count, fold);
        for (int i = fold; i < count; i += FOLDS) ratios[i] = pt_ratio(&observations[i], &engine);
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
                         pt_figure figure, pt_error *error) {
    int n = 0, missed = 0, worst = -1;
    for (int i = 0; i < count; i++) {
        if (observations[i].figure != figure) continue;
        n++;
        missed += fabs(fitted[i] - 1) > MAX_ERROR;
        if (worst < 0 || fabs(log(fitted[i])) > fabs(log(fitted[worst]))) worst = i;
    }
    if (!n || 2 * missed < n) return true;
    const pt_observation *o = &observations[worst];
    return pt_fail_in(
        error, "timings", PT_INVALID,
        "no constants bring most of the %s timings within %.0f%%; one of %.3g s is %.3g times the "
        "forecast. Check that they are in seconds, and the model, its weights and the device",
        pt_figure_names[figure], 100 * MAX_ERROR, o->seconds, 1 / pt_ratio(o, pt_engine_of(o->deployment)));
}

bool pt_calibrate(pt_observation *observations, int count, pt_calibration *c, pt_error *error) {
    const pt_engine *prior = pt_engine_of(observations->deployment);
    if (prior->traits->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\", which has no constants to fit; name the engine that was timed",
                         prior->id);
    if (!check_work(observations, count, error)) return false;
    double *fitted = calloc(3 * (size_t)count, sizeof *fitted);
    if (!fitted) return pt_fail_memory(error);
    double *ratios = fitted + count, *scratch = ratios + count;

    for (int i = 0; i < count; i++) ratios[i] = pt_ratio(&observations[i], prior);
    c->before = pt_errors_of(observations, ratios, count, scratch);

    c->engine = fit_engine(observations, count, NO_FOLD);
    for (int i = 0; i < count; i++) fitted[i] = pt_ratio(&observations[i], &c->engine);
    c->after = pt_errors_of(observations, fitted, count, scratch);

    bool ok = true;
    for (pt_figure figure = 0; ok && figure < PT_FIGURE_COUNT; figure++)
        ok = check_figure(observations, fitted, count, figure, error);
    if (ok) {
        predict_left_out(observations, count, ratios);
        c->left_out = pt_errors_of(observations, ratios, count, scratch);
        set_bands(observations, fitted, ratios, count, scratch, &c->engine);
    }
    free(fitted);
    return ok;
}
