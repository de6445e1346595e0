#include "formats/step_report.h"

#include <stdio.h>
#include <string.h>

#include "cost/estimate.h"
#include "formats/timing_out.h"
#include "measure/limits.h"
#include "place/memory.h"

/* A time that is NAN is written as null. */
typedef struct {
    const pt_ops *ops; /* NULL if there is no forecast */
    double seconds;
    pt_breakdown breakdown;
} forecast;

static pt_workload workload_at(const pt_bench_request *request, int index) {
    return (pt_workload){.batch = request->batch, .context = request->lengths[index]};
}

static void foresee(const pt_bench_report *report, int index, forecast *f) {
    *f = (forecast){.seconds = NAN};
    if (*report->forecast->placement.obstacle) return;
    pt_workload workload = workload_at(report->request, index);
    f->ops = &report->forecast->ops;
    f->seconds =
        pt_decode_step_cost(report->forecast, &workload, report->request->q_len, &f->breakdown).seconds;
}

/* -1 if the forecast has none of that name. */
static int row_named(const forecast *f, const char *name) {
    for (int row = 0; f->ops && row < f->ops->row_count; row++)
        if (strcmp(f->ops->row_names[row], name) == 0) return row;
    return -1;
}

static void write_op(pt_out *out, const char *name, double seconds, double bytes, double flops,
                     double predicted_seconds) {
    pt_out_object(out, NULL);
    pt_out_plain(out, "name", name);
    pt_out_number(out, "seconds", seconds);
    pt_out_number(out, "bytes", bytes);
    pt_out_number(out, "flops", flops);
    pt_out_number(out, "predicted_seconds", predicted_seconds);
    pt_out_end(out);
}

static void write_ops(pt_out *out, const pt_token_result *result, const forecast *f) {
    const pt_cost *rows = f->breakdown.rows;
    bool was_timed[PT_MAX_ROWS] = {0};
    pt_out_array(out, "ops");
    for (const pt_token_op *op = result->ops; op < result->ops + result->op_count; op++) {
        int row = row_named(f, op->name);
        if (row >= 0) was_timed[row] = true;
        write_op(out, op->name, op->seconds, op->bytes, op->flops, row >= 0 ? rows[row].seconds : NAN);
    }
    for (int row = 0; f->ops && row < f->ops->row_count; row++)
        if (!was_timed[row] && rows[row].seconds > 0)
            write_op(out, f->ops->row_names[row], NAN, pt_cost_bytes(&rows[row]), rows[row].flops,
                     rows[row].seconds);
    pt_out_end(out);
}

static void write_step(pt_out *out, const pt_bench_report *report, int index) {
    const pt_bench_request *request = report->request;
    const pt_token_result *result = &report->steps[index];
    double tokens = request->batch * request->q_len;
    forecast f;
    foresee(report, index, &f);
    pt_out_object(out, NULL);
    pt_out_number(out, "kv_len", request->lengths[index]);
    pt_out_number(out, "tokens_per_s", tokens / result->step.median_seconds);
    pt_out_number(out, "predicted_tokens_per_s", tokens / f.seconds);
    pt_timing_write(out, request, &result->step,
                    (pt_timed_work){.flops = result->flops,
                                    .bytes = result->bytes,
                                    .least_seconds = pt_limits_least_step_seconds(&report->limits, result),
                                    .call_seconds = report->limits.call_seconds});
    pt_out_number(out, "predicted_seconds", f.seconds);
    pt_out_bool(out, "scaled", result->is_scaled);
    pt_out_number(out, "timed_layers", result->layers);
    pt_out_number(out, "model_layers", result->model_layers);
    pt_out_number(out, "timed_seconds", result->timed_seconds);
    write_ops(out, result, &f);
    pt_out_end(out);
}

void pt_step_report_write(pt_out *out, const pt_bench_report *report) {
    for (int i = 0; i < report->result_count; i++) write_step(out, report, i);
}

static void warn_of_scaling(const pt_bench_report *report, pt_warnings *warnings) {
    int fewest = PT_MAX_LAYERS, most = 0, asked = report->request->timed_layers;
    bool may_be_cached = false;
    for (const pt_token_result *step = report->steps; step < report->steps + report->result_count; step++) {
        if (!step->is_scaled) continue;
        fewest = (int)pt_min(fewest, step->layers);
        most = (int)pt_max(most, step->layers);
        may_be_cached |= step->may_be_cached;
    }
    if (!most) return;
    char count[32];
    if (fewest == most)
        snprintf(count, sizeof count, "%d", most);
    else
        snprintf(count, sizeof count, "%d to %d", fewest, most);
    pt_warn(warnings, "Times are scaled up from %s of the model's %d layers, %s.", count,
            report->steps->model_layers,
            !asked         ? "since it is too large to time whole on this device"
            : most > asked ? "since each kind of layer must be run"
                           : "as was asked");
    if (may_be_cached)
        pt_warn(warnings, "So few layers may have stayed in a cache, which would make the speed too high. "
                          "Time more of them.");
}

static void warn_of_forecast(const pt_bench_report *report, pt_warnings *warnings) {
    const pt_placement *placement = &report->forecast->placement;
    pt_workload longest = workload_at(report->request, pt_bench_longest(report->request));
    pt_memory memory = pt_memory_of(placement, &longest);
    if (memory.obstacle) {
        pt_warn(warnings, "There is no forecast: %s.", memory.obstacle);
        return;
    }
    pt_deployment_warn(report->forecast, warnings);
    pt_engine_warn_of_few_timings(pt_engine_of(report->forecast), false, warnings);
    if (pt_is_judged(&memory) && !pt_has_room(&memory))
        pt_warn(warnings,
                "At %d tokens %s would need %.4g GiB, and may use %.4g GiB here. Times are as if the model "
                "fitted.",
                longest.context, pt_engine_of(report->forecast)->id, memory.total_bytes / PT_GIB,
                memory.taken.budget_bytes / PT_GIB);
}

void pt_step_report_warn(const pt_bench_report *report, pt_warnings *warnings) {
    warn_of_scaling(report, warnings);
    warn_of_forecast(report, warnings);
}
