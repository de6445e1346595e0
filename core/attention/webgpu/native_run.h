/* Carries a plan out on an open device. web/js/gpu/run.js is the same for a browser. */
#pragma once

#include "attention/webgpu/plan.h"

/* `host` is a pt_native_device. */
bool pt_native_run(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_error *error);
