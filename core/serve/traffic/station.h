/* What the workers of one kind have in common: their limits, their cache's room and their steps' times. */
#pragma once

#include "serve/fleet.h"
#include "serve/traffic/cache_room.h"
#include "serve/traffic/step_table.h"

/* On one worker, whatever its engine and its memory would allow. */
enum { PT_MAX_SIMULATED_SEQUENCES = 1 << 16 };

typedef enum { PT_DOES_BOTH, PT_ONLY_PREFILLS, PT_TAKES_OVER } pt_duty;

typedef struct {
    const pt_deployment *deployment; /* borrowed */
    pt_duty duty;
    pt_step_table steps;
    pt_cache_room room;
    int crowd;          /* about how many requests run at once when some always wait */
    double yield;       /* tokens of a decode step */
    double usual_steps; /* that a request decodes for */
    double step_tokens; /* the budget of one step, over all ranks and micro-batches */
} pt_station;

/* Release it even on failure. */
bool pt_station_init(pt_station *station, const pt_deployment *deployment, pt_duty duty, pt_lengths lengths,
                     bool is_varied, pt_error *error);
void pt_station_release(pt_station *station);

/* The most that a worker runs at once, if it was started for so many users; or for 0, as the engine starts.
 */
int pt_most_sequences(const pt_deployment *deployment, int users);

/* A station's `crowd`. */
int pt_crowd_of(const pt_deployment *deployment, const pt_workload *usual);
