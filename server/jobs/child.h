/* A worker process, as the server sees it. Every kernel runs in one, so that a driver's abort, an
 * out-of-memory kill or a cancel ends that process and nothing else. One thread uses a child. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>
#include <sys/types.h>

#include "jobs/protocol.h"

typedef struct {
    pid_t pid; /* 0 once it has ended */
    int socket;
    FILE *log;               /* its output, whose end explains a crash */
    const atomic_bool *stop; /* ends any wait for it */
} pt_child;

/* End the child even if this fails. */
bool pt_child_start(pt_child *child, const atomic_bool *stop, pt_error *error);
void pt_child_end(pt_child *child);

/* Sends `message`, and replaces it with the worker's next. Fails if the worker reports a failure, dies, or
 * takes over `patience_seconds`. */
bool pt_child_ask(pt_child *child, pt_message *message, double patience_seconds, pt_error *error);
