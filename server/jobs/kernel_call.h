/* A kernel call that a request waits for: one order, to a worker of its own. It passes the benchmark queue,
 * and runs between two timings (machine_lock.h). Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "jobs/protocol.h"

enum {
    PT_MAX_KERNEL_CALLS = 16, /* those that wait included; each holds one of the server's threads */
    PT_MAX_RUNNING_KERNEL_CALLS = 4,
    PT_KERNEL_CALL_WAIT_SECONDS = 30,
    PT_KERNEL_CALL_RUN_SECONDS = 60,
};

typedef struct {
    const char *folder; /* NULL: there is none that could hold a lock, so none is taken */
    atomic_int admitted, running;
    atomic_bool stop;
} pt_kernel_calls;

/* Replaces the order with its answer. The order's payload stays the caller's, and so is the answer's. */
bool pt_kernel_call_run(pt_kernel_calls *calls, pt_message *message, pt_error *error);
