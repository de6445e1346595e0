/* Timing a whole decode step on a WebGPU host, native or in a browser.
 *
 * Ops are timed within whole steps, so that each finds the caches as cold as it really would. With
 * timestamps, an op's time is the mean over many calls, which averages out a browser's rounding. With a wall
 * clock, it is what a step saves when the op is left out. An op that is fused into a product shows 0 s. Some
 * drivers spill to main memory instead of failing, which only makes a step slow. */
#pragma once

#include "attention/webgpu/plan.h"
#include "measure/token_graph.h"
#include "measure/token_result.h"

/* On a device with these limits, whose memory may be unknown. With NULL, before any is known, the most that
 * any could offer. */
pt_token_room pt_gpu_token_room(const pt_device_limits *limits);

/* Refuses a step that no adapter could hold, or that would take too long at `limits`, which may be NULL. */
bool pt_gpu_token_admit(const pt_graph *graph, const pt_device_limits *limits, pt_error *error);

/* Times the step and verifies the very outputs that were timed. One that the adapter cannot hold, or that
 * would take too long at its limits, is refused. */
bool pt_gpu_token_run(pt_gpu_host *host, const pt_device_limits *limits, const pt_graph *graph,
                      pt_token_result *result, pt_error *error);
