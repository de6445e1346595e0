/* Drawn requests have just the rate, the mean lengths and the share of hits that were asked for. Only their
 * order and spacing are left to chance, so that a few thousand give steady figures. */
#include <math.h>
#include <stdlib.h>

#include "serve/traffic/random.h"
#include "serve/traffic/recording.h"

const char *const pt_pace_names[] = {"poisson", "even", "bursty", NULL};

double pt_variability(const pt_demand *demand) {
    if (demand->pace == PT_PACE_BURSTY)
        return demand->burstiness > 0 ? demand->burstiness : PT_USUAL_BURSTINESS;
    return demand->pace == PT_PACE_POISSON;
}

/* Box and Muller's method. */
static double normal(uint64_t *random) {
    double radius = sqrt(-2 * log(pt_uniform(random)));
    return radius * cos(2 * M_PI * pt_uniform(random));
}

/* Marsaglia and Tsang's method, for a shape of at least 1. */
static double peaked_gamma(uint64_t *random, double shape) {
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double x = normal(random), root = 1 + c * x, v = root * root * root;
        if (v > 0 && log(pt_uniform(random)) < x * x / 2 + d - d * v + d * log(v)) return d * v;
    }
}

/* Gaps have a gamma distribution, which is the exponential at a variability of 1. Their scale is free. */
static double draw_gap(uint64_t *random, double variability) {
    if (variability == 0) return 1;
    if (variability == 1) return -log(pt_uniform(random));
    if (variability < 1) return peaked_gamma(random, 1 / variability);
    double peaked = peaked_gamma(random, 1 + 1 / variability);
    return peaked * pow(pt_uniform(random), variability);
}

static void draw_times(pt_recording *r, uint64_t *random, double variability) {
    double seconds = 0;
    for (int i = 0; i < r->count; i++) {
        r->requests[i].seconds = seconds;
        seconds += draw_gap(random, variability);
    }
    for (int i = 0; i < r->count && seconds > 0; i++)
        r->requests[i].seconds = r->requests[i].seconds / seconds * r->count;
}

static void shuffle(double *values, int count, uint64_t *random) {
    for (int i = count - 1; i > 0; i--) {
        int other = (int)(pt_uniform(random) * (i + 1));
        double kept = values[i];
        values[i] = values[other];
        values[other] = kept;
    }
}

static int length_at(const pt_demand *demand, int mean, double quantile) {
    int reach = pt_length_reach(demand, mean);
    return mean - reach + (int)(quantile * (2 * reach + 1));
}

static void draw_lengths(pt_recording *r, const pt_demand *demand, uint64_t *random, double *quantiles) {
    const pt_workload *mean = &demand->workload;
    for (int i = 0; i < r->count; i++) quantiles[i] = (i + 0.5) / r->count;
    shuffle(quantiles, r->count, random);
    for (int i = 0; i < r->count; i++)
        r->requests[i].input_tokens =
            mean->cached_tokens + length_at(demand, mean->prompt_tokens, quantiles[i]);
    shuffle(quantiles, r->count, random);
    for (int i = 0; i < r->count; i++)
        r->requests[i].output_tokens = length_at(demand, mean->output_tokens, quantiles[i]);
    shuffle(quantiles, r->count, random);
    for (int i = 0; i < r->count; i++)
        r->requests[i].cached_tokens = quantiles[i] < demand->prefix_miss_rate ? 0 : mean->cached_tokens;
}

bool pt_draw_requests(pt_recording *r, const pt_demand *demand, int count, double variability,
                      pt_error *error) {
    *r = (pt_recording){.requests = calloc((size_t)count, sizeof *r->requests), count, count};
    double *quantiles = malloc((size_t)count * sizeof *quantiles);
    bool ok = r->requests && quantiles;
    if (ok) {
        uint64_t random = pt_scramble(demand->seed);
        draw_lengths(r, demand, &random, quantiles);
        draw_times(r, &random, variability);
    }
    free(quantiles);
    return ok || pt_fail_memory(error);
}
