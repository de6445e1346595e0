/* The requests that are in flight. They are known by number, since their array moves as it grows. */
#pragma once

#include "serve/traffic/prefix_cache.h"

typedef struct {
    int before, after; /* in whichever line it is in; 0 is none */

    int input_tokens, output_tokens;
    int cached_tokens; /* of the input, that it need not read */
    int shared_tokens; /* of those, that take no room of its own */
    pt_prefix prefix;
    double luck; /* from 0 to 1: rounds its steps, where each yields a fraction of tokens */
    bool is_measured;
    bool is_handed_over; /* its cache comes with it */
    bool leaves_early;   /* after its prefill, for a decode worker that is not simulated */

    double arrived, ready, first_token; /* times; the last is NAN until then */
    double waiting_seconds;
    int found_tokens, preemptions; /* the first is what the cache had when it first started */

    int made;                     /* tokens of output, when it last began to decode or was stopped */
    int unread, piece;            /* tokens that it must still read, and those of them in the running step */
    int read;                     /* since it was admitted */
    double share, rise;           /* of the cache when it began to decode, and what each step adds */
    double first_step, last_step; /* of its worker; the last is 0 unless it is decoding */
    const struct pt_scheduler *worker;
} pt_serving_job;

typedef struct {
    int first, last, count;
} pt_job_line;

/* Zeroed, there are none. */
typedef struct {
    pt_serving_job *at; /* to be freed */
    int made, room;
    pt_job_line spare;
} pt_jobs;

/* 0 if memory runs out. */
int pt_add_job(pt_jobs *jobs, const pt_serving_job *job);

/* After job `before`, or at the front if that is 0. */
static inline void pt_join_line(pt_jobs *jobs, pt_job_line *line, int before, int id) {
    pt_serving_job *job = &jobs->at[id];
    int *link = before ? &jobs->at[before].after : &line->first;
    job->before = before;
    job->after = *link;
    *link = id;
    *(job->after ? &jobs->at[job->after].before : &line->last) = id;
    line->count++;
}

static inline void pt_append_job(pt_jobs *jobs, pt_job_line *line, int id) {
    pt_join_line(jobs, line, line->last, id);
}

static inline int pt_leave_line(pt_jobs *jobs, pt_job_line *line, int id) {
    const pt_serving_job *job = &jobs->at[id];
    *(job->before ? &jobs->at[job->before].after : &line->first) = job->after;
    *(job->after ? &jobs->at[job->after].before : &line->last) = job->before;
    line->count--;
    return id;
}

static inline void pt_forget_job(pt_jobs *jobs, int id) {
    pt_append_job(jobs, &jobs->spare, id);
}
