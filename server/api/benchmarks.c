/* Queueing, following, cancelling and deleting benchmarks, and a browser's part in running its own. */
#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/benchmarks_model.h"
#include "api/handlers.h"
#include "jobs/queue.h"

typedef struct {
    int limit, before, after, step;
    const cJSON *outcome;
    const char *error;
} options;

const pt_field pt_history_fields[] = {
    {PT_FIELD(options, limit, INT), 50, 1, 200, .doc = "how many runs, newest first"},
    {PT_FIELD(options, before, INT), INT32_MAX, 1, INT32_MAX, .doc = "only runs with a lower id"},
    {0},
};

const pt_field pt_poll_fields[] = {
    {PT_FIELD(options, after, INT), 0, 0, INT32_MAX, .doc = "the last step that the page has seen"},
    {0},
};

const pt_field pt_outcome_fields[] = {
    {PT_FIELD(options, step, INT), 0, 1, INT32_MAX, .required = true, .doc = "that of the plan"},
    {PT_FIELD(options, outcome, JSON), .shape = PT_SHAPE_OBJECT, .doc = "the plan's samples and output"},
    {PT_FIELD(options, error, TEXT), .max = 4000, .doc = "why there are none"},
    {0},
};

static bool read_id(const pt_request *request, int64_t *id, pt_error *error) {
    size_t digits = strspn(request->id, "0123456789");
    if (request->id[digits] || digits > 15)
        return pt_fail(error, PT_NOT_FOUND, "there is no benchmark with id \"%s\"; an id is a whole number",
                       request->id);
    *id = strtoll(request->id, NULL, 10);
    return true;
}

static bool read_plain_id(const pt_request *request, int64_t *id, pt_error *error) {
    return pt_request_is_plain(request, error) && read_id(request, id, error);
}

static void write_run(void *out, const pt_stored_run *run) {
    static const char no_report[] = "{\"progress\":0,\"version\":\"\",\"request\":{},\"hardware\":null,"
                                    "\"results\":[],\"warnings\":[]}";
    pt_out_object(out, NULL);
    pt_out_number(out, "id", (double)run->id);
    pt_out_string(out, "status", pt_run_status_names[run->status]);
    pt_out_string(out, "created", run->created);
    if (*run->reason) pt_out_string(out, "error", run->reason);
    if (run->is_unsaved) pt_out_bool(out, "unsaved", true);
    const char *report = run->report ? run->report : no_report;
    pt_out_text(out, ",");
    pt_out_bytes(out, report + 1, strlen(report) - 2); /* its members, without its braces */
    pt_out_end(out);
}

static void take_status(void *status, const pt_stored_run *run) {
    *(pt_run_status *)status = run->status;
}

bool pt_api_benchmark_start(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_bench_request wanted;
    int64_t id;
    if (!pt_bench_request_read(request->fields, &wanted, error)) return false;
    pt_stepped_model *stepped = NULL;
    if ((wanted.has_model && !pt_bench_model_read(app, request->fields, &wanted, &stepped, error)) ||
        !pt_queue_submit(app->queue, &wanted, stepped, &id, error)) {
        pt_stepped_model_free(stepped);
        return false;
    }
    reply->status = 202;
    pt_out_object(&reply->out, NULL);
    pt_out_number(&reply->out, "id", (double)id);
    pt_out_warnings(&reply->out, &wanted.model.warnings);
    pt_out_end(&reply->out);
    return true;
}

bool pt_api_benchmarks(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    options given;
    if (!pt_fields_read(request->fields, "", pt_history_fields, &given, error)) return false;
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "benchmarks");
    bool ok = pt_store_list_runs(app->store, given.before, given.limit, write_run, &reply->out, error);
    pt_out_end(&reply->out);
    pt_out_end(&reply->out);
    return ok;
}

bool pt_api_benchmark(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    int64_t id;
    return read_plain_id(request, &id, error) &&
           pt_store_find_run(app->store, id, write_run, &reply->out, error);
}

bool pt_api_benchmark_cancel(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    int64_t id;
    pt_run_status status;
    if (!read_plain_id(request, &id, error)) return false;
    if (pt_queue_cancel(app->queue, id))
        return pt_store_find_run(app->store, id, write_run, &reply->out, error);
    if (!pt_store_find_run(app->store, id, take_status, &status, error)) return false;
    return pt_fail(error, PT_CONFLICT, "benchmark %s is %s%s, so it cannot be cancelled", request->id,
                   pt_run_status_names[status],
                   status <= PT_RUN_RUNNING ? " in another pertoken process" : "");
}

bool pt_api_benchmark_delete(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    int64_t id;
    if (!read_plain_id(request, &id, error)) return false;
    pt_queue_cancel(app->queue, id);
    reply->status = 204;
    return pt_store_delete_run(app->store, id, error);
}

bool pt_api_benchmark_plan(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    int64_t id;
    options given;
    if (!read_id(request, &id, error) || !pt_fields_read(request->fields, "", pt_poll_fields, &given, error))
        return false;
    pt_out_object(&reply->out, NULL);
    pt_browser_mailbox *mailbox = pt_queue_borrow_mailbox(app->queue, id);
    pt_out_bool(&reply->out, "over", !mailbox);
    if (mailbox) pt_browser_mailbox_poll(mailbox, given.after, &reply->out);
    pt_queue_return_mailbox(app->queue);
    pt_out_end(&reply->out);
    return mailbox || pt_store_find_run(app->store, id, take_status, &(pt_run_status){0}, error);
}

bool pt_api_benchmark_outcome(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    int64_t id;
    options given;
    if (!read_id(request, &id, error) ||
        !pt_fields_read(request->fields, "", pt_outcome_fields, &given, error))
        return false;
    if (!given.outcome == !given.error)
        return pt_fail_in(error, "outcome", PT_INVALID, "exactly one of `outcome` and `error` is required");
    pt_browser_mailbox *mailbox = pt_queue_borrow_mailbox(app->queue, id);
    bool ok = mailbox ? pt_browser_mailbox_answer(mailbox, given.step, given.outcome, given.error, error)
                      : pt_fail(error, PT_CONFLICT, "benchmark %s is not waiting for a browser", request->id);
    pt_queue_return_mailbox(app->queue);
    reply->status = 204;
    return ok;
}
