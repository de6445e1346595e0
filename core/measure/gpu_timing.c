#include "measure/gpu_timing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Browsers round timestamps to 0.1 ms, and a wall clock adds about 1 ms of waiting to a batch. */
static const pt_gpu_timing timing = {
    .min_samples = 3, .max_samples = 15, .max_calls = 2048, .batch_seconds = 0.02, .budget_seconds = 0.6};

const pt_gpu_adapter pt_gpu_ample_adapter = {.name = "WebGPU",
                                             .max_buffer_bytes = PT_GPU_MAX_TENSOR_BYTES,
                                             .max_binding_bytes = INT32_MAX,
                                             .max_workgroup_bytes = 32768,
                                             .max_invocations = 256,
                                             .max_groups = 65535,
                                             .bytes_per_s = INFINITY,
                                             .flops_per_s = INFINITY};

double pt_gpu_cold_bytes(const pt_gpu_adapter *adapter) {
    /* An emulator is far slower than the memory under it, and would take many seconds to fill more. */
    return (adapter->software ? 32 : 512) * 1048576.0;
}

bool pt_gpu_time(pt_gpu_host *host, pt_gpu_plan *plan, void *output, pt_bench_result *result,
                 pt_error *error) {
    return pt_gpu_time_fully(host, plan, &(pt_gpu_outcome){.output = output}, result, error);
}

bool pt_gpu_time_fully(pt_gpu_host *host, pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_bench_result *result,
                       pt_error *error) {
    plan->timing = timing;
    if (!pt_gpu_plan_run(plan, host, outcome, error)) return false;
    *result = (pt_bench_result){.sample_count = outcome->sample_count};
    memcpy(result->sample_seconds, outcome->sample_seconds, sizeof outcome->sample_seconds);
    pt_bench_summarise(result);
    snprintf(result->method, sizeof result->method, "%s",
             outcome->timestamps ? "GPU timestamps" : "wall clock");
    return true;
}

bool pt_gpu_accept(const pt_gpu_host *host, const char *what, double error_seen, double tolerance,
                   pt_error *error) {
    if (error_seen <= tolerance) return true;
    return pt_fail(error, PT_INTERNAL,
                   "%s on %s is wrong by %.2g (at most %.2g is allowed), so its time is not reported", what,
                   host->adapter.name, error_seen, tolerance);
}
