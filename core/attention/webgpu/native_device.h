/* An open wgpu-native device, and its first failure. */
#pragma once

#include "attention/webgpu/library.h"
#include "attention/webgpu/plan.h"

enum { PT_NATIVE_MAX_PIPELINES = 2 * PT_GPU_MAX_SHADERS };

typedef struct {
    pt_gpu_host host;
    WGPUDevice device;
    WGPUQueue queue;
    bool timestamps, lost;
    int pipeline_count;
    struct {
        char *shader;
        WGPUComputePipeline pipeline;
    } pipelines[PT_NATIVE_MAX_PIPELINES]; /* kept from plan to plan */
    /* The first error in this plan. Using what wgpu-native handed out after one can abort the process. */
    pt_error failure;
} pt_native_device;

/* How much of a text from wgpu-native to print, with "%.*s". */
int pt_native_text_length(WGPUStringView text);

void pt_native_fail(pt_native_device *native, const char *what, WGPUStringView message);
