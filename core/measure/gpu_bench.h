/* Timing attention on a WebGPU host, native or in a browser. Both get the same plans and the same checks. */
#pragma once

#include "attention/webgpu/plan.h"
#include "measure/bench.h"

/* Refuses, before any adapter is known, a case that is malformed, has no kernel or is too large for all. */
bool pt_gpu_bench_admit(const pt_bench_case *bench, pt_error *error);

/* Refuses a case that a device with these limits would spend too long on, since a benchmark calls it over and
 * over. */
bool pt_gpu_bench_in_time(const pt_bench_case *bench, const pt_device_limits *limits, pt_error *error);

/* Times and verifies each tile of the kernel that this shape takes, on one fixed case, and leaves the fastest
 * in the host's adapter for all later plans. It does so once for decode and once for prefill, and never on a
 * software adapter. */
void pt_gpu_choose_tile(pt_gpu_host *host, const pt_attention_shape *shape, pt_kernel kernel);

/* Times the case, with the chosen tile, and verifies the very output that was timed. A wrong output is a
 * failure. Then tries the adapter's features, and reports the fastest variant that is right. */
bool pt_gpu_bench_run(pt_gpu_host *host, const pt_bench_case *bench, pt_bench_result *result,
                      pt_error *error);

/* Leaves the rates in the host's adapter, so that later plans are cut into passes by them (grid.h). */
void pt_gpu_keep_rates(pt_gpu_host *host, const pt_device_limits *limits);

/* Also keeps the rates. WebGPU does not tell how much memory a device has, so that stays unknown. */
bool pt_gpu_probe(pt_gpu_host *host, pt_device_limits *limits, pt_error *error);
