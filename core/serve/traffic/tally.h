/* What a run adds up: over the requests that it measures, and over the time in which those arrive. */
#pragma once

#include "serve/traffic/rig.h"
#include "serve/traffic/samples.h"

typedef struct {
    pt_samples samples;
    double waiting_seconds, transfer_seconds, preemptions, input_tokens, found_tokens;

    double opens, closes; /* infinite until they are known */
    double seconds;       /* that the window has been open, which the next three are sums over */
    double in_flight_seconds, running_seconds, reading_seconds;
    int most_in_flight;
    int most_running; /* on one worker */
} pt_tally;

/* From one event to the next. */
void pt_tally_time(pt_tally *tally, double from, double to, int in_flight);

/* A decode worker's, as it ends. */
void pt_tally_stretch(pt_tally *tally, const pt_scheduler *worker);

void pt_tally_job(pt_tally *tally, const pt_serving_job *job, double now);

/* `copies` of what the cell's decode workers did make the whole fleet. `result` has its `requests_per_s`. */
void pt_tally_up(pt_tally *tally, pt_simulator *simulator, pt_fleet_cell cell, double copies,
                 pt_simulated *result);
