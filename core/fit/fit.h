/* Fits an engine's constants to measured times. */
#pragma once

#include "fit/descent.h"
#include "fit/observation.h"

/* Goes from the prior. `constants` may be the prior's own array. */
typedef void pt_fitter(const pt_observation *observations, int count, pt_fit_terms terms, double *constants);

/* The first has a loss that outliers cannot dominate. The second heeds errors of several times too. */
pt_fitter pt_fit, pt_fit_from_afar;
