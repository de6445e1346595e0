/* The progress of long simulations, which a client can follow and cancel under a name of its own choice. Any
 * thread may call. */
#pragma once

#include <stdatomic.h>

#include "api/api.h"

typedef struct pt_watch {
    const char *id; /* borrowed; NULL if it is not listed */
    pt_client client;
    _Atomic double progress;
    atomic_bool is_cancelled;
    struct pt_watch *next;
} pt_watch;

/* `id` may be NULL. End it even on failure. */
bool pt_watch_begin(pt_watch *watch, const char *id, pt_client client, pt_error *error);
void pt_watch_end(pt_watch *watch);

/* From 0 to 1. Fails once it is cancelled, or nobody waits for the answer. */
bool pt_watch_report(pt_watch *watch, double progress, pt_error *error);
