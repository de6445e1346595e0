/* Fits an engine's constants to measured times. */
#pragma once

#include "cost/serving.h"

typedef struct {
    const pt_deployment *deployment; /* borrowed */
    pt_workload workload;
    pt_figure figure;
    int room; /* pt_serving_room, for the serving figures */
    double seconds;
    double weight; /* in a fit; 0 leaves it out */
} pt_observation;

/* With NULL, under the constants of the deployment's own engine. */
double pt_predict(const pt_observation *observation, const double *constants);

/* Predicted over measured, under any engine's constants. */
double pt_ratio(const pt_observation *observation, const pt_engine *engine);

/* Improves `constants` by Levenberg-Marquardt on their logarithms, with a loss that outliers cannot dominate.
 * `stiffness` holds each near its `prior`: a factor of e costs about what that many badly missed rows do. */
void pt_fit(const pt_observation *observations, int count, const double *prior, double stiffness,
            double *constants);

/* The factor within which four in five predictions lie, from their absolute log-ratios. With few of those it
 * leans on `prior`, unless that is 0. Sorts them. */
double pt_band(double *errors, int count, double prior);
