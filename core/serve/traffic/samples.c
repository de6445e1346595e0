#include "serve/traffic/samples.h"

#include <math.h>
#include <stdlib.h>

#include "serve/traffic/random.h"

bool pt_samples_init(pt_samples *s, int room, pt_latency_goals goals, pt_error *error) {
    float *seconds = malloc(3 * (size_t)room * sizeof *seconds);
    *s = (pt_samples){goals, .first_token.seconds = seconds};
    if (!seconds) return pt_fail_memory(error);
    s->per_token.seconds = seconds + room;
    s->request.seconds = seconds + 2 * (size_t)room;
    return true;
}

void pt_samples_release(pt_samples *s) {
    free(s->first_token.seconds);
}

static void add(pt_series *series, double seconds) {
    series->seconds[series->count++] = (float)seconds;
    series->sum += seconds;
}

static bool keeps(double seconds, double target) {
    return target == 0 || seconds <= target;
}

void pt_add_sample(pt_samples *s, double first_token_seconds, double request_seconds, int output_tokens) {
    double each = output_tokens > 1 ? (request_seconds - first_token_seconds) / (output_tokens - 1) : 0;
    add(&s->first_token, first_token_seconds);
    add(&s->request, request_seconds);
    if (output_tokens > 1) add(&s->per_token, each);
    s->within +=
        keeps(first_token_seconds, s->goals.first_token_seconds) && keeps(each, s->goals.per_token_seconds);
}

/* Hoare's selection: leaves at `rank` the value that sorting would, with none larger before it. */
static void put_in_place(float *values, int count, int rank) {
    uint64_t random = 0;
    for (int low = 0, high = count - 1; low < high;) {
        float pivot = values[low + (int)(pt_uniform(&random) * (high - low + 1))];
        int left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            float kept = values[left];
            values[left++] = values[right];
            values[right--] = kept;
        }
        if (rank >= left) low = left;
        if (rank <= right) high = right;
        if (rank > right && rank < left) return;
    }
}

double pt_series_quantile(pt_series *series, double p) {
    if (!series->count) return NAN;
    double at = p * (series->count - 1);
    int below = (int)at;
    put_in_place(series->seconds, series->count, below);
    double low = series->seconds[below], high = below + 1 < series->count ? INFINITY : low;
    for (int i = below + 1; i < series->count; i++)
        if (series->seconds[i] < high) high = series->seconds[i];
    return low + (at - below) * (high - low);
}

static pt_spread spread_of(const pt_samples *s, pt_series *series, double served) {
    pt_spread spread = {.mean = series->sum / series->count};
    spread.p50 = pt_series_quantile(series, 0.5);
    spread.p95 = pt_series_quantile(series, 0.95);
    spread.p99 = pt_series_quantile(series, 0.99);
    double p = s->goals.percentile / 100 / served;
    spread.judged = s->goals.percentile == 0 ? spread.mean
                    : p <= 1                 ? pt_series_quantile(series, p)
                                             : INFINITY;
    return spread;
}

void pt_summarise(pt_samples *s, double step_seconds, pt_simulated *result) {
    double served = 1 - result->rejected_share;
    if (!s->per_token.count) add(&s->per_token, step_seconds);
    result->first_token = spread_of(s, &s->first_token, served);
    result->per_token = spread_of(s, &s->per_token, served);
    result->request = spread_of(s, &s->request, served);
    result->within_targets = served * s->within / s->request.count;
}
