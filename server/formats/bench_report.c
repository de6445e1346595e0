#include "formats/bench_report.h"

#include "formats/model_out.h"
#include "formats/step_report.h"
#include "formats/timing_out.h"

/* Every kernel does its sums in f32, whatever the cache holds. */
static double projection_seconds(const pt_bench_report *report, const pt_bench_case *bench) {
    if (!bench->hidden) return 0;
    return pt_call_seconds(&report->hardware, PT_MATH_F32, pt_bench_projection_flops(bench),
                           pt_bench_projection_bytes(bench));
}

/* The projection ends before attention starts, so each meets its own roof. */
static double roofline_seconds(const pt_bench_report *report, const pt_bench_case *bench) {
    pt_bench_case core = *bench;
    core.hidden = 0;
    return projection_seconds(report, bench) +
           pt_call_seconds(&report->hardware, PT_MATH_F32, pt_bench_flops(&core), pt_bench_bytes(&core));
}

static double predicted_seconds(const pt_bench_report *report, const pt_bench_case *bench) {
    pt_bench_case core = *bench;
    core.hidden = 0;
    return projection_seconds(report, bench) + report->hardware.call_seconds +
           pt_curve_seconds(&report->curves[pt_curve_kind(bench)], &core);
}

static const pt_bench_result *timing_at(const pt_bench_report *report, int index) {
    return report->request->scope == PT_SCOPE_TOKEN ? &report->steps[index].step : &report->results[index];
}

static void write_warnings(pt_out *out, const pt_bench_report *report) {
    pt_warnings warnings = report->request->model.warnings;
    if (report->forecast && report->request->length_count) pt_step_report_warn(report, &warnings);
    int disturbed = 0;
    for (int i = 0; i < report->result_count; i++)
        disturbed += pt_is_disturbed(report->request, pt_bench_disturbance(timing_at(report, i)));
    if (report->is_device_disturbed)
        pt_warn(&warnings,
                "The machine stayed busy while %s was probed, so its roofline and the predictions may be far "
                "too slow. What was disturbed is not stored. Measure again when it is idle.",
                report->hardware.name);
    if (disturbed)
        pt_warn(
            &warnings,
            "%d of the %d timings on %s stayed unsteady, so they do not tell its speed. Measure again when "
            "the machine is idle.",
            disturbed, report->result_count, report->hardware.name);
    pt_out_bool(out, "disturbed", disturbed || report->is_device_disturbed);
    pt_out_warnings(out, &warnings);
}

static void write_case(pt_out *out, const pt_bench_report *report, int index) {
    pt_bench_case bench = pt_bench_case_at(report->request, index);
    pt_timed_work work = {.flops = pt_bench_flops(&bench),
                          .bytes = pt_bench_bytes(&bench),
                          .call_seconds = (bench.hidden ? 2 : 1) * report->hardware.call_seconds};
    work.least_seconds = roofline_seconds(report, &bench) - work.call_seconds;
    pt_timing_write(out, report->request, &report->results[index], work);
    pt_out_number(out, "predicted_seconds", predicted_seconds(report, &bench));
    if (bench.hidden) pt_out_number(out, "predicted_projection_seconds", projection_seconds(report, &bench));
}

static void write_model_sums(pt_out *out, const pt_bench_report *report, int first) {
    const pt_bench_model *model = &report->request->model;
    double measured = 0, predicted = 0;
    pt_out_array(out, "layers");
    for (int i = 0; i < model->layer_count; i++) {
        pt_bench_case bench = pt_bench_case_at(report->request, first + i);
        measured += model->layers[i].count * report->results[first + i].median_seconds;
        predicted += model->layers[i].count * predicted_seconds(report, &bench);
        pt_out_object(out, NULL);
        pt_out_number(out, "count", model->layers[i].count);
        pt_bench_layer_write(out, &model->layers[i]);
        write_case(out, report, first + i);
        pt_out_end(out);
    }
    pt_out_end(out);
    pt_out_number(out, "model_seconds", measured);
    pt_out_number(out, "model_predicted_seconds", predicted);
}

static void write_cases(pt_out *out, const pt_bench_report *report) {
    const pt_bench_request *request = report->request;
    int kinds = request->model.layer_count;
    for (int i = 0; i < request->length_count && (i + 1) * kinds <= report->result_count; i++) {
        pt_out_object(out, NULL);
        pt_out_number(out, "kv_len", request->lengths[i]);
        write_case(out, report, i * kinds);
        if (request->has_model) write_model_sums(out, report, i * kinds);
        pt_out_end(out);
    }
}

void pt_bench_report_write(pt_out *out, const pt_bench_report *report) {
    const pt_bench_request *request = report->request;
    double done = (report->profile != NULL) + report->result_count;
    pt_out_object(out, NULL);
    pt_out_rounded(out, "progress", done / (1 + pt_bench_case_count(request) + pt_bench_step_count(request)),
                   3);
    pt_out_string(out, "version", PT_VERSION);
    pt_out_plain(out, "kernels", "pertoken");
    pt_out_object(out, "request");
    pt_bench_request_write(out, request);
    pt_out_end(out);
    pt_out_tree(out, "hardware", report->profile);
    if (report->forecast) pt_write_model(out, report->forecast->placement.model);
    pt_out_array(out, "results");
    (request->scope == PT_SCOPE_TOKEN ? pt_step_report_write : write_cases)(out, report);
    pt_out_end(out);
    write_warnings(out, report);
    pt_out_end(out);
}
