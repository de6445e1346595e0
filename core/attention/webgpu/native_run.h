/* Carries a plan out, as plan.h describes. web/js/gpu/run.js is the same for a browser. */
#pragma once

#include "attention/webgpu/native_device.h"

/* `host` is that of a pt_native_device, which keeps the plan's pipelines until they are released. */
bool pt_native_run(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_error *error);

void pt_native_release_pipelines(pt_native_device *native);
