#include "measure/contention.h"

#include "attention/cpu/cpu.h"
#include "base/clock.h"

/* Longer than a scheduler's slice, so that a rival gets its turn. */
static const double WORK_SECONDS = 5e-3;

/* A thread that does nothing but read the clock has been off its core if two readings lie this far apart.
 * Unlike the system's count of CPU time, this also sees a hypervisor. */
static const double GAP_SECONDS = 1e-4;

static void work(void) {
    double worked = 0;
    for (double last = pt_clock_seconds(); worked < WORK_SECONDS;) {
        double now = pt_clock_seconds();
        if (now - last < GAP_SECONDS) worked += now - last;
        last = now;
    }
}

double pt_cpu_contention(int threads) {
    if (threads > pt_cpu_default_threads()) return 0;
    double start = pt_clock_seconds();
#pragma omp parallel num_threads(threads)
    work();
    return (pt_clock_seconds() - start) / WORK_SECONDS - 1;
}
