#include "jobs/job.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/marks.h"
#include "formats/bench_report.h"
#include "formats/profile.h"
#include "jobs/device.h"
#include "measure/cpu_bench.h"
#include "measure/gpu_bench.h"

typedef struct {
    pt_job *job;
    pt_store *store;
    pt_timer timer;
    pt_device device;
    pt_bench_report report;
    pt_bench_result *results;
    pt_token_result *steps;
} job_run;

bool pt_job_admit(const pt_bench_request *request, const pt_stepped_model *stepped, pt_error *error) {
    if (stepped) return pt_stepped_model_room(stepped, request, NULL, &(pt_token_room){0}, error);
    for (int i = 0; i < pt_bench_case_count(request); i++) {
        pt_bench_case bench = pt_bench_case_at(request, i);
        bool ok = request->target.backend == PT_BACKEND_CPU
                      ? pt_cpu_bench_admit(&bench, pt_bench_cpu_options(&request->target), error)
                      : pt_gpu_bench_admit(&bench, error);
        if (!ok) return false;
    }
    return true;
}

pt_job *pt_job_new(pt_store *store, const pt_bench_request *request, pt_stepped_model *stepped,
                   pt_error *error) {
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
    job->stepped = stepped;
    pt_browser_mailbox_init(&job->mailbox);
    return job;
}

void pt_job_free(pt_job *job) {
    pt_browser_mailbox_release(&job->mailbox);
    pt_stepped_model_free(job->stepped);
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

static bool forecast_steps(job_run *run, pt_error *error) {
    pt_findings recorded;
    pt_findings_read(run->report.profile, &recorded);
    run->report.limits = recorded.limits;
    run->report.forecast = &run->job->stepped->forecast;
    return pt_stepped_model_deploy(run->job->stepped, &run->report.hardware, error);
}

/* Any timing may have revised the device's limits, and all results are then set against the new ones. */
static bool save_findings(job_run *run, pt_error *error) {
    pt_bench_report *report = &run->report;
    if (!pt_device_publish(&run->device, error)) return false;
    report->profile = run->device.profile;
    report->curves = run->device.found.curves;
    report->is_device_disturbed = pt_device_is_disturbed(&run->device);
    return pt_profile_read(report->profile, &report->hardware, error) &&
           (!run->job->stepped || forecast_steps(run, error)) && save_progress(run, error);
}

static bool time_next_case(job_run *run, pt_error *error) {
    int next = run->report.result_count;
    pt_bench_case bench = pt_bench_case_at(&run->job->request, next);
    if (!pt_device_time(&run->device, &bench, &run->results[next], error)) return false;
    run->report.result_count++;
    return true;
}

static bool time_cases(job_run *run, pt_error *error) {
    while (run->report.result_count < pt_bench_case_count(&run->job->request))
        if (!time_next_case(run, error) || !save_findings(run, error)) return false;
    return true;
}

static bool time_next_step(job_run *run, pt_token_room room, pt_error *error) {
    int next = run->report.result_count;
    pt_token_case token = pt_bench_step_at(&run->job->request, next);
    pt_graph *graph = pt_token_graph(run->job->stepped->model, &token, room, error);
    bool ok = graph && pt_device_time_step(&run->device, graph, room.cold_bytes, &run->steps[next], error);
    free(graph);
    run->report.result_count += ok;
    return ok;
}

static bool time_steps(job_run *run, pt_error *error) {
    const pt_job *job = run->job;
    pt_token_room room;
    pt_device_limits limits = run->device.found.limits;
    limits.memory_bytes =
        run->report.hardware.memory_bytes; /* a GPU's is known only if the user has set it */
    if (!pt_stepped_model_room(job->stepped, &job->request, &limits, &room, error)) return false;
    while (run->report.result_count < pt_bench_step_count(&job->request))
        if (!time_next_step(run, room, error) || !save_findings(run, error)) return false;
    return true;
}

static bool measure(job_run *run, pt_error *error) {
    run->timer = (pt_timer){.job = run->job, .folder = pt_store_folder(run->store)};
    run->device = (pt_device){.timer = &run->timer, .store = run->store};
    bool ok = pt_timer_open(&run->timer, error) && save_progress(run, error) &&
              pt_device_open(&run->device, error) && save_findings(run, error) &&
              (run->job->stepped ? time_steps : time_cases)(run, error);
    pt_device_close(&run->device);
    pt_timer_close(&run->timer);
    return ok;
}

void pt_job_run(pt_job *job, pt_store *store) {
    pt_bench_result *results = calloc(pt_bench_case_count(&job->request) + 1, sizeof *results);
    pt_token_result *steps = calloc(pt_bench_step_count(&job->request) + 1, sizeof *steps);
    job_run run = {.job = job,
                   .store = store,
                   .results = results,
                   .steps = steps,
                   .report = {.request = &job->request, .results = results, .steps = steps}};
    pt_error error = {0};
    bool done =
        !atomic_load(&job->stop) && ((results && steps) || pt_fail_memory(&error)) && measure(&run, &error);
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
    free(results);
    free(steps);
}
