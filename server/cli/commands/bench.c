/* A benchmark goes through the same queue and store as the server's, so each sees the other's runs. */
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "cli/ask.h"
#include "cli/commands/run_view.h"
#include "cli/progress.h"

enum { POLL_MILLISECONDS = 100 };

static volatile sig_atomic_t caught;

static void catch_signal(int number) {
    caught = number;
}

/* The worker is in a process group of its own, so it would outlive us if these ended us at once. */
static void catch_stop_signals(void) {
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

/* Leaves the run's state in `reply`, and returns it parsed. NULL on failure. */
static cJSON *call_run(pt_app *app, unsigned method, double id, const char *action, pt_reply *reply,
                       pt_error *error) {
    char path[PT_MAX_ID_BYTES];
    snprintf(path, sizeof path, "/benchmarks/%.0f%s", id, action);
    pt_out_release(&reply->out);
    return pt_call_route(app, path, (pt_request){method}, reply, error)
               ? pt_json_parse(reply->out.text, reply->out.length, "the run", error)
               : NULL;
}

static bool has_status(const cJSON *run, const char *status) {
    return strcmp(pt_json_text(run, "status", ""), status) == 0;
}

static const char *stage_of(const cJSON *run) {
    if (has_status(run, "queued")) return "waiting for its turn";
    return cJSON_IsObject(pt_json_get(run, "hardware")) ? "timing" : "probing the device";
}

static bool follow(pt_app *app, double id, pt_reply *reply, pt_error *error) {
    double start = pt_clock_seconds();
    cJSON *run;
    while ((run = call_run(app, PT_GET, id, "", reply, error)) &&
           (has_status(run, "queued") || has_status(run, "running"))) {
        pt_progress_show(cJSON_GetNumberValue(pt_json_get(run, "progress")), stage_of(run),
                         pt_clock_seconds() - start);
        cJSON_Delete(run);
        /* Cancelling fails only if the run has ended, which the next look shows. */
        if (caught)
            cJSON_Delete(call_run(app, PT_POST, id, "/cancel", reply, error));
        else
            poll(NULL, 0, POLL_MILLISECONDS);
    }
    pt_progress_end();
    bool ok = run;
    cJSON_Delete(run);
    return ok;
}

static bool check_done(const cJSON *run, pt_error *error) {
    const char *reason = pt_json_text(run, "error", NULL);
    return has_status(run, "done") ||
           pt_fail(error, PT_UNAVAILABLE, "the benchmark %s%s%s%s", has_status(run, "failed") ? "" : "was ",
                   pt_json_text(run, "status", ""), reason ? ": " : "", reason ? reason : "");
}

static bool bench(pt_call *call, pt_error *error) {
    const pt_command *command = call->command;
    pt_app app;
    pt_reply reply = {0};
    catch_stop_signals();
    bool ok = pt_call_open(call, PT_APP_WRITES, &app, error) &&
              pt_call_route(&app, command->path, (pt_request){command->method, .fields = call->fields},
                            &reply, error);
    cJSON *queued = ok ? pt_json_parse(reply.out.text, reply.out.length, "the run", error) : NULL;
    ok = queued && follow(&app, cJSON_GetNumberValue(pt_json_get(queued, "id")), &reply, error) &&
         pt_call_show(call, &command->display, &reply, error) && check_done(call->reply, error);
    cJSON_Delete(queued);
    pt_app_close(&app);
    pt_out_release(&reply.out);
    call->signal = caught;
    return ok;
}

static bool show_runs(pt_call *call, pt_error *error) {
    return pt_ask_list_or_item(call, &pt_bench_command.display, error);
}

/* clang-format off */
const pt_command pt_bench_command = {
    "bench", "time attention or whole tokens here, beside the prediction",
    .about = "Times one layer's attention at each length, checks its output, and says how near the device's limit it "
             "runs. With --scope token it times the model's whole decode step instead, with pertoken's own kernels on "
             "made-up weights, beside the forecast for llama.cpp. The first run also probes the device. Runs are "
             "stored, and the dashboard shows them too. Ctrl-C cancels a run and keeps what it has measured.",
    .usage = "[MODEL] --kv-len N,... [FLAG]...",
    .operands = {"model"},
    .examples = {"bench llama-3.2-1b --kv-len 1k,4k",
                 "bench gpt2 --scope token --weights q8_0 --kv-len 1k",
                 "bench --q-heads 8 --kv-heads 2 --head-dim 64 --kv-len 2k --kernel unfused --csv"},
    .method = PT_POST, .path = "/benchmarks",
    .display = {.csv_rows = "results", .choose_view = pt_run_view},
    .run = bench,
};

static const pt_field runs_options[] = {{"id", .type = PT_FIELD_TEXT, .doc = "show this run's results"}, {0}};

static const pt_section runs_view[] = {
    {.rows = "benchmarks", .none = "No run is stored. `pertoken bench` makes one.", .cells = PT_CELLS(
        {"Id",      "{id}"},
        {"Started", "{created}"},
        {"Status",  "{status}[{disturbed?, disturbed}]"},
        {"Scope",   "{request.scope}[ in {request.weights}]"},
        {"Kernel",  "{request.kernel} {request.phase}"},
        {"Shape",   "[{request.model}][{request.q_heads} × {request.head_dim}]"},
        {"Lengths", "{request.kv_len:length}"},
        {"Device",  "{hardware.name}"})},
    {0},
};

const pt_command pt_runs_command = {
    "runs", "list the stored benchmarks, or show one",
    .about = "Lists the benchmarks in the data folder, newest first, whether the dashboard or `pertoken bench` ran them.",
    .usage = "[ID] [FLAG]...",
    .operands = {"id"},
    .examples = {"runs --limit 5"},
    .options = runs_options,
    .method = PT_GET, .path = "/benchmarks",
    .display = {runs_view, "benchmarks"},
    .run = show_runs,
};
/* clang-format on */
