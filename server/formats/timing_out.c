#include "formats/timing_out.h"

void pt_timing_write(pt_out *out, const pt_bench_request *request, const pt_bench_result *result,
                     pt_timed_work work) {
    double seconds = result->median_seconds;
    pt_out_number(out, "median_seconds", seconds);
    pt_out_number(out, "min_seconds", result->min_seconds);
    pt_out_rounded(out, "spread", result->spread, 3);
    pt_out_rounded(out, "disturbance", pt_bench_disturbance(result), 3);
    pt_out_bool(out, "disturbed", pt_is_disturbed(request, pt_bench_disturbance(result)));
    pt_out_number(out, "roofline_seconds", work.call_seconds + work.least_seconds);
    pt_out_rounded(out, "max_abs_error", result->max_abs_error, 3);
    pt_out_number(out, "flops", work.flops);
    pt_out_number(out, "bytes", work.bytes);
    pt_out_rounded(out, "gb_s", work.bytes / seconds / 1e9, PT_TIMING_DIGITS);
    pt_out_rounded(out, "gflop_s", work.flops / seconds / 1e9, PT_TIMING_DIGITS);
    pt_out_rounded(out, "roofline_share", work.least_seconds / seconds, PT_TIMING_DIGITS);
    pt_out_string(out, "method", result->method);
    pt_out_array(out, "sample_seconds");
    for (int i = 0; i < result->sample_count; i++)
        pt_out_rounded(out, NULL, result->sample_seconds[i], PT_TIMING_DIGITS);
    pt_out_end(out);
}
