#include "jobs/timer.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "jobs/machine_lock.h"
#include "measure/gpu_bench.h"

enum {
    MAX_STEP_SECONDS = 600, /* past this a driver has hung */
    MAX_ATTEMPTS = 6,
    MAX_REPEATING_SECONDS = 60, /* in a run */
};

/* The wait for the lock has no limit: another process's run may be long. */
bool pt_timer_open(pt_timer *timer, pt_error *error) {
    char lock[PATH_MAX + 16];
    pt_message message = {.kind = PT_MESSAGE_OPEN, .target = timer->job->request.target, .payload = lock};
    message.payload_bytes = (size_t)snprintf(lock, sizeof lock, "%s/timing.lock", timer->folder);
    if (!pt_child_start(&timer->worker, &timer->job->stop, error) ||
        !pt_child_ask(&timer->worker, &message, INFINITY, error))
        return false;
    memcpy(timer->device_name, message.device_name, sizeof timer->device_name);
    return true;
}

void pt_timer_close(pt_timer *timer) {
    pt_child_end(&timer->worker);
}

/* Gives an order, and passes on any plans for the browser until the answer comes. */
static bool converse(pt_timer *timer, pt_message *message, pt_error *error) {
    pt_job *job = timer->job;
    bool ok = pt_child_ask(&timer->worker, message, MAX_STEP_SECONDS, error);
    while (ok && message->kind == PT_MESSAGE_PLAN) {
        if (!pt_browser_mailbox_exchange(&job->mailbox, message, job->request.patience_seconds, &job->stop,
                                         error))
            return false;
        void *output = message->payload;
        ok = pt_child_ask(&timer->worker, message, MAX_STEP_SECONDS, error);
        free(output);
    }
    return ok;
}

/* An order that is timed, so nothing else may run meanwhile. */
static bool ask(pt_timer *timer, pt_message *message, pt_error *error) {
    int held = pt_machine_lock_take(timer->folder, PT_LOCK_EXCLUSIVE, INFINITY, &timer->job->stop, error);
    if (held < 0) return false;
    double start = pt_clock_seconds();
    bool ok = converse(timer, message, error);
    timer->last_seconds = pt_clock_seconds() - start;
    close(held);
    return ok;
}

static double disturbance_of(const pt_message *order, const pt_message *answer) {
    if (order->kind == PT_MESSAGE_PROBE) return answer->limits.disturbance;
    return pt_bench_disturbance(order->kind == PT_MESSAGE_STEP ? &answer->step.step : &answer->result);
}

static bool is_steady(const pt_timer *timer, const pt_message *order, const pt_message *answer) {
    return !pt_is_disturbed(&timer->job->request, disturbance_of(order, answer));
}

static bool ask_until_steady(pt_timer *timer, const pt_message *order, pt_message *best, pt_error *error) {
    *best = *order;
    if (!ask(timer, best, error)) return false;
    for (int attempts = 1; !timer->has_given_up && !is_steady(timer, order, best); attempts++) {
        timer->has_given_up = attempts == MAX_ATTEMPTS ||
                              timer->repeating_seconds + timer->last_seconds > MAX_REPEATING_SECONDS;
        if (timer->has_given_up) break;
        pt_message again = *order;
        if (!ask(timer, &again, error)) return false;
        if (disturbance_of(order, &again) < disturbance_of(order, best)) *best = again;
        timer->repeating_seconds += timer->last_seconds;
    }
    return true;
}

bool pt_timer_probe(pt_timer *timer, pt_device_limits *limits, pt_error *error) {
    pt_message answer;
    if (!ask_until_steady(timer, &(pt_message){.kind = PT_MESSAGE_PROBE}, &answer, error)) return false;
    *limits = answer.limits;
    return true;
}

bool pt_timer_time(pt_timer *timer, const pt_device_limits *limits, const pt_bench_case *bench,
                   pt_bench_result *result, pt_error *error) {
    pt_device_limits known = *limits;
    pt_message order = {
        .kind = PT_MESSAGE_TIME, .payload = &known, .payload_bytes = sizeof known, .bench = *bench};
    pt_message answer;
    bool is_cpu = timer->job->request.target.backend == PT_BACKEND_CPU;
    if ((!is_cpu && !pt_gpu_bench_in_time(bench, limits, error)) ||
        !ask_until_steady(timer, &order, &answer, error))
        return false;
    *result = answer.result;
    return true;
}

bool pt_timer_time_step(pt_timer *timer, const pt_device_limits *limits, pt_graph *graph,
                        pt_token_result *step, pt_error *error) {
    pt_message order = {
        .kind = PT_MESSAGE_STEP, .payload = graph, .payload_bytes = pt_graph_bytes(graph), .limits = *limits};
    pt_message answer;
    if (!ask_until_steady(timer, &order, &answer, error)) return false;
    *step = answer.step;
    return true;
}
