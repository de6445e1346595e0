/* Timing attention on a WebGPU host, native or in a browser. Both get the same plans and the same checks. */
#pragma once

#include "attention/webgpu/plan.h"
#include "measure/bench.h"

/* Refuses, before any adapter is known, a case that is malformed, has no kernel or is too large for all. */
bool pt_gpu_bench_admit(const pt_bench_case *bench, pt_error *error);

/* Refuses a case that a device with these limits would spend so long on that its driver may reset it. */
bool pt_gpu_bench_in_time(const pt_bench_case *bench, const pt_device_limits *limits, pt_error *error);

/* Times the case and verifies the very output that was timed. A wrong output is a failure. Then tries the
 * adapter's features, and reports the fastest variant that is right. */
bool pt_gpu_bench_run(pt_gpu_host *host, const pt_bench_case *bench, pt_bench_result *result,
                      pt_error *error);

/* WebGPU does not tell how much memory a device has, so that stays unknown. The host's adapter keeps the
 * rates, by which later plans are cut. */
bool pt_gpu_probe(pt_gpu_host *host, pt_device_limits *limits, pt_error *error);
