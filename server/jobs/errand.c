#include "jobs/errand.h"

#include <unistd.h>

#include "base/clock.h"
#include "jobs/child.h"
#include "jobs/turn.h"

static bool count_in(atomic_int *count, int limit) {
    int seen = atomic_load(count);
    while (seen < limit && !atomic_compare_exchange_weak(count, &seen, seen + 1)) continue;
    return seen < limit;
}

static bool ask_worker(pt_errands *errands, pt_message *message, pt_error *error) {
    pt_child worker;
    bool ok = pt_child_start(&worker, &errands->stop, error) &&
              pt_child_ask(&worker, message, PT_ERRAND_RUN_SECONDS, error);
    pt_child_end(&worker);
    return ok;
}

static bool run_in_turn(pt_errands *errands, pt_message *message, pt_error *error) {
    double deadline = pt_clock_seconds() + PT_ERRAND_WAIT_SECONDS;
    while (!count_in(&errands->running, PT_MAX_RUNNING_ERRANDS))
        if (!pt_turn_pause(deadline, &errands->stop, error)) return false;
    int turn =
        errands->folder ? pt_turn_take(errands->folder, PT_TURN_SHARED, deadline, &errands->stop, error) : -1;
    bool ok = (turn >= 0 || !errands->folder) && ask_worker(errands, message, error);
    if (turn >= 0) close(turn);
    atomic_fetch_sub(&errands->running, 1);
    return ok;
}

bool pt_errand_run(pt_errands *errands, pt_message *message, pt_error *error) {
    if (!count_in(&errands->admitted, PT_MAX_ERRANDS))
        return pt_fail(error, PT_BUSY, "the limit of %d attention calls at once is reached; try again",
                       PT_MAX_ERRANDS);
    bool ok = run_in_turn(errands, message, error);
    atomic_fetch_sub(&errands->admitted, 1);
    return ok;
}
