/* How the WebGPU benchmarks and probes are timed. */
#pragma once

#include "attention/webgpu/plan.h"
#include "measure/bench.h"

#define PT_GPU_MAX_TENSOR_BYTES (4 * PT_GIB)

/* One that offers as much as any does. What cannot be laid out for it is refused before an adapter is chosen.
 */
extern const pt_gpu_adapter pt_gpu_ample_adapter;

/* How much data calls must rotate over to find none of it in a cache. */
double pt_gpu_cold_bytes(const pt_gpu_adapter *adapter);

/* Times the plan, and fills all of `result` but the error; the method names the clock alone. `output` takes
 * pt_gpu_plan_output_bytes. */
bool pt_gpu_time(pt_gpu_host *host, pt_gpu_plan *plan, void *output, pt_bench_result *result,
                 pt_error *error);
/* Likewise, for a caller that wants the rest of the outcome. */
bool pt_gpu_time_fully(pt_gpu_host *host, pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_bench_result *result,
                       pt_error *error);

/* Fails unless `error_seen` is within `tolerance`. */
bool pt_gpu_accept(const pt_gpu_host *host, const char *what, double error_seen, double tolerance,
                   pt_error *error);

/* The larger of two errors; unlike fmax, it keeps a NaN. */
static inline double pt_worse_error(double a, double b) {
    return a >= b || a != a ? a : b;
}
