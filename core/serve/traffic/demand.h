/* What a fleet is asked to serve: requests that are drawn from a few figures, or ones that were recorded. */
#pragma once

#include <stdint.h>

#include "base/util.h"
#include "place/workload.h"

typedef enum { PT_PACE_POISSON, PT_PACE_EVEN, PT_PACE_BURSTY } pt_pace;
extern const char *const pt_pace_names[];

typedef struct pt_recording pt_recording;

enum { PT_MAX_DRAWN_REQUESTS = 1000000, PT_USUAL_BURSTINESS = 4 };

/* But for `workload`, each member may be left zeroed. */
typedef struct {
    pt_workload workload; /* the mean lengths; its `context` plays no part */
    pt_pace pace;
    double burstiness;       /* of a bursty pace: the variance of the gaps over their mean squared */
    double length_spread;    /* prompts and outputs lie evenly within this share of their means; below 1 */
    double prefix_miss_rate; /* the share of requests that must read their `cached_tokens` too */
    int requests;            /* to measure; 0: as many as make the figures steady */
    int most_requests;       /* a cap on that default, to save work; 0: none */
    uint64_t seed;

    const pt_recording *recording; /* borrowed; if there is one, it stands for all of the above */
} pt_demand;

/* How far a drawn length may lie from its mean. */
static inline int pt_length_reach(const pt_demand *demand, int mean) {
    return (int)pt_min(pt_min((int)(mean * demand->length_spread), mean - 1), PT_MAX_LENGTH - mean);
}
