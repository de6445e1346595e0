#include "formats/bench_report.h"

enum { DIGITS = 6 }; /* more than any timing holds */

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

static double roofline_share(const pt_bench_report *report, int index) {
    pt_bench_case bench = pt_bench_case_at(report->request, index);
    return (roofline_seconds(report, &bench) - (bench.hidden ? 2 : 1) * report->hardware.call_seconds) /
           report->results[index].median_seconds;
}

static void write_steadiness(pt_out *out, const pt_bench_report *report) {
    pt_warnings warnings = report->request->model.warnings;
    int disturbed = 0;
    for (int i = 0; i < report->result_count; i++)
        disturbed += pt_is_disturbed(report->request, pt_bench_disturbance(&report->results[i]));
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
    const pt_bench_result *result = &report->results[index];
    pt_bench_case bench = pt_bench_case_at(report->request, index);
    double flops = pt_bench_flops(&bench), bytes = pt_bench_bytes(&bench), seconds = result->median_seconds;
    pt_out_number(out, "median_seconds", seconds);
    pt_out_number(out, "min_seconds", result->min_seconds);
    pt_out_rounded(out, "spread", result->spread, 3);
    pt_out_rounded(out, "disturbance", pt_bench_disturbance(result), 3);
    pt_out_bool(out, "disturbed", pt_is_disturbed(report->request, pt_bench_disturbance(result)));
    pt_out_number(out, "predicted_seconds", predicted_seconds(report, &bench));
    pt_out_number(out, "roofline_seconds", roofline_seconds(report, &bench));
    if (bench.hidden) pt_out_number(out, "predicted_projection_seconds", projection_seconds(report, &bench));
    pt_out_rounded(out, "max_abs_error", result->max_abs_error, 3);
    pt_out_number(out, "flops", flops);
    pt_out_number(out, "bytes", bytes);
    pt_out_rounded(out, "gb_s", bytes / seconds / 1e9, DIGITS);
    pt_out_rounded(out, "gflop_s", flops / seconds / 1e9, DIGITS);
    pt_out_rounded(out, "roofline_share", roofline_share(report, index), DIGITS);
    pt_out_string(out, "method", result->method);
    pt_out_array(out, "sample_seconds");
    for (int i = 0; i < result->sample_count; i++)
        pt_out_rounded(out, NULL, result->sample_seconds[i], DIGITS);
    pt_out_end(out);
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

void pt_bench_report_write(pt_out *out, const pt_bench_report *report) {
    const pt_bench_request *request = report->request;
    int kinds = request->model.layer_count;
    double steps_done = (report->profile != NULL) + report->result_count;
    pt_out_object(out, NULL);
    pt_out_rounded(out, "progress", steps_done / (1 + pt_bench_case_count(request)), 3);
    pt_out_string(out, "version", PT_VERSION);
    pt_out_object(out, "request");
    pt_bench_request_write(out, request);
    pt_out_end(out);
    pt_out_tree(out, "hardware", report->profile);
    pt_out_array(out, "results");
    for (int i = 0; i < request->length_count && (i + 1) * kinds <= report->result_count; i++) {
        pt_out_object(out, NULL);
        pt_out_number(out, "kv_len", request->lengths[i]);
        write_case(out, report, i * kinds);
        if (request->has_model) write_model_sums(out, report, i * kinds);
        pt_out_end(out);
    }
    pt_out_end(out);
    write_steadiness(out, report);
    pt_out_end(out);
}
