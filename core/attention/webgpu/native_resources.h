/* What a plan needs on a wgpu-native device. After the device's first failure, these do nothing. */
#pragma once

#include "attention/webgpu/native_device.h"

/* In one submission. Each two cost a compute pass, and on Metal wgpu makes scarce command buffers of those.
 */
enum { PT_NATIVE_MAX_TICKS = 512 };

typedef struct {
    pt_native_device *native;
    const pt_gpu_plan *plan;
    WGPUComputePipeline pipelines[PT_GPU_MAX_SHADERS];
    WGPUBuffer uniforms, ticks;
    WGPUQuerySet queries;       /* NULL where the device has no clock */
    WGPUBuffer *buffers;        /* [copy][buffer]; only copy 0 of one that is not rotated */
    WGPUBindGroup *bind_groups; /* [copy][pass] */
} pt_native_resources;

/* The caller releases them even if the device has failed. */
pt_native_resources pt_native_create(pt_native_device *native, const pt_gpu_plan *plan);
void pt_native_release(pt_native_resources *held);

/* Ends the encoder, submits what it holds, and waits. */
void pt_native_submit(pt_native_device *native, WGPUCommandEncoder encoder);

void pt_native_clear_reads(const pt_native_resources *held);
void pt_native_read_output(const pt_native_resources *held, void *output);

/* The first `count` timestamps. */
void pt_native_read_ticks(const pt_native_resources *held, int count, uint64_t *ticks);

void pt_native_release_pipelines(pt_native_device *native);
