#include "jobs/machine_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"

enum { PAUSE_MILLISECONDS = 10 };

bool pt_machine_lock_pause(double deadline_seconds, const atomic_bool *stop, pt_error *error) {
    if (atomic_load(stop)) return pt_fail(error, PT_CONFLICT, "the work was stopped");
    if (pt_clock_seconds() > deadline_seconds)
        return pt_fail(error, PT_BUSY,
                       "the machine is taken by a long step of a benchmark, or by other calls; try again");
    poll(NULL, 0, PAUSE_MILLISECONDS);
    return true;
}

/* Polls, because a thread that is blocked in flock cannot be stopped. */
static int lock(const char *folder, const char *name, int mode, double deadline_seconds,
                const atomic_bool *stop, pt_error *error) {
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    while (file < 0 || flock(file, mode | LOCK_NB) != 0) {
        bool waits = (file >= 0 && errno == EWOULDBLOCK) ||
                     pt_fail(error, PT_UNAVAILABLE, "%s cannot be locked: %s", path, strerror(errno));
        if (waits && pt_machine_lock_pause(deadline_seconds, stop, error)) continue;
        if (file >= 0) close(file);
        return -1;
    }
    return file;
}

/* Whoever waits holds the gate, so that neither side can shut the other out by coming straight back. */
int pt_machine_lock_take(const char *folder, pt_lock_kind kind, double deadline_seconds,
                         const atomic_bool *stop, pt_error *error) {
    int gate = lock(folder, "gate.lock", LOCK_EX, deadline_seconds, stop, error);
    if (gate < 0) return -1;
    int held = lock(folder, "turn.lock", kind == PT_LOCK_EXCLUSIVE ? LOCK_EX : LOCK_SH, deadline_seconds,
                    stop, error);
    close(gate);
    return held;
}
