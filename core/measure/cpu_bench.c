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
static const double TRIAL_SECONDS = 0.05;

enum { MAX_DECODE_QUERIES = 16 }; /* speculation's most */

/* Decode waits for memory, and a whole operator's Q comes from its projection in f32. */
static bool may_multiply_in_bf16(const pt_bench_case *bench) {
    return bench->shape.storage == PT_STORAGE_BF16 && bench->shape.q_len > MAX_DECODE_QUERIES &&
           bench->kernel == PT_KERNEL_FLASH && !bench->hidden;
}

static pt_bf16_units units_for(const pt_bench_case *bench, pt_cpu_options options) {
    return may_multiply_in_bf16(bench) ? pt_bf16_units_of(options.isa) : (pt_bf16_units){0};
}

/* Admission must be quick and always give the same answer, so it assumes a modest machine. */
static const double MODEST_FLOPS_PER_LANE_S = 4e9, MODEST_BYTES_PER_S = 5e9;
enum { SOFTMAX_COLUMNS = 32 }; /* a score's softmax costs about what this many more columns would */

static double expected_seconds(const pt_bench_case *bench, pt_cpu_options options) {
    pt_bench_case with_softmax = *bench;
    with_softmax.shape.head_dim += SOFTMAX_COLUMNS;
    double lanes =
        (double)pt_min(options.threads, pt_cpu_default_threads()) * pt_isa_find(options.isa)->lanes;
    int units = units_for(bench, options).count, calls = 1 + MIN_SAMPLES + (units ? 1 + units : 0);
    return calls * (pt_bench_flops(&with_softmax) / (lanes * MODEST_FLOPS_PER_LANE_S) +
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
    const pt_bf16_unit *unit; /* that the plan uses, or NULL */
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

static double tolerance_of(const subject *timed, const pt_bench_case *bench) {
    return pt_bench_tolerance(bench->shape.storage) +
           (timed->unit ? pt_bf16_error_bound(PT_WORKLOAD_LARGEST_VALUE) : 0);
}

static double trial_seconds(const subject *tried) {
    double start = pt_clock_seconds(), least = time_calls(tried, 1);
    while (pt_clock_seconds() - start < TRIAL_SECONDS) least = fmin(least, time_calls(tried, 1));
    return least;
}

/* Having an instruction does not make it fast: Intel's vdpbf16ps is slower than its f32 multiply-add. */
static bool choose_unit(subject *best, const pt_bench_case *bench, pt_bf16_units units, pt_error *error) {
    if (!units.count || !may_multiply_in_bf16(bench)) return true;
    double best_seconds = trial_seconds(best);
    for (int i = 0; i < units.count; i++) {
        subject tried = *best;
        tried.unit = units.at[i];
        tried.plan = pt_cpu_plan_create_bf16(&bench->shape, tried.unit, tried.options, error);
        if (!tried.plan) return false;
        pt_cpu_workload_clear(tried.core);
        double seconds = trial_seconds(&tried);
        bool wins =
            seconds < best_seconds && pt_cpu_workload_error(tried.core) <= tolerance_of(&tried, bench);
        pt_cpu_plan_free(wins ? best->plan : tried.plan);
        if (!wins) continue;
        *best = tried;
        best_seconds = seconds;
    }
    pt_cpu_workload_clear(best->core);
    return true;
}

static bool time_core(subject *timed, const pt_bench_case *bench, pt_bf16_units units,
                      pt_bench_result *result, pt_error *error) {
    if (!pt_cpu_workload_create(&bench->shape, timed->core, error)) return false;
    bool ok = choose_unit(timed, bench, units, error);
    if (ok) {
        take_samples(timed, result);
        result->max_abs_error = pt_cpu_workload_error(timed->core);
    }
    pt_cpu_workload_free(timed->core);
    return ok;
}

static bool time_whole(const subject *timed, const pt_bench_case *bench, pt_bench_result *result,
                       pt_error *error) {
    if (!pt_cpu_operator_create(bench, timed->whole, error)) return false;
    take_samples(timed, result);
    bool ok = pt_cpu_operator_error(timed->whole, &result->max_abs_error, error);
    pt_cpu_operator_free(timed->whole);
    return ok;
}

bool pt_cpu_bench_run_among(const pt_bench_case *bench, pt_cpu_options options, pt_bf16_units units,
                            pt_bench_result *result, pt_error *error) {
    if (!pt_cpu_options_resolve(&options, error) || !pt_cpu_bench_admit(bench, options, error)) return false;
    pt_bench_case kept = pt_bench_kept(bench);
    pt_cpu_workload core;
    pt_cpu_operator whole;
    subject timed = {.plan = pt_cpu_plan_create(&kept.shape, bench->kernel, options, error),
                     .options = options,
                     .core = kept.hidden ? NULL : &core,
                     .whole = kept.hidden ? &whole : NULL};
    *result = (pt_bench_result){0};
    bool ok = timed.plan && (timed.whole ? time_whole(&timed, &kept, result, error)
                                         : time_core(&timed, &kept, units, result, error));
    pt_cpu_plan_free(timed.plan);
    if (!ok) return false;

    result->bf16_products = timed.unit;
    snprintf(result->method, sizeof result->method, "%s%s%s", options.isa, timed.unit ? "+" : "",
             timed.unit ? timed.unit->name : "");
    double tolerance = tolerance_of(&timed, &kept);
    if (result->max_abs_error <= tolerance) return true;
    return pt_fail(error, PT_INTERNAL,
                   "the %s kernel (%s) is %.2g from the reference, past the limit of %.0e",
                   pt_kernel_names[bench->kernel], result->method, result->max_abs_error, tolerance);
}

bool pt_cpu_bench_run(const pt_bench_case *bench, pt_cpu_options options, pt_bench_result *result,
                      pt_error *error) {
    return pt_cpu_options_resolve(&options, error) &&
           pt_cpu_bench_run_among(bench, options, units_for(bench, options), result, error);
}
