/* One benchmark from start to end: a worker, the device's profile, then each case or whole step. Its report
 * goes to the store after each of those, and that is where everyone reads it. */
#pragma once

#include "jobs/browser_mailbox.h"
#include "jobs/stepped_model.h"
#include "store/store.h"

typedef struct {
    int64_t id;
    pt_bench_request request;
    pt_stepped_model *stepped; /* with scope token; else NULL, here and below */
    pt_browser_mailbox mailbox;
    /* Another thread ends the job by setting `stop_status`, then `stop`. */
    pt_run_status stop_status;
    atomic_bool stop;
} pt_job;

/* Refuses a request with a case that its back end cannot run, or that is too large. */
bool pt_job_admit(const pt_bench_request *request, const pt_stepped_model *stepped, pt_error *error);

/* Stores the job as queued. It owns `stepped`, unless this fails and gives NULL. */
pt_job *pt_job_new(pt_store *store, const pt_bench_request *request, pt_stepped_model *stepped,
                   pt_error *error);
void pt_job_free(pt_job *job);

/* Returns once the store has the job's last status. A job that is already stopped only has that recorded. */
void pt_job_run(pt_job *job, pt_store *store);
