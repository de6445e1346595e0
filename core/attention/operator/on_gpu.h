/* An operator on WebGPU. All its arithmetic runs in shaders. */
#pragma once

#include "attention/operator/operator.h"
#include "attention/webgpu/plan.h"

enum { PT_GPU_NO_BUFFER = -1 };

/* Adds the passes of one call. `buffers` are the plan's, by pt_operator_buffer. Where one is PT_GPU_NO_BUFFER
 * and the operator needs it, it is added, with what `memory` has for it or else zeros. */
void pt_gpu_add_operator(pt_gpu_plan *plan, const pt_operator *op, const pt_operator_memory *memory,
                         pt_kernel kernel, int buffers[PT_BUFFERS]);

/* Runs an operator with f32 caches once, and fills the caches and the output. Refuses numbers so large that a
 * sum could overflow. */
bool pt_gpu_operate(pt_gpu_host *host, const pt_operator *op, const pt_operator_memory *memory,
                    pt_kernel kernel, pt_error *error);
