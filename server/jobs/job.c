#include "jobs/job.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/marks.h"
#include "formats/bench_report.h"
#include "formats/curves.h"
#include "formats/profile.h"
#include "jobs/child.h"
#include "jobs/machine_lock.h"
#include "measure/cpu_bench.h"
#include "measure/gpu_bench.h"

enum { MAX_STEP_SECONDS = 600 }; /* past this a driver has hung */

typedef struct {
    pt_job *job;
    pt_store *store;
    pt_child worker;
    pt_out profile;
    pt_bench_report report;
    pt_bench_result *results;
} job_run;

bool pt_job_admit(const pt_bench_request *request, pt_error *error) {
    for (int i = 0; i < pt_bench_case_count(request); i++) {
        pt_bench_case bench = pt_bench_case_at(request, i);
        bool ok = request->target.backend == PT_BACKEND_CPU
                      ? pt_cpu_bench_admit(&bench, pt_bench_cpu_options(&request->target), error)
                      : pt_gpu_bench_admit(&bench, error);
        if (!ok) return false;
    }
    return true;
}

pt_job *pt_job_new(pt_store *store, const pt_bench_request *request, pt_error *error) {
    pt_job *job = calloc(1, sizeof *job);
    pt_out report = {0};
    pt_bench_report_write(&report, &(pt_bench_report){.request = request});
    bool ok = ((job && !report.failed) || pt_fail_memory(error)) &&
              pt_store_add_run(store, report.text, &job->id, error);
    pt_out_release(&report);
    if (!ok) {
        free(job);
        return NULL;
    }
    job->request = *request;
    pt_browser_mailbox_init(&job->mailbox);
    return job;
}

void pt_job_free(pt_job *job) {
    pt_browser_mailbox_release(&job->mailbox);
    free(job);
}

static bool save_progress(job_run *run, pt_error *error) {
    pt_out report = {0};
    pt_bench_report_write(&report, &run->report);
    bool ok = (!report.failed || pt_fail_memory(error)) &&
              pt_store_update_run(run->store, run->job->id, PT_RUN_RUNNING, "", report.text, error);
    pt_out_release(&report);
    return ok;
}

/* Gives an order, and passes on any plans for the browser until the answer comes. */
static bool converse(job_run *run, pt_message *message, pt_error *error) {
    pt_job *job = run->job;
    bool ok = pt_child_ask(&run->worker, message, MAX_STEP_SECONDS, error);
    while (ok && message->kind == PT_MESSAGE_PLAN) {
        if (!pt_browser_mailbox_exchange(&job->mailbox, message, job->request.patience_seconds, &job->stop,
                                         error))
            return false;
        void *output = message->payload;
        ok = pt_child_ask(&run->worker, message, MAX_STEP_SECONDS, error);
        free(output);
    }
    return ok;
}

/* An order that is timed, so nothing else may run meanwhile. */
static bool ask(job_run *run, pt_message *message, pt_error *error) {
    int held = pt_machine_lock_take(pt_store_folder(run->store), PT_LOCK_EXCLUSIVE, INFINITY, &run->job->stop,
                                    error);
    if (held < 0) return false;
    bool ok = converse(run, message, error);
    close(held);
    return ok;
}

/* The wait for the lock has no limit: another process's run may be long. */
static bool open_device(job_run *run, char id[PT_PROFILE_ID_BYTES], pt_error *error) {
    char lock[PATH_MAX + 16];
    pt_message message = {.kind = PT_MESSAGE_OPEN, .target = run->job->request.target, .payload = lock};
    message.payload_bytes =
        (size_t)snprintf(lock, sizeof lock, "%s/timing.lock", pt_store_folder(run->store));
    if (!pt_child_ask(&run->worker, &message, INFINITY, error)) return false;
    pt_measured_profile_id(run->job->request.target.backend, message.device_name, id);
    return true;
}

static void keep_profile(void *out, const char *id, const char *profile) {
    (void)id;
    pt_out_text(out, profile);
}

static bool time_case(job_run *run, pt_bench_case bench, pt_bench_result *result, pt_error *error) {
    const pt_hardware *hardware = &run->report.hardware;
    pt_message message = {.kind = PT_MESSAGE_TIME, .bench = bench};
    pt_device_limits limits = {.bytes_per_s = hardware->bytes_per_s,
                               .flops_per_s = hardware->flops_per_s[PT_MATH_F32]};
    memcpy(limits.name, hardware->name, sizeof limits.name);
    if (run->job->request.target.backend != PT_BACKEND_CPU && !pt_gpu_bench_in_time(&bench, &limits, error))
        return false;
    if (!ask(run, &message, error)) return false;
    *result = message.result;
    return true;
}

/* Times the yardsticks that this run's predictions need and the profile lacks. */
static bool complete_curves(job_run *run, cJSON *profile, bool *changed, pt_error *error) {
    const pt_hardware *hardware = &run->report.hardware;
    pt_curves_read(profile, run->report.curves);
    for (int i = 0; i < pt_bench_case_count(&run->job->request); i++) {
        pt_bench_case bench = pt_bench_case_at(&run->job->request, i);
        int kind = pt_curve_kind(&bench);
        for (pt_curve *curve = &run->report.curves[kind];
             pt_curve_wants(curve, kind, hardware->flops_per_s[PT_MATH_F32], &bench);) {
            pt_bench_result result;
            if (!time_case(run, bench, &result, error)) return false;
            pt_curve_add(curve, &bench,
                         fmax(result.median_seconds - hardware->call_seconds, result.median_seconds / 10));
            if (!pt_curve_put(profile, kind, curve, error)) return false;
            *changed = true;
        }
    }
    return true;
}

static bool find_profile(job_run *run, const char *id, pt_error *error) {
    const pt_bench_request *request = &run->job->request;
    if (!request->probe &&
        !pt_store_read_document(run->store, PT_PROFILE, id, keep_profile, &run->profile, error))
        return false;
    bool changed = !run->profile.length;
    if (changed) {
        pt_message message = {.kind = PT_MESSAGE_PROBE};
        if (!ask(run, &message, error)) return false;
        pt_measured_profile_write(&run->profile, id, request->target.backend, &message.limits);
    }
    if (run->profile.failed) return pt_fail_memory(error);
    cJSON *json = pt_json_parse(run->profile.text, run->profile.length, "the measured profile", error);
    bool ok = json && pt_profile_read(json, &run->report.hardware, error) &&
              complete_curves(run, json, &changed, error);
    pt_out_release(&run->profile);
    pt_out_tree(&run->profile, NULL, json);
    cJSON_Delete(json);
    run->report.profile = run->profile.text;
    return ok && (!run->profile.failed || pt_fail_memory(error)) &&
           (!changed || pt_store_save_document(run->store, PT_PROFILE, id, run->profile.text, error));
}

static bool time_next_case(job_run *run, pt_error *error) {
    int next = run->report.result_count;
    if (!time_case(run, pt_bench_case_at(&run->job->request, next), &run->results[next], error)) return false;
    run->report.result_count++;
    return true;
}

static bool measure(job_run *run, pt_error *error) {
    char id[PT_PROFILE_ID_BYTES];
    bool ok = pt_child_start(&run->worker, &run->job->stop, error) && open_device(run, id, error) &&
              save_progress(run, error) && find_profile(run, id, error) && save_progress(run, error);
    while (ok && run->report.result_count < pt_bench_case_count(&run->job->request))
        ok = time_next_case(run, error) && save_progress(run, error);
    pt_child_end(&run->worker);
    return ok;
}

void pt_job_run(pt_job *job, pt_store *store) {
    pt_bench_result *results = calloc(pt_bench_case_count(&job->request) + 1, sizeof *results);
    job_run run = {.job = job,
                   .store = store,
                   .results = results,
                   .report = {.request = &job->request, .results = results}};
    pt_error error = {0};
    bool done = !atomic_load(&job->stop) && (results || pt_fail_memory(&error)) && measure(&run, &error);
    pt_run_status status = done ? PT_RUN_DONE : error.kind == PT_BUSY ? PT_RUN_INTERRUPTED : PT_RUN_FAILED;
    pt_unmark(error.text);
    const char *reason = done ? "" : error.text;
    if (!done && atomic_load(&job->stop)) {
        status = job->stop_status;
        reason = status == PT_RUN_INTERRUPTED ? PT_STOPPED_REASON : "";
    }
    if (!pt_store_update_run(store, job->id, status, reason, NULL, &error))
        fprintf(stderr, "pertoken: the end of benchmark %lld was not recorded: %s\n", (long long)job->id,
                error.text);
    pt_out_release(&run.profile);
    free(results);
}
