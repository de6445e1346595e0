#include "cost/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/statistics.h"

enum { N = PT_CONSTANT_COUNT, MAX_ITERATIONS = 30 };

/* Errors well beyond this log-ratio count for less and less (a Cauchy loss). */
static const double TYPICAL_ERROR = 0.15;
static const double NUDGE = 1e-3, SETTLED = 2e-3;

double pt_predict(const pt_observation *o, const double *constants) {
    pt_deployment d = *o->deployment;
    bool serves = o->figure >= PT_FIGURE_PER_TOKEN;
    if (constants)
        memcpy(serves ? d.setup.engine.serving_constants : d.setup.engine.constants, constants,
               sizeof(double[N]));
    if (serves) {
        pt_serving serving = pt_serve(&d, &o->workload, o->room);
        return o->figure == PT_FIGURE_PER_TOKEN ? serving.per_token_seconds : serving.first_token_seconds;
    }
    pt_phase first = o->figure == PT_FIGURE_DECODE ? PT_PHASE_DECODE : PT_PHASE_PREFILL;
    double seconds = pt_phase_cost(&d, &o->workload, first, NULL).seconds;
    if (o->figure == PT_FIGURE_REQUEST)
        seconds += pt_phase_cost(&d, &o->workload, PT_PHASE_GENERATION, NULL).seconds;
    return seconds;
}

double pt_ratio(const pt_observation *o, const pt_engine *engine) {
    return pt_predict(o, o->figure >= PT_FIGURE_PER_TOKEN ? engine->serving_constants : engine->constants) /
           o->seconds;
}

typedef struct {
    const pt_observation *observations;
    int count;
    const double *prior;
    double stiffness;
} problem;

/* In units of the typical error. */
static double residual(const pt_observation *o, const double *constants) {
    return log(pt_predict(o, constants) / o->seconds) / TYPICAL_ERROR;
}

static double loss(const problem *p, const double *constants) {
    double sum = 0;
    for (const pt_observation *o = p->observations; o < p->observations + p->count; o++)
        if (o->weight > 0) sum += o->weight * log1p(pow(residual(o, constants), 2));
    for (int i = 0; i < N; i++) sum += p->stiffness * pow(log(constants[i] / p->prior[i]), 2);
    return sum;
}

/* Gauss-Newton's system for the step in each logarithm; column N is its right-hand side. */
static void linearise(const problem *p, const double *constants, double system[N][N + 1]) {
    memset(system, 0, sizeof(double[N][N + 1]));
    for (const pt_observation *o = p->observations; o < p->observations + p->count; o++) {
        if (o->weight <= 0) continue;
        double r = residual(o, constants), slopes[N + 1], nudged[N];
        for (int i = 0; i < N; i++) {
            memcpy(nudged, constants, sizeof nudged);
            nudged[i] *= exp(NUDGE);
            slopes[i] = (residual(o, nudged) - r) / NUDGE;
        }
        slopes[N] = -r;
        for (int i = 0; i < N; i++)
            for (int j = 0; j <= N; j++) system[i][j] += o->weight / (1 + r * r) * slopes[i] * slopes[j];
    }
    for (int i = 0; i < N; i++) {
        system[i][i] += p->stiffness;
        system[i][N] -= p->stiffness * log(constants[i] / p->prior[i]);
        bool pinned =
            system[i][N] > 0 ? constants[i] >= pt_constants[i].max : constants[i] <= pt_constants[i].min;
        if (pinned) system[i][i] *= 1e9;
    }
}

/* The system is positive definite, so elimination needs no pivoting. */
static void take_step(double system[N][N + 1], double damping, const double *from, double *to) {
    double a[N][N + 1];
    memcpy(a, system, sizeof a);
    for (int i = 0; i < N; i++) a[i][i] *= 1 + damping;
    for (int i = 0; i < N; i++)
        for (int row = 0; row < N; row++) {
            double factor = row == i ? 0 : a[row][i] / a[i][i];
            for (int column = i; column <= N; column++) a[row][column] -= factor * a[i][column];
        }
    for (int i = 0; i < N; i++)
        to[i] = fmin(fmax(from[i] * exp(a[i][N] / a[i][i]), pt_constants[i].min), pt_constants[i].max);
}

void pt_fit(const pt_observation *observations, int count, const double *prior, double stiffness,
            double *constants) {
    problem p = {observations, count, prior, stiffness};
    double best = loss(&p, constants), damping = 1e-3, system[N][N + 1], trial[N];
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        linearise(&p, constants, system);
        double before = best;
        while (best == before && damping < 1e3) {
            take_step(system, damping, constants, trial);
            double value = loss(&p, trial);
            damping *= value < best ? 0.25 : 8;
            if (value < best) memcpy(constants, trial, sizeof trial);
            best = fmin(best, value);
        }
        if (before - best <= SETTLED * best) return;
    }
}

double pt_band(double *errors, int count, double prior) {
    const double prior_count = 10;
    double own = count ? pt_quantile(errors, count, 0.8) : 0;
    return exp(prior > 0 ? (count * own + prior_count * log(prior)) / (count + prior_count) : own);
}
