/* An errand is work that a request waits for: one order, to a worker of its own. It passes the benchmark
 * queue, and runs between two timings (turn.h). Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "jobs/protocol.h"

enum {
    PT_MAX_ERRANDS = 16, /* those that wait included; each holds one of the server's threads */
    PT_MAX_RUNNING_ERRANDS = 4,
    PT_ERRAND_WAIT_SECONDS = 30,
    PT_ERRAND_RUN_SECONDS = 60,
};

typedef struct {
    const char *folder; /* NULL: there is none that could hold a lock, so no turns are taken */
    atomic_int admitted, running;
    atomic_bool stop;
} pt_errands;

/* Replaces the order with its answer. The order's payload stays the caller's, and so is the answer's. */
bool pt_errand_run(pt_errands *errands, pt_message *message, pt_error *error);
