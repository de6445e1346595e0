/* One worker's scheduler. It goes from one stretch to the next. */
#pragma once

#include "serve/traffic/heap.h"
#include "serve/traffic/jobs.h"
#include "serve/traffic/station.h"
#include "serve/traffic/stretch.h"

typedef struct pt_scheduler {
    pt_station *station;
    pt_jobs *jobs;
    int most_sequences;

    pt_job_line waiting, reading, decoding;
    pt_job_line done; /* with this worker, for the caller to take */
    pt_heap endings;  /* of those that decode, by their last step; a preempted one's stays behind */
    pt_prefix_cache prefixes;

    double steps;       /* so far */
    double contexts;    /* the sum, over those that decode */
    double taken, rise; /* the share of the cache, and what each step adds */
    double intact;      /* the share that preempted requests gave up, and that nobody has written over */
    double held_until;  /* the step up to which prompts may wait for company */
    pt_stretch stretch;
} pt_scheduler;

pt_scheduler pt_idle_scheduler(pt_station *station, pt_jobs *jobs, int users);
void pt_scheduler_release(pt_scheduler *worker);

static inline int pt_scheduler_running(const pt_scheduler *worker) {
    return worker->reading.count + worker->decoding.count;
}

/* Queues a job that must fit an empty cache. The stretch may then end sooner. */
void pt_scheduler_offer(pt_scheduler *worker, int job_id, double now);

/* These return false if memory runs out. */

/* Before the first stretch, lets a job start with a share of its output made, as if it had come earlier. */
bool pt_scheduler_seat(pt_scheduler *worker, int job_id, double age, bool *is_seated);

/* Once the stretch has ended: counts its tokens, and then plans the next. Jobs may be offered in between. */
bool pt_scheduler_finish(pt_scheduler *worker);
bool pt_scheduler_plan(pt_scheduler *worker, double now);
