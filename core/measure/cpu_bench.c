#include "measure/cpu_bench.h"

#include <math.h>
#include <stdio.h>

#include "attention/cpu/isa.h"
#include "attention/cpu/machine.h"
#include "base/clock.h"
#include "base/statistics.h"
#include "measure/contention.h"
#include "measure/cpu_workload.h"
#include "measure/operator_cpu.h"

enum { MIN_SAMPLES = 3, CONTENTION_CHECKS = 7 };
static const double WARM_UP_SECONDS = 0.05, SAMPLE_SECONDS = 2e-4, SAMPLING_SECONDS = 0.5;

/* Admission must be quick and always give the same answer, so it assumes a modest machine. */
static const double MODEST_FLOPS_PER_LANE_S = 4e9, MODEST_BYTES_PER_S = 5e9;
enum { SOFTMAX_COLUMNS = 32 }; /* a score's softmax costs about what this many more columns would */

static double expected_seconds(const pt_bench_case *bench, pt_cpu_options options) {
    pt_bench_case with_softmax = *bench;
    with_softmax.shape.head_dim += SOFTMAX_COLUMNS;
    double lanes =
        (double)pt_min(options.threads, pt_cpu_default_threads()) * pt_isa_find(options.isa)->lanes;
    return (1 + MIN_SAMPLES) * (pt_bench_flops(&with_softmax) / (lanes * MODEST_FLOPS_PER_LANE_S) +
                                pt_bench_bytes(bench) / MODEST_BYTES_PER_S);
}

bool pt_cpu_bench_admit(const pt_bench_case *bench, pt_cpu_options options, pt_error *error) {
    if (!pt_bench_check(bench, error) || !pt_cpu_options_resolve(&options, error)) return false;
    pt_bench_case kept = pt_bench_kept(bench);
    double needed_bytes = pt_cpu_plan_bytes(&kept.shape, bench->kernel, options) +
                          (kept.hidden ? pt_cpu_operator_bytes(&kept) : pt_cpu_workload_bytes(&kept.shape));
    double allowed_bytes = 0.9 * fmax(pt_machine_read("").available_bytes, 0);
    if (needed_bytes > allowed_bytes)
        return pt_refuse(
            error, "kv_len",
            "%d needs %.3g GiB of memory, and %.3g GiB is free for it; lower `kv_len`, `q_len` or `batch`%s",
            bench->shape.kv_len, needed_bytes / PT_GIB, allowed_bytes / PT_GIB,
            bench->kernel == PT_KERNEL_UNFUSED ? ", or use the flash kernel" : "");
    double seconds = expected_seconds(bench, options);
    if (seconds > PT_CPU_CASE_CAP_SECONDS)
        return pt_refuse(
            error, "kv_len",
            "%d could take %.0f s to time, and the cap is %d s; lower `kv_len`, `q_len` or `batch`",
            bench->shape.kv_len, ceil(seconds), PT_CPU_CASE_CAP_SECONDS);
    return true;
}

/* One of the two workloads is NULL. */
typedef struct {
    pt_cpu_plan *plan;
    pt_cpu_options options;
    pt_cpu_workload *core;
    pt_cpu_operator *whole;
} subject;

static double time_calls(const subject *timed, int calls) {
    double start = pt_clock_seconds();
    for (int call = 0; call < calls; call++) {
        if (timed->whole) {
            pt_cpu_operator_call(timed->whole, timed->plan, timed->options);
        } else {
            pt_cpu_workload_rotate(timed->core);
            pt_cpu_attend(timed->plan, &timed->core->problem);
        }
    }
    return (pt_clock_seconds() - start) / calls;
}

static void take_samples(const subject *timed, pt_bench_result *result) {
    double start = pt_clock_seconds();
    int warm_calls = 0;
    for (; pt_clock_seconds() - start < WARM_UP_SECONDS || !warm_calls; warm_calls++) time_calls(timed, 1);
    int calls = (int)ceil(warm_calls * SAMPLE_SECONDS / (pt_clock_seconds() - start));

    /* Samples are short, so that few contain an interruption, and spread out, so that one cannot spoil
     * them all. The calls between them keep the threads awake. */
    double contention[CONTENTION_CHECKS];
    int checks = 0;
    start = pt_clock_seconds();
    for (double elapsed = 0; result->sample_count < MIN_SAMPLES || elapsed < SAMPLING_SECONDS;
         elapsed = pt_clock_seconds() - start) {
        double seconds = time_calls(timed, calls);
        if (elapsed >= SAMPLING_SECONDS * result->sample_count / PT_MAX_SAMPLES)
            result->sample_seconds[result->sample_count++] = seconds;
        if (checks < CONTENTION_CHECKS && elapsed >= SAMPLING_SECONDS * checks / CONTENTION_CHECKS)
            contention[checks++] = pt_cpu_contention(timed->options.threads);
    }
    result->contention = pt_quantile(contention, checks, 0.5);
    pt_bench_summarise(result);
}

static bool time_core(subject timed, const pt_bench_case *bench, pt_bench_result *result, pt_error *error) {
    pt_cpu_workload workload;
    if (!pt_cpu_workload_create(&bench->shape, timed.core = &workload, error)) return false;
    take_samples(&timed, result);
    result->max_abs_error = pt_cpu_workload_error(&workload);
    pt_cpu_workload_free(&workload);
    return true;
}

static bool time_whole(subject timed, const pt_bench_case *bench, pt_bench_result *result, pt_error *error) {
    pt_cpu_operator workload;
    if (!pt_cpu_operator_create(bench, timed.whole = &workload, error)) return false;
    take_samples(&timed, result);
    bool ok = pt_cpu_operator_error(&workload, &result->max_abs_error, error);
    pt_cpu_operator_free(&workload);
    return ok;
}

bool pt_cpu_bench_run(const pt_bench_case *bench, pt_cpu_options options, pt_bench_result *result,
                      pt_error *error) {
    if (!pt_cpu_options_resolve(&options, error) || !pt_cpu_bench_admit(bench, options, error)) return false;
    pt_bench_case kept = pt_bench_kept(bench);
    subject timed = {pt_cpu_plan_create(&kept.shape, bench->kernel, options, error), .options = options};
    *result = (pt_bench_result){0};
    snprintf(result->method, sizeof result->method, "%s", options.isa);
    bool ok = timed.plan && (kept.hidden ? time_whole : time_core)(timed, &kept, result, error);
    pt_cpu_plan_free(timed.plan);
    if (!ok) return false;

    double tolerance = pt_bench_tolerance(kept.shape.storage);
    if (result->max_abs_error <= tolerance) return true;
    return pt_fail(error, PT_INTERNAL,
                   "the %s kernel (%s) is %.2g from the reference, past the limit of %.0e",
                   pt_kernel_names[bench->kernel], options.isa, result->max_abs_error, tolerance);
}
