/* Continuous batching in its steady state: `batch` requests are always in flight, and each that ends is
 * replaced by a new one, whose prefill shares steps with the others' decoding.
 *
 * All requests have the same lengths, and none is preempted. Each holds its prompt and half its output, or
 * all of it in an engine that reserves whole requests. While one runs, every other is replaced once, so it
 * meets that many prefills. It waits behind a fitted share of them, and the rest slow its later tokens. Those
 * waits are fitted to load generators, whose users start together. */
#pragma once

#include "place/memory.h"
#include "serve/load.h"

typedef struct {
    int running; /* at once, as cache memory allows; the other requests wait. 0: not even one fits */
    double first_token_seconds, per_token_seconds, request_seconds;
    double waiting_seconds; /* the part of the first token's time spent waiting for memory, or in a queue */
    double prefill_share;   /* of the devices' time */
    double tokens_per_s;    /* output tokens of all requests */
    bool is_overloaded;     /* requests arrive faster than they leave */
    /* In a split fleet (fleet.h): moving a request's cache, and how busy the prefill workers are. */
    double transfer_seconds, prefill_utilisation;
} pt_serving;

/* Requests are of all ages, so on average one holds half its output. */
static inline int pt_mean_context(const pt_workload *workload) {
    return workload->cached_tokens + workload->prompt_tokens + (workload->output_tokens + 1) / 2;
}

typedef struct {
    double decode;   /* a step of so many requests */
    double added;    /* what one prompt adds to the steps that its chunks ride in */
    double together; /* prompts that share those steps */
} pt_step_times;

pt_step_times pt_step_times_at(const pt_deployment *deployment, const pt_workload *workload, int running);

/* One prompt's prefill: on an idle server, and amid those steps. */
double pt_lone_prefill_seconds(const pt_deployment *deployment, const pt_workload *workload);
double pt_own_prefill_seconds(const pt_deployment *deployment, const pt_workload *workload,
                              pt_step_times times, double lone_seconds);

/* With one whole request, which is what a server needs to start. */
pt_memory pt_serving_memory(const pt_deployment *deployment, const pt_workload *workload);

/* What the engine is started for, if `running` requests are to run at once: each at its whole length. */
static inline pt_workload pt_serving_start(pt_workload workload, int running) {
    workload.batch = (int)pt_max(running, 1);
    workload.context = pt_request_tokens(&workload);
    return workload;
}

/* How many requests can run at once, were there no obstacle. The cached tokens are a prefix that all share.
 */
int pt_serving_room(const pt_deployment *deployment, const pt_workload *workload);

/* Whether the margin by which it starts, for that many at once, is within the forecast's error. */
bool pt_serving_is_tight(const pt_deployment *deployment, const pt_workload *workload, int running);

/* With no room at all, the times are as if one request fitted. */
pt_serving pt_serve(const pt_deployment *deployment, const pt_workload *workload, int room);

/* The same two, for a deployment whose choices may be open (arrange.h). The room is then the most that any
 * way of making them has, and the deployment is left as it is best for the requests that run. */
bool pt_arranged_room(const pt_deployment *deployment, const pt_workload *workload, int *room,
                      pt_error *error);
bool pt_serve_arranged(pt_deployment *deployment, const pt_workload *workload, int room, pt_serving *serving,
                       pt_error *error);
