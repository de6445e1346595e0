/* Where a browser's run waits for its page. The runner leaves a plan here; the page's requests, on other
 * threads, fetch it and bring the outcome. Each plan has a step number, so that no outcome meets the wrong
 * one. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "jobs/protocol.h"

typedef struct {
    pthread_mutex_t mutex;
    int step;
    pt_message message; /* a plan; once the page has answered, an outcome or a failure */
    double heard_seconds;
} pt_browser_mailbox;

void pt_browser_mailbox_init(pt_browser_mailbox *mailbox);
void pt_browser_mailbox_release(pt_browser_mailbox *mailbox);

/* Replaces the plan in `message` with the page's outcome. Fails with PT_BUSY when the page has been silent
 * for `patience_seconds`. */
bool pt_browser_mailbox_exchange(pt_browser_mailbox *mailbox, pt_message *message, double patience_seconds,
                                 const atomic_bool *stop, pt_error *error);

/* Writes the members `step` and `plan`, if a plan later than `after` is waiting. Shows that the page is
 * there. */
void pt_browser_mailbox_poll(pt_browser_mailbox *mailbox, int after, pt_out *out);

/* Takes the page's outcome of a step, or else its `failure`. */
bool pt_browser_mailbox_answer(pt_browser_mailbox *mailbox, int step, const cJSON *outcome,
                               const char *failure, pt_error *error);
