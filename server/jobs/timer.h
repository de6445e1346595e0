/* A job's worker, and the timings that it takes. One that was disturbed is taken again. */
#pragma once

#include "jobs/child.h"
#include "jobs/job.h"

typedef struct {
    pt_job *job;
    const char *folder; /* of the data, where the locks are */
    pt_child worker;
    char device_name[128];
    double last_seconds;      /* that the last attempt took, and so the next one will */
    double repeating_seconds; /* spent on disturbed timings so far */
    bool has_given_up;        /* on one, after which no repeat can make the run a steady one */
} pt_timer;

/* Set `job` and `folder` first. Close the timer even after a failure. */
bool pt_timer_open(pt_timer *timer, pt_error *error);
void pt_timer_close(pt_timer *timer);

/* Each gives the least disturbed of its attempts, which may still be too much so. */
bool pt_timer_probe(pt_timer *timer, pt_device_limits *limits, pt_error *error);
bool pt_timer_time(pt_timer *timer, const pt_device_limits *limits, const pt_bench_case *bench,
                   pt_bench_result *result, pt_error *error);
bool pt_timer_time_step(pt_timer *timer, const pt_device_limits *limits, pt_graph *graph,
                        pt_token_result *step, pt_error *error);
