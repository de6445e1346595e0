#include "jobs/relay.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "formats/plan.h"

enum { POLL_MILLISECONDS = 10, MAX_PLAN_SECONDS = 300 };

static const pt_message nothing = {.kind = PT_MESSAGE_ANSWER};

void pt_relay_init(pt_relay *relay) {
    *relay = (pt_relay){.message = nothing, .heard_seconds = pt_clock_seconds()};
    pthread_mutex_init(&relay->mutex, NULL);
}

void pt_relay_release(pt_relay *relay) {
    pthread_mutex_destroy(&relay->mutex);
}

bool pt_relay_exchange(pt_relay *relay, pt_message *message, double patience_seconds, const atomic_bool *stop,
                       pt_error *error) {
    double deadline = pt_clock_seconds() + MAX_PLAN_SECONDS;
    pthread_mutex_lock(&relay->mutex);
    relay->message = *message;
    relay->step++;
    while (relay->message.kind == PT_MESSAGE_PLAN && !atomic_load(stop) &&
           pt_clock_seconds() < relay->heard_seconds + patience_seconds && pt_clock_seconds() < deadline) {
        pthread_mutex_unlock(&relay->mutex);
        poll(NULL, 0, POLL_MILLISECONDS);
        pthread_mutex_lock(&relay->mutex);
    }
    *message = relay->message;
    relay->message = nothing;
    pthread_mutex_unlock(&relay->mutex);

    if (message->kind != PT_MESSAGE_PLAN) return true;
    free(message->payload);
    if (pt_clock_seconds() >= deadline)
        return pt_fail(error, PT_INTERNAL, "the browser took over the limit of %d s on one case",
                       MAX_PLAN_SECONDS);
    return pt_fail(error, PT_BUSY, "the page that ran it was closed, or silent for %g s", patience_seconds);
}

void pt_relay_poll(pt_relay *relay, int after, pt_out *out) {
    pthread_mutex_lock(&relay->mutex);
    relay->heard_seconds = pt_clock_seconds();
    if (relay->message.kind == PT_MESSAGE_PLAN && relay->step > after) {
        pt_out_number(out, "step", relay->step);
        pt_out_json(out, "plan", relay->message.payload);
    }
    pthread_mutex_unlock(&relay->mutex);
}

static bool take_answer(pt_relay *relay, int step, const cJSON *outcome, const char *failure,
                        pt_error *error) {
    if (relay->message.kind != PT_MESSAGE_PLAN || step != relay->step)
        return pt_fail(error, PT_CONFLICT, "step is %d, and no plan with that number is waiting", step);
    pt_message answer = {.kind = failure ? PT_MESSAGE_FAILURE : PT_MESSAGE_OUTCOME};
    if (failure) {
        pt_error_set(&answer.error, PT_INTERNAL, "the browser reported: %s", failure);
    } else {
        answer.payload_bytes = relay->message.output_bytes;
        answer.payload = answer.outcome.output = malloc(answer.payload_bytes);
        if (!answer.payload) return pt_fail_memory(error);
        if (!pt_outcome_read(outcome, answer.payload_bytes, &answer.outcome, error)) {
            free(answer.payload);
            return false;
        }
    }
    free(relay->message.payload);
    relay->message = answer;
    return true;
}

bool pt_relay_answer(pt_relay *relay, int step, const cJSON *outcome, const char *failure, pt_error *error) {
    pthread_mutex_lock(&relay->mutex);
    relay->heard_seconds = pt_clock_seconds();
    bool ok = take_answer(relay, step, outcome, failure, error);
    pthread_mutex_unlock(&relay->mutex);
    return ok;
}
