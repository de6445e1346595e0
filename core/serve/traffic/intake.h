/* The requests that a fleet accepts. One that is too long for a worker's empty cache is rejected at the door.
 */
#pragma once

#include "serve/fleet.h"
#include "serve/traffic/recording.h"

typedef struct {
    pt_recording served; /* borrowed from what was offered, unless `copy` has its requests */
    pt_recorded *copy;   /* to be freed */
    int offered, first_rejected;

    pt_lengths lengths;              /* the longest is as long as any, and has the longest prompt */
    double mean_prompt, mean_output; /* unrounded; the first without the tokens that all share */
} pt_intake;

/* `usual` has the tokens that all share, and gives the lengths if none is served. */
bool pt_take_in(pt_intake *intake, const pt_fleet *fleet, const pt_recording *offered, pt_workload usual,
                pt_error *error);

static inline double pt_served_share(const pt_intake *intake) {
    return (double)intake->served.count / intake->offered;
}
