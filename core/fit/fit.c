#include "fit/fit.h"

#include <math.h>
#include <string.h>

enum { N = PT_CONSTANT_COUNT, MAX_ITERATIONS = 30, BLOCK = 16 };

/* Errors well beyond this log-ratio count for less and less (a Cauchy loss). */
static const double TYPICAL_ERROR = 0.15;
static const double NUDGE = 1e-3, SETTLED = 2e-3;

typedef struct {
    const pt_observation *observations;
    int count;
    double prior[N], stiffness;
    pt_constant_set fitted;
} problem;

/* Neighbouring observations that are in the fit. They are predicted together, since they share work. */
typedef struct {
    const pt_observation *at;
    int count;
} block;

/* Start from a zeroed block. */
static bool next_block(const problem *p, block *b) {
    const pt_observation *end = p->observations + p->count;
    b->at = b->at ? b->at + b->count : p->observations;
    while (b->at < end && b->at->weight <= 0) b->at++;
    b->count = 0;
    while (b->count < BLOCK && b->at + b->count < end && b->at[b->count].weight > 0) b->count++;
    return b->count > 0;
}

/* In units of the typical error. */
static void residuals(block b, const double *constants, double r[BLOCK]) {
    pt_predict(b.at, b.count, constants, r);
    for (int row = 0; row < b.count; row++) r[row] = log(r[row] / b.at[row].seconds) / TYPICAL_ERROR;
}

static double loss(const problem *p, const double *constants) {
    double sum = 0, r[BLOCK];
    for (block b = {0}; next_block(p, &b);) {
        residuals(b, constants, r);
        for (int row = 0; row < b.count; row++) sum += b.at[row].weight * log1p(r[row] * r[row]);
    }
    for (int i = 0; i < N; i++) sum += p->stiffness * pow(log(constants[i] / p->prior[i]), 2);
    return sum;
}

static void add_block(const problem *p, block b, const double *constants, double system[N][N + 1]) {
    double r[BLOCK], slopes[N][BLOCK] = {0}, nudged[N];
    residuals(b, constants, r);
    for (int i = 0; i < N; i++) {
        if (!(p->fitted & PT_CONSTANT_BIT(i))) continue;
        memcpy(nudged, constants, sizeof nudged);
        nudged[i] *= exp(NUDGE);
        residuals(b, nudged, slopes[i]);
        for (int row = 0; row < b.count; row++) slopes[i][row] = (slopes[i][row] - r[row]) / NUDGE;
    }
    for (int row = 0; row < b.count; row++)
        for (int i = 0; i < N; i++) {
            double pull = b.at[row].weight / (1 + r[row] * r[row]) * slopes[i][row];
            for (int j = 0; j < N; j++) system[i][j] += pull * slopes[j][row];
            system[i][N] -= pull * r[row];
        }
}

/* Gauss-Newton's system for the step in each logarithm; column N is its right-hand side. */
static void linearise(const problem *p, const double *constants, double system[N][N + 1]) {
    memset(system, 0, sizeof(double[N][N + 1]));
    for (block b = {0}; next_block(p, &b);) add_block(p, b, constants, system);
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

void pt_fit(const pt_observation *observations, int count, pt_fit_terms terms, double *constants) {
    problem p = {observations, count, .stiffness = terms.stiffness, .fitted = terms.fitted};
    memcpy(p.prior, terms.prior, sizeof p.prior);
    memcpy(constants, p.prior, sizeof p.prior);
    double best = loss(&p, constants), damping = 1e-3, system[N][N + 1], trial[N];
    for (int iteration = 0; iteration < MAX_ITERATIONS && best > 0; iteration++) {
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
