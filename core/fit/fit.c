/* The fit moves each constant's place in its range, as log-odds. Far from the ends that is its logarithm, so
 * a step scales it; near one, each step gains less, so no constant comes to rest on a bound. */
#include "fit/fit.h"

#include <math.h>
#include <string.h>

enum { N = PT_CONSTANT_COUNT, MAX_ITERATIONS = 30, BLOCK = 16 };

/* Errors well beyond this log-ratio count for less and less (a Cauchy loss). */
static const double TYPICAL_ERROR = 0.12;

/* The same, in typical errors, for a fit from afar. */
static const double FAR_REACH = 8;

static const double NUDGE = 1e-3, SETTLED = 2e-3;

/* A prior may lie on a bound, as a stored calibration's can. It starts this share of the bound inside it. */
static const double INSET = 0.01;

typedef struct {
    const pt_observation *observations;
    int count;
    pt_fit_terms terms;
    double reach;    /* squared: where the loss flattens */
    double start[N]; /* the prior, as log-odds */
} problem;

static double odds_of(pt_constant constant, double value) {
    double min = pt_constants[constant].min, max = pt_constants[constant].max;
    value = fmin(fmax(value, (1 + INSET) * min), (1 - INSET) * max);
    return log((value - min) / (max - value));
}

/* `moves` are from the prior, in log-odds. */
static void constants_at(const problem *p, const double *moves, double *constants) {
    for (int i = 0; i < N; i++) {
        double min = pt_constants[i].min, max = pt_constants[i].max;
        double moved = min + (max - min) / (1 + exp(-p->start[i] - moves[i]));
        constants[i] = p->terms.fitted & PT_CONSTANT_BIT(i) ? moved : p->terms.prior[i];
    }
}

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
static void residuals(const problem *p, block b, const double *moves, double r[BLOCK]) {
    double constants[N];
    constants_at(p, moves, constants);
    pt_predict(b.at, b.count, constants, r);
    for (int row = 0; row < b.count; row++) r[row] = log(r[row] / b.at[row].seconds) / TYPICAL_ERROR;
}

static double loss(const problem *p, const double *moves) {
    double sum = 0, r[BLOCK];
    for (block b = {0}; next_block(p, &b);) {
        residuals(p, b, moves, r);
        for (int row = 0; row < b.count; row++)
            sum += b.at[row].weight * p->reach * log1p(r[row] * r[row] / p->reach);
    }
    for (int i = 0; i < N; i++) sum += p->terms.stiffness * moves[i] * moves[i];
    return sum;
}

static void add_block(const problem *p, block b, const double *moves, double system[N][N + 1]) {
    double r[BLOCK], slopes[N][BLOCK] = {0}, nudged[N];
    residuals(p, b, moves, r);
    for (int i = 0; i < N; i++) {
        if (!(p->terms.fitted & PT_CONSTANT_BIT(i))) continue;
        memcpy(nudged, moves, sizeof nudged);
        nudged[i] += NUDGE;
        residuals(p, b, nudged, slopes[i]);
        for (int row = 0; row < b.count; row++) slopes[i][row] = (slopes[i][row] - r[row]) / NUDGE;
    }
    for (int row = 0; row < b.count; row++)
        for (int i = 0; i < N; i++) {
            double pull = b.at[row].weight / (1 + r[row] * r[row] / p->reach) * slopes[i][row];
            for (int j = 0; j < N; j++) system[i][j] += pull * slopes[j][row];
            system[i][N] -= pull * r[row];
        }
}

/* Gauss-Newton's system for the next step; column N is its right-hand side. */
static void linearise(const problem *p, const double *moves, double system[N][N + 1]) {
    memset(system, 0, sizeof(double[N][N + 1]));
    for (block b = {0}; next_block(p, &b);) add_block(p, b, moves, system);
    for (int i = 0; i < N; i++) {
        system[i][i] += p->terms.stiffness;
        system[i][N] -= p->terms.stiffness * moves[i];
    }
}

/* Cholesky's factor of the damped system goes below the diagonal, whose own entries go to `pivots`. The
 * system is symmetric, so it is still whole above, and a handler's small stack need hold only one. */
static void factorise(double system[N][N + 1], double damping, double pivots[N]) {
    for (int i = 0; i < N; i++)
        for (int row = i; row < N; row++) {
            double rest = system[i][row] * (row == i ? 1 + damping : 1);
            for (int k = 0; k < i; k++) rest -= system[i][k] * system[row][k];
            if (row == i)
                pivots[i] = sqrt(rest);
            else
                system[row][i] = rest / pivots[i];
        }
}

static void take_step(double system[N][N + 1], double damping, const double *from, double *to) {
    double pivots[N], step[N];
    factorise(system, damping, pivots);
    for (int i = 0; i < N; i++) {
        step[i] = system[i][N];
        for (int k = 0; k < i; k++) step[i] -= system[i][k] * step[k];
        step[i] /= pivots[i];
    }
    for (int i = N - 1; i >= 0; i--) {
        for (int k = i + 1; k < N; k++) step[i] -= system[k][i] * step[k];
        step[i] /= pivots[i];
        to[i] = from[i] + step[i];
    }
}

/* A step that overshoots may gain little although there is far to go, so it takes two in a row to stop. */
static void descend(const problem *p, double *moves) {
    int slight_gains = 0;
    double best = loss(p, moves), damping = 1e-3, system[N][N + 1], trial[N];
    for (int iteration = 0; iteration < MAX_ITERATIONS && best > 0 && slight_gains < 2; iteration++) {
        linearise(p, moves, system);
        double before = best;
        while (best == before && damping < 1e3) {
            take_step(system, damping, moves, trial);
            double value = loss(p, trial);
            damping *= value < best ? 0.25 : 8;
            if (value < best) memcpy(moves, trial, sizeof trial);
            best = fmin(best, value);
        }
        if (best == before) return;
        slight_gains = before - best <= SETTLED * best ? slight_gains + 1 : 0;
    }
}

static void fit(problem p, double *constants) {
    if (!next_block(&p, &(block){0})) p.terms.fitted = 0; /* so that the prior comes back exactly */
    for (int i = 0; i < N; i++) p.start[i] = odds_of(i, p.terms.prior[i]);
    double moves[N] = {0};
    descend(&p, moves);
    constants_at(&p, moves, constants);
}

void pt_fit(const pt_observation *observations, int count, pt_fit_terms terms, double *constants) {
    fit((problem){observations, count, terms, .reach = 1}, constants);
}

void pt_fit_from_afar(const pt_observation *observations, int count, pt_fit_terms terms, double *constants) {
    fit((problem){observations, count, terms, .reach = FAR_REACH * FAR_REACH}, constants);
}
