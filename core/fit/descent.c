/* The fit moves each constant's place in its range, as log-odds. Far from the ends that is its logarithm, so
 * a step scales it; near one, each step gains less, so no constant comes to rest on a bound. */
#include "fit/descent.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { N = PT_CONSTANT_COUNT }; /* at most */
enum { MAX_ITERATIONS = 30, BLOCK = 16 };

/* Errors well beyond this log-ratio count for less and less (a Cauchy loss). */
static const double TYPICAL_ERROR = 0.12;

static const double NUDGE = 1e-3, SETTLED = 2e-3;

/* A prior may lie on a bound, as a stored calibration's can. It starts this share of the bound inside it. */
static const double INSET = 0.01;

typedef struct {
    pt_fit_data data;
    int n; /* constants */
    pt_fit_terms terms;
    double reach;    /* squared: where the loss flattens */
    double start[N]; /* the prior, as log-odds */
} problem;

static double odds_of(const pt_constant_info *constant, double value) {
    double min = constant->min, max = constant->max;
    value = fmin(fmax(value, (1 + INSET) * min), (1 - INSET) * max);
    return log((value - min) / (max - value));
}

/* `moves` are from the prior, in log-odds. */
static void constants_at(const problem *p, const double *moves, double *constants) {
    for (int i = 0; i < p->n; i++) {
        double min = p->data.constants[i].min, max = p->data.constants[i].max;
        double moved = min + (max - min) / (1 + exp(-p->start[i] - moves[i]));
        constants[i] = p->terms.fitted & PT_CONSTANT_BIT(i) ? moved : p->terms.prior[i];
    }
}

static double weight_of(const problem *p, int row) {
    return p->data.weight(p->data.rows, row);
}

/* Neighbouring rows that are in the fit. They are predicted together, since they may share work. */
typedef struct {
    int first, count;
} block;

/* Start from a zeroed block. */
static bool next_block(const problem *p, block *b) {
    int end = p->data.row_count;
    b->first += b->count;
    while (b->first < end && weight_of(p, b->first) <= 0) b->first++;
    b->count = 0;
    while (b->count < BLOCK && b->first + b->count < end && weight_of(p, b->first + b->count) > 0) b->count++;
    return b->count > 0;
}

/* In units of the typical error. */
static void residuals(const problem *p, block b, const double *moves, double r[BLOCK]) {
    double constants[N];
    constants_at(p, moves, constants);
    p->data.ratios(p->data.rows, b.first, b.count, constants, r);
    for (int row = 0; row < b.count; row++) r[row] = log(r[row]) / TYPICAL_ERROR;
}

static double loss(const problem *p, const double *moves) {
    double sum = 0, r[BLOCK];
    for (block b = {0}; next_block(p, &b);) {
        residuals(p, b, moves, r);
        for (int row = 0; row < b.count; row++)
            sum += weight_of(p, b.first + row) * p->reach * log1p(r[row] * r[row] / p->reach);
    }
    for (int i = 0; i < p->n; i++) sum += p->terms.stiffness * moves[i] * moves[i];
    return sum;
}

static void add_block(const problem *p, block b, const double *moves, double system[N][N + 1]) {
    double r[BLOCK], slopes[N][BLOCK] = {0}, nudged[N];
    residuals(p, b, moves, r);
    for (int i = 0; i < p->n; i++) {
        if (!(p->terms.fitted & PT_CONSTANT_BIT(i))) continue;
        memcpy(nudged, moves, sizeof nudged);
        nudged[i] += NUDGE;
        residuals(p, b, nudged, slopes[i]);
        for (int row = 0; row < b.count; row++) slopes[i][row] = (slopes[i][row] - r[row]) / NUDGE;
    }
    for (int row = 0; row < b.count; row++)
        for (int i = 0; i < p->n; i++) {
            double pull = weight_of(p, b.first + row) / (1 + r[row] * r[row] / p->reach) * slopes[i][row];
            for (int j = 0; j < p->n; j++) system[i][j] += pull * slopes[j][row];
            system[i][N] -= pull * r[row];
        }
}

/* Gauss-Newton's system for the next step; column N is its right-hand side. */
static void linearise(const problem *p, const double *moves, double system[N][N + 1]) {
    memset(system, 0, sizeof(double[N][N + 1]));
    for (block b = {0}; next_block(p, &b);) add_block(p, b, moves, system);
    for (int i = 0; i < p->n; i++) {
        system[i][i] += p->terms.stiffness;
        system[i][N] -= p->terms.stiffness * moves[i];
    }
}

/* Cholesky's factor of the damped system goes below the diagonal, whose own entries go to `pivots`. The
 * system is symmetric, so it is still whole above, and a handler's small stack need hold only one. */
static void factorise(int n, double system[N][N + 1], double damping, double pivots[N]) {
    for (int i = 0; i < n; i++)
        for (int row = i; row < n; row++) {
            double rest = system[i][row] * (row == i ? 1 + damping : 1);
            for (int k = 0; k < i; k++) rest -= system[i][k] * system[row][k];
            if (row == i)
                pivots[i] = sqrt(rest);
            else
                system[row][i] = rest / pivots[i];
        }
}

static void take_step(int n, double system[N][N + 1], double damping, const double *from, double *to) {
    double pivots[N] = {0}, step[N] = {0};
    factorise(n, system, damping, pivots);
    for (int i = 0; i < n; i++) {
        step[i] = system[i][N];
        for (int k = 0; k < i; k++) step[i] -= system[i][k] * step[k];
        step[i] /= pivots[i];
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int k = i + 1; k < n; k++) step[i] -= system[k][i] * step[k];
        step[i] /= pivots[i];
        to[i] = from[i] + step[i];
    }
}

/* A step that overshoots may gain little although there is far to go, so it takes two in a row to stop. */
static void descend(const problem *p, double *moves) {
    int slight_gains = 0;
    double best = loss(p, moves), damping = 1e-3, system[N][N + 1], trial[N] = {0};
    for (int iteration = 0; iteration < MAX_ITERATIONS && best > 0 && slight_gains < 2; iteration++) {
        linearise(p, moves, system);
        double before = best;
        while (best == before && damping < 1e3) {
            take_step(p->n, system, damping, moves, trial);
            double value = loss(p, trial);
            damping *= value < best ? 0.25 : 8;
            if (value < best) memcpy(moves, trial, sizeof trial);
            best = fmin(best, value);
        }
        if (best == before) return;
        slight_gains = before - best <= SETTLED * best ? slight_gains + 1 : 0;
    }
}

void pt_descend(pt_fit_data data, pt_fit_terms terms, double reach, double *constants) {
    assert(data.constant_count <= N);
    problem p = {data, data.constant_count, terms, .reach = reach * reach};
    if (!next_block(&p, &(block){0})) p.terms.fitted = 0; /* so that the prior comes back exactly */
    for (int i = 0; i < p.n; i++) p.start[i] = odds_of(&data.constants[i], terms.prior[i]);
    double moves[N] = {0};
    descend(&p, moves);
    constants_at(&p, moves, constants);
}
