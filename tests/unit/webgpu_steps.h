/* One table of whole steps of tiny models, for every WebGPU host. */
#pragma once

#include "attention/webgpu/plan.h"

/* Runs each step once, and holds every node to float64. */
bool check_webgpu_steps(pt_gpu_host *host, bool only_essential, pt_error *error);
