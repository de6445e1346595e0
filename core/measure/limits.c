#include "measure/limits.h"

#include <math.h>

/* A call may have fewer passes than the one whose cost was probed. */
static const double MOST_SHARE = 1.1, LEAST_SHARE_OF_CALL = 0.25;

/* Decode rotates over copies of its cache, but a small one's are too few to leave a GPU's own. */
static double cold_bytes(const pt_bench_case *bench) {
    double bytes = pt_bench_cache_bytes(bench);
    return bench->shape.q_len == 1 && bytes >= PT_MIB ? bytes : 0;
}

double pt_limits_least_seconds(const pt_device_limits *limits, const pt_bench_case *bench) {
    return fmax(cold_bytes(bench) / limits->bytes_per_s, pt_bench_flops(bench) / limits->flops_per_s);
}

bool pt_limits_are_passed(const pt_device_limits *limits, const pt_bench_case *bench, double seconds) {
    return pt_limits_least_seconds(limits, bench) > MOST_SHARE * seconds ||
           seconds < LEAST_SHARE_OF_CALL * limits->call_seconds;
}

void pt_limits_allow_probe(pt_device_limits *limits, const pt_device_limits *other) {
    limits->bytes_per_s = fmax(limits->bytes_per_s, other->bytes_per_s);
    limits->flops_per_s = fmax(limits->flops_per_s, other->flops_per_s);
    limits->int8_per_s = fmax(limits->int8_per_s, other->int8_per_s);
    limits->call_seconds = fmin(limits->call_seconds, other->call_seconds);
}

void pt_limits_allow_case(pt_device_limits *limits, const pt_bench_case *bench, double seconds) {
    pt_limits_allow_probe(limits, &(pt_device_limits){.bytes_per_s = cold_bytes(bench) / seconds,
                                                      .flops_per_s = pt_bench_flops(bench) / seconds,
                                                      .call_seconds = seconds});
}

double pt_limits_least_step_seconds(const pt_device_limits *limits, const pt_token_result *step) {
    double seconds = 0;
    for (const pt_token_op *op = step->ops; op < step->ops + step->op_count; op++) {
        double arithmetic = (op->flops - op->int8_flops) / limits->flops_per_s;
        if (op->int8_flops > 0) arithmetic += op->int8_flops / limits->int8_per_s;
        seconds += fmax(op->bytes / limits->bytes_per_s, arithmetic);
    }
    return seconds;
}

bool pt_limits_are_passed_by_step(const pt_device_limits *limits, const pt_token_result *step,
                                  double least_bytes) {
    return step->timed_bytes >= least_bytes &&
           step->timed_bytes / limits->bytes_per_s > MOST_SHARE * step->timed_seconds;
}

void pt_limits_allow_step(pt_device_limits *limits, const pt_token_result *step) {
    limits->bytes_per_s = fmax(limits->bytes_per_s, step->timed_bytes / step->timed_seconds);
}
