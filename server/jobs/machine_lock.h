/* A lock on the machine, among all who share a data folder. A benchmark holds it alone for each thing that it
 * times; kernel calls (kernel_call.h) share it, between those. So no call runs during a timing, and none
 * waits for more of a benchmark than its present step. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

typedef enum { PT_LOCK_EXCLUSIVE, PT_LOCK_SHARED } pt_lock_kind;

/* Returns a file whose closing lifts the lock, or -1. Past the deadline, on pt_clock_seconds, the error is
 * PT_BUSY. */
int pt_machine_lock_take(const char *folder, pt_lock_kind kind, double deadline_seconds,
                         const atomic_bool *stop, pt_error *error);

/* Sleeps for a moment. Fails if the wait should end instead. */
bool pt_machine_lock_pause(double deadline_seconds, const atomic_bool *stop, pt_error *error);
