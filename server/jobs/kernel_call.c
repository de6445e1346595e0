#include "jobs/kernel_call.h"

#include <unistd.h>

#include "base/clock.h"
#include "jobs/child.h"
#include "jobs/machine_lock.h"

static bool count_in(atomic_int *count, int limit) {
    int seen = atomic_load(count);
    while (seen < limit && !atomic_compare_exchange_weak(count, &seen, seen + 1)) continue;
    return seen < limit;
}

static bool ask_worker(pt_kernel_calls *calls, pt_message *message, pt_error *error) {
    pt_child worker;
    bool ok = pt_child_start(&worker, &calls->stop, error) &&
              pt_child_ask(&worker, message, PT_KERNEL_CALL_RUN_SECONDS, error);
    pt_child_end(&worker);
    return ok;
}

static bool run_when_free(pt_kernel_calls *calls, pt_message *message, pt_error *error) {
    double deadline = pt_clock_seconds() + PT_KERNEL_CALL_WAIT_SECONDS;
    while (!count_in(&calls->running, PT_MAX_RUNNING_KERNEL_CALLS))
        if (!pt_machine_lock_pause(deadline, &calls->stop, error)) return false;
    int held = calls->folder
                   ? pt_machine_lock_take(calls->folder, PT_LOCK_SHARED, deadline, &calls->stop, error)
                   : -1;
    bool ok = (held >= 0 || !calls->folder) && ask_worker(calls, message, error);
    if (held >= 0) close(held);
    atomic_fetch_sub(&calls->running, 1);
    return ok;
}

bool pt_kernel_call_run(pt_kernel_calls *calls, pt_message *message, pt_error *error) {
    if (!count_in(&calls->admitted, PT_MAX_KERNEL_CALLS))
        return pt_fail(error, PT_BUSY, "the limit of %d attention calls at once is reached; try again",
                       PT_MAX_KERNEL_CALLS);
    bool ok = run_when_free(calls, message, error);
    atomic_fetch_sub(&calls->admitted, 1);
    return ok;
}
