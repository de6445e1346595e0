/* Timing attention on this machine's CPU. */
#pragma once

#include "attention/cpu/bf16.h"
#include "attention/cpu/cpu.h"
#include "measure/bench.h"

/* The longest that a case may be expected to take, warm-up and samples together. */
enum { PT_CPU_CASE_CAP_SECONDS = 120 };

/* Refuses, without allocating, a case that is malformed or would not fit in memory or in the time cap. */
bool pt_cpu_bench_admit(const pt_bench_case *bench, pt_cpu_options options, pt_error *error);

/* Times the case and verifies the very output that was timed. A wrong output is a failure. Prefill on a
 * bf16 cache first tries the CPU's bf16 units, and uses one if it is right and faster than f32. */
bool pt_cpu_bench_run(const pt_bench_case *bench, pt_cpu_options options, pt_bench_result *result,
                      pt_error *error);

/* The same, trying these units in place of the CPU's own. */
bool pt_cpu_bench_run_among(const pt_bench_case *bench, pt_cpu_options options, pt_bf16_units units,
                            pt_bench_result *result, pt_error *error);

/* Measures the roofline of the chosen threads and instruction set, in about a second. */
bool pt_cpu_probe(pt_cpu_options options, pt_device_limits *limits, pt_error *error);
