/* The WebGPU kernels alone, on tensors in main memory. */
#pragma once

#include "attention/webgpu/attention.h"

/* Uploads the tensors, runs the kernel once and fills problem->out. `features` are those of the plan. */
bool webgpu_attend(pt_gpu_host *host, const pt_attention *problem, pt_kernel kernel, unsigned features,
                   pt_error *error);
