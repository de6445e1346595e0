/* Continuous batching in its steady state: `batch` requests are always in flight, and each that ends is
 * replaced by a new one, whose prefill shares steps with the others' decoding. */
#pragma once

#include "cost/estimate.h"
#include "place/memory.h"

typedef struct {
    int running; /* at once, as cache memory allows; the other requests wait. 0: not even one fits */
    double first_token_seconds, per_token_seconds, request_seconds;
    double waiting_seconds; /* the part of the first token's time spent waiting for memory */
    double prefill_share;   /* of the devices' time */
    double tokens_per_s;    /* output tokens of all requests */
} pt_serving;

/* How many requests the cache holds at once. The cached tokens are a prefix that all of them share. */
int pt_serving_room(const pt_deployment *deployment, const pt_workload *workload);

/* With no room at all, the times are as if one request fitted. */
pt_serving pt_serve(const pt_deployment *deployment, const pt_workload *workload, int room);

/* Of output tokens, with the devices always this busy. */
double pt_price_per_million(const pt_serving *serving, double price_per_hour);
