/* Fits an engine's constants to measured times. */
#pragma once

#include "fit/observation.h"

/* What holds each constant near its value in `prior`: moving its odds by a factor of e costs about what
 * `stiffness` badly missed rows do. */
typedef struct {
    const double *prior;
    double stiffness;
    pt_constant_set fitted; /* the others stay there */
} pt_fit_terms;

/* Goes from the prior by Levenberg-Marquardt. `constants` may be the prior's own array. */
typedef void pt_fitter(const pt_observation *observations, int count, pt_fit_terms terms, double *constants);

/* The first has a loss that outliers cannot dominate. The second heeds errors of several times too. */
pt_fitter pt_fit, pt_fit_from_afar;
