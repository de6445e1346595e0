/* Stands in for native.c in a build without wgpu-native. */
#include "attention/webgpu/native.h"

static const char reason[] =
    "this build has no wgpu-native. Run scripts/run, which fetches it, or rebuild with "
    "-DPT_WGPU_PREFIX set to a folder that holds wgpu-native 27";

bool pt_gpu_native_list(pt_gpu_adapter adapters[PT_GPU_MAX_ADAPTERS], int *count, pt_error *error) {
    (void)adapters;
    *count = 0;
    return pt_fail(error, PT_UNAVAILABLE, "%s", reason);
}

pt_gpu_host *pt_gpu_native_open(int index, pt_error *error) {
    (void)index;
    pt_error_set(error, PT_UNAVAILABLE, "%s", reason);
    return NULL;
}

void pt_gpu_native_close(pt_gpu_host *host) {
    (void)host;
}
