/* Turns on the machine, among all who share a data folder. A benchmark takes one alone for each thing that it
 * times; errands (errand.h) take theirs together, between those. So no errand runs during a timing, and none
 * waits for more of a benchmark than its present step. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

typedef enum { PT_TURN_ALONE, PT_TURN_SHARED } pt_turn_kind;

/* Returns a file to close when the turn is over, or -1. Past the deadline, on pt_clock_seconds, the error is
 * PT_BUSY. */
int pt_turn_take(const char *folder, pt_turn_kind kind, double deadline_seconds, const atomic_bool *stop,
                 pt_error *error);

/* Sleeps for a moment. Fails if the wait should end instead. */
bool pt_turn_pause(double deadline_seconds, const atomic_bool *stop, pt_error *error);
