#include "jobs/browser_mailbox.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "formats/plan.h"

enum { POLL_MILLISECONDS = 10, MAX_PLAN_SECONDS = 300 };

static const pt_message nothing = {.kind = PT_MESSAGE_ANSWER};

void pt_browser_mailbox_init(pt_browser_mailbox *mailbox) {
    *mailbox = (pt_browser_mailbox){.message = nothing, .heard_seconds = pt_clock_seconds()};
    pthread_mutex_init(&mailbox->mutex, NULL);
}

void pt_browser_mailbox_release(pt_browser_mailbox *mailbox) {
    pthread_mutex_destroy(&mailbox->mutex);
}

bool pt_browser_mailbox_exchange(pt_browser_mailbox *mailbox, pt_message *message, double patience_seconds,
                                 const atomic_bool *stop, pt_error *error) {
    double deadline = pt_clock_seconds() + MAX_PLAN_SECONDS;
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->message = *message;
    mailbox->step++;
    while (mailbox->message.kind == PT_MESSAGE_PLAN && !atomic_load(stop) &&
           pt_clock_seconds() < mailbox->heard_seconds + patience_seconds && pt_clock_seconds() < deadline) {
        pthread_mutex_unlock(&mailbox->mutex);
        poll(NULL, 0, POLL_MILLISECONDS);
        pthread_mutex_lock(&mailbox->mutex);
    }
    *message = mailbox->message;
    mailbox->message = nothing;
    pthread_mutex_unlock(&mailbox->mutex);

    if (message->kind != PT_MESSAGE_PLAN) return true;
    free(message->payload);
    if (pt_clock_seconds() >= deadline)
        return pt_fail(error, PT_INTERNAL, "the browser took over the limit of %d s on one case",
                       MAX_PLAN_SECONDS);
    return pt_fail(error, PT_BUSY, "the page that ran it was closed, or silent for %g s", patience_seconds);
}

void pt_browser_mailbox_poll(pt_browser_mailbox *mailbox, int after, pt_out *out) {
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->heard_seconds = pt_clock_seconds();
    if (mailbox->message.kind == PT_MESSAGE_PLAN && mailbox->step > after) {
        pt_out_number(out, "step", mailbox->step);
        pt_out_json(out, "plan", mailbox->message.payload);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

static bool take_answer(pt_browser_mailbox *mailbox, int step, const cJSON *outcome, const char *failure,
                        pt_error *error) {
    if (mailbox->message.kind != PT_MESSAGE_PLAN || step != mailbox->step)
        return pt_fail(error, PT_CONFLICT, "step is %d, and no plan with that number is waiting", step);
    pt_message answer = {.kind = failure ? PT_MESSAGE_FAILURE : PT_MESSAGE_OUTCOME};
    if (failure) {
        pt_error_set(&answer.error, PT_INTERNAL, "the browser reported: %s", failure);
    } else {
        answer.payload_bytes = mailbox->message.output_bytes;
        answer.payload = answer.outcome.output = malloc(answer.payload_bytes);
        if (!answer.payload) return pt_fail_memory(error);
        if (!pt_outcome_read(outcome, answer.payload_bytes, &answer.outcome, error)) {
            free(answer.payload);
            return false;
        }
    }
    free(mailbox->message.payload);
    mailbox->message = answer;
    return true;
}

bool pt_browser_mailbox_answer(pt_browser_mailbox *mailbox, int step, const cJSON *outcome,
                               const char *failure, pt_error *error) {
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->heard_seconds = pt_clock_seconds();
    bool ok = take_answer(mailbox, step, outcome, failure, error);
    pthread_mutex_unlock(&mailbox->mutex);
    return ok;
}
