/* The host that carries plans out on this machine, through wgpu-native. A driver may abort the process or
 * need a deep stack, so only the worker process calls these. */
#pragma once

#include "attention/webgpu/plan.h"

enum { PT_GPU_MAX_ADAPTERS = 16 };

/* Fills in the adapters, likely fastest first. With none, fails and says how to get one. */
bool pt_gpu_native_list(pt_gpu_adapter adapters[PT_GPU_MAX_ADAPTERS], int *count, pt_error *error);

/* Opens the adapter at `index` in that list. NULL on failure. */
pt_gpu_host *pt_gpu_native_open(int index, pt_error *error);
void pt_gpu_native_close(pt_gpu_host *host);
