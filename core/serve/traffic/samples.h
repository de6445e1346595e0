/* The times of the requests that a run measures, and their statistics. */
#pragma once

#include "serve/traffic/simulator.h"

typedef struct {
    float *seconds;
    int count;
    double sum;
} pt_series;

typedef struct {
    pt_latency_goals goals;
    pt_series first_token, per_token, request; /* a request of one token has no time per token */
    int within;
} pt_samples;

/* With room for so many requests. Release it even on failure. */
bool pt_samples_init(pt_samples *samples, int room, pt_latency_goals goals, pt_error *error);
void pt_samples_release(pt_samples *samples);

void pt_add_sample(pt_samples *samples, double first_token_seconds, double request_seconds,
                   int output_tokens);

/* Fills in the three spreads and `within_targets`, given `rejected_share`. A rejected request has no time,
 * but is within no target and is counted as the slowest where one is judged. `step_seconds` stands in if no
 * request has a second token. */
void pt_summarise(pt_samples *samples, double step_seconds, pt_simulated *result);

/* As pt_quantile, in time that grows linearly. It reorders them. */
double pt_series_quantile(pt_series *series, double p);
