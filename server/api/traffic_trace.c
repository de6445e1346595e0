/* /serving/trace: a recorded trace of requests, played on a set-up. */
#include "api/handlers.h"
#include "api/traffic.h"

/* Reading takes about this share of the time of one answer. */
static const double READING_SHARE = 0.3;

static const char *const described_by_trace[] = {"batch", "prompt_tokens", "output_tokens", "cached_tokens",
                                                 NULL};

static bool report_reading(void *question, double share, pt_error *error) {
    pt_traffic_question *q = question;
    return pt_watch_report(&q->watch, share * q->progress, error);
}

static bool read_trace(pt_traffic_question *q, const pt_request *request, pt_trace_file *trace,
                       pt_error *error) {
    const pt_file *file = request->files ? request->files->at : NULL;
    pt_trace_source source = {
        request->body, request->body_size, PT_MAX_SENT_TRACE_REQUESTS, {report_reading, q}};
    if (file) source = (pt_trace_source){file->bytes, file->size, PT_MAX_TRACE_REQUESTS, source.onlooker};
    q->most_work = file ? PT_MAX_TRACE_WORK : PT_MAX_SENT_TRACE_WORK;
    q->progress = pt_asks_capacity(&q->options) || q->options.curve ? READING_SHARE / 5 : READING_SHARE;
    return pt_trace_file_read(trace, source, &q->scenario->warnings, error);
}

static bool check_scaling(const pt_traffic_question *q, pt_error *error) {
    const pt_serving_options *o = &q->options;
    if (isfinite(pt_recorded_rate(&q->trace->recording))) return true;
    if (o->requests_per_s > 0 || o->speedup > 0)
        return pt_refuse(error, o->speedup > 0 ? "speedup" : "requests_per_s",
                         "cannot scale a trace whose requests all arrive at once");
    if (pt_asks_capacity(o) || o->curve)
        pt_warn(&q->scenario->warnings,
                "The trace's requests all arrive at once, so there is no rate to vary.");
    return true;
}

static void replace_workload(pt_scenario *s, const cJSON *fields, const pt_trace_file *trace) {
    for (const char *const *name = described_by_trace; *name; name++)
        if (cJSON_IsNumber(pt_json_get(fields, *name)))
            pt_warn(&s->warnings, "`%s` plays no part; the trace has its own requests.", *name);
    s->given.workload = pt_lengths_of(&(pt_demand){.recording = &trace->recording}).mean;
}

bool pt_api_serving_trace(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_trace_file trace = {0};
    pt_traffic_question q = {.trace = &trace};
    pt_scenario *s = q.scenario = pt_serving_read(app, request, PT_FOR_TRACE, &q.options, error);
    bool ok = s && pt_watch_begin(&q.watch, q.options.progress_id, request->client, error) &&
              pt_turn_take_for_trace(&s->turn, error) && read_trace(&q, request, &trace, error) &&
              check_scaling(&q, error);
    if (ok) replace_workload(s, request->fields, &trace);
    ok = ok && pt_answer_traffic(&reply->out, &q, error);
    pt_watch_end(&q.watch);
    pt_recording_release(&trace.recording);
    pt_scenario_free(s);
    return ok;
}
