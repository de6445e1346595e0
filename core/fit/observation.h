/* A measured time, beside what it takes to predict it. */
#pragma once

#include "serve/fleet.h"

/* How the release that was timed differs from today's. Each has the drawbacks of those before it. */
typedef enum { PT_AGE_CURRENT, PT_AGE_OLD_SCHEDULER, PT_AGE_NO_GRAPHS } pt_age;
extern const char *const pt_age_names[];

typedef struct {
    const pt_deployment *deployment; /* borrowed */
    pt_workload workload;
    int pool; /* whose constants a fit moves; the others keep their own */
    pt_figure figure;
    /* For the serving figures. */
    int room, replicas; /* the first is pt_serving_room */
    pt_workers prefill;
    pt_rate rate; /* zeroed: the workload's batch was always in flight */
    double seconds;
    pt_age age;
    double weight;                /* in a fit; 0 leaves it out */
    const char *source, *release; /* who published it, and the engine's version; borrowed */
} pt_observation;

static inline bool pt_is_serving(const pt_observation *observation) {
    return observation->figure >= PT_FIGURE_PER_TOKEN;
}

/* Both figures of a serving run come from one steady state, so `b` is then predicted for nothing after `a`.
 */
bool pt_same_serving_run(const pt_observation *a, const pt_observation *b);

/* Writes a time for each observation, in its own release, under `constants`; or with NULL, under its own
 * engine's. */
void pt_predict(const pt_observation *observations, int count, const double *constants, double *seconds);

/* For a timed file whose size is not that of its formats: scales the bytes of weights that ops read, those of
 * routed experts by a factor of their own. It lasts until the model is deployed again. */
void pt_scale_weight_reads(pt_deployment *deployment, double shared_scale, double routed_scale);

/* Predicted over measured, under any engine's constants. */
double pt_ratio(const pt_observation *observation, const pt_engine *engine);

/* Of |predicted / measured - 1|. */
typedef struct {
    int count;
    double median, p90;
} pt_error_spread;

/* Sorts them. */
pt_error_spread pt_spread_of(double *errors, int count);

typedef struct {
    pt_error_spread of[PT_FIGURE_COUNT];
} pt_errors;

/* From each observation's ratio; a NAN is left out. `scratch` has room for as many. */
pt_errors pt_errors_of(const pt_observation *observations, const double *ratios, int count, double *scratch);

/* The factor within which four in five predictions lie, from their absolute log-ratios. With few of those it
 * leans on `prior`, unless that is 0. Sorts them. */
double pt_band(double *errors, int count, double prior);
