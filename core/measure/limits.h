/* A roofline is a limit, so a kernel that passes it shows the probe to have been wrong. */
#pragma once

#include "measure/bench.h"

/* The least time that the limits allow a case, less the fixed cost of a call. Only bytes that cannot have
 * come from a processor's cache count. */
double pt_limits_least_seconds(const pt_device_limits *limits, const pt_bench_case *bench);

/* Whether a case that took `seconds` did better than the limits allow, by more than timings vary. */
bool pt_limits_are_passed(const pt_device_limits *limits, const pt_bench_case *bench, double seconds);

/* Raises them to what that case reached; or to another probe's, where those are better. */
void pt_limits_allow_case(pt_device_limits *limits, const pt_bench_case *bench, double seconds);
void pt_limits_allow_probe(pt_device_limits *limits, const pt_device_limits *other);
