#include "fit/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "fit/fit.h"

enum { FOLDS = 5, NO_FOLD = -1 };

/* Loose, and with every constant free: the rows are about the very machine, so nothing has to carry over to
 * another, and the prior only settles what they leave open. */
static const double STIFFNESS = 0.15;

/* A fit that still misses by more than this has not described the machine. */
static const double MAX_MEDIAN_ERROR = 0.3;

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

static void set_bands(const pt_observation *observations, const double *left_out, int count, double *scratch,
                      pt_engine *engine) {
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        int n = 0;
        for (int i = 0; i < count; i++)
            if (observations[i].figure == figure) scratch[n++] = fabs(log(left_out[i]));
        engine->bands[figure] = fmin(pt_band(scratch, n, engine->bands[figure]), PT_MAX_BAND);
    }
}

bool pt_calibrate(pt_observation *observations, int count, pt_calibration *c, pt_error *error) {
    const pt_engine *prior = pt_engine_of(observations->deployment);
    if (prior->traits->is_roofline)
        return pt_refuse(error, "engine",
                         "is \"%s\", which has no constants to fit; name the engine that was timed",
                         prior->id);
    double *ratios = calloc(2 * (size_t)count, sizeof *ratios);
    if (!ratios) return pt_fail_memory(error);
    double *scratch = ratios + count;

    for (int i = 0; i < count; i++) ratios[i] = pt_ratio(&observations[i], prior);
    c->before = pt_errors_of(observations, ratios, count, scratch);

    c->engine = fit_engine(observations, count, NO_FOLD);
    int missed = 0;
    for (int i = 0; i < count; i++) {
        ratios[i] = pt_ratio(&observations[i], &c->engine);
        missed += fabs(ratios[i] - 1) > MAX_MEDIAN_ERROR;
    }
    c->after = pt_errors_of(observations, ratios, count, scratch);

    predict_left_out(observations, count, ratios);
    c->left_out = pt_errors_of(observations, ratios, count, scratch);
    set_bands(observations, ratios, count, scratch, &c->engine);
    free(ratios);
    return 2 * missed <= count ||
           pt_fail_in(error, "timings", PT_INVALID,
                      "no constants bring most of these timings within %.0f%%; the first is %.3g times the "
                      "forecast. Check that they are in seconds, and the model, its weights and the device",
                      100 * MAX_MEDIAN_ERROR, 1 / pt_ratio(observations, prior));
}
