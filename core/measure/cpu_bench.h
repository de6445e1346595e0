/* Timing attention on this machine's CPU. */
#pragma once

#include "attention/cpu/cpu.h"
#include "measure/bench.h"

/* The longest that a case may be expected to take, warm-up and samples together. */
enum { PT_CPU_CASE_CAP_SECONDS = 120 };

/* Refuses, without allocating, a case that is malformed or would not fit in memory or in the time cap. */
bool pt_cpu_bench_admit(const pt_bench_case *bench, pt_cpu_options options, pt_error *error);

/* Times the case and verifies the very output that was timed. A wrong output is a failure. */
bool pt_cpu_bench_run(const pt_bench_case *bench, pt_cpu_options options, pt_bench_result *result,
                      pt_error *error);

/* Measures the roofline of the chosen threads and instruction set, in about a second. */
bool pt_cpu_probe(pt_cpu_options options, pt_device_limits *limits, pt_error *error);
