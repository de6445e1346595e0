/* A roofline is a limit, so a kernel that passes it shows the probe to have been wrong.
 *
 * The device is then probed again, once in a run, and its limits rise to the best that was seen. A whole step
 * counts only toward the bandwidth, and only if it read too much for any cache. */
#pragma once

#include "measure/token_result.h"

/* The least time that the limits allow a case, less the fixed cost of a call. Only bytes that cannot have
 * come from a processor's cache count. */
double pt_limits_least_seconds(const pt_device_limits *limits, const pt_bench_case *bench);

/* Whether a case that took `seconds` did better than the limits allow, by more than timings vary. */
bool pt_limits_are_passed(const pt_device_limits *limits, const pt_bench_case *bench, double seconds);

/* Raises them to what that case reached; or to another probe's, where those are better. */
void pt_limits_allow_case(pt_device_limits *limits, const pt_bench_case *bench, double seconds);
void pt_limits_allow_probe(pt_device_limits *limits, const pt_device_limits *other);

/* The same three for a whole step. Its least time is that of the whole model, with each op at its own roof.
 * Only a step that read `least_bytes`, too many for any cache, says anything of the bandwidth. */
double pt_limits_least_step_seconds(const pt_device_limits *limits, const pt_token_result *step);
bool pt_limits_are_passed_by_step(const pt_device_limits *limits, const pt_token_result *step,
                                  double least_bytes);
void pt_limits_allow_step(pt_device_limits *limits, const pt_token_result *step);
