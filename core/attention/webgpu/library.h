/* wgpu-native, loaded when first needed so that the program starts without it. `pt_wgpu.Name` is wgpuName. */
#pragma once

#include <wgpu.h>

#include "base/error.h"

/* clang-format off */
#define PT_WGPU_FUNCTIONS(X)                                                                                 \
    X(GetVersion) X(CreateInstance) X(InstanceEnumerateAdapters)                                             \
    X(AdapterGetInfo) X(AdapterInfoFreeMembers) X(AdapterGetLimits) X(AdapterHasFeature)                     \
    X(AdapterRequestDevice) X(AdapterRelease)                                                                \
    X(DeviceGetQueue) X(DevicePoll) X(DeviceRelease) X(DeviceCreateBuffer) X(DeviceCreateShaderModule)       \
    X(DeviceCreateComputePipeline) X(DeviceCreateBindGroup) X(DeviceCreateQuerySet)                          \
    X(DeviceCreateCommandEncoder)                                                                            \
    X(QueueWriteBuffer) X(QueueSubmit) X(QueueGetTimestampPeriod) X(QueueRelease)                            \
    X(BufferMapAsync) X(BufferGetConstMappedRange) X(BufferUnmap) X(BufferRelease)                           \
    X(ShaderModuleRelease) X(ComputePipelineGetBindGroupLayout) X(ComputePipelineRelease)                    \
    X(BindGroupLayoutRelease) X(BindGroupRelease) X(QuerySetRelease)                                         \
    X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer) X(CommandEncoderCopyBufferToBuffer)       \
    X(CommandEncoderResolveQuerySet) X(CommandEncoderFinish) X(CommandEncoderRelease) X(CommandBufferRelease) \
    X(ComputePassEncoderSetPipeline) X(ComputePassEncoderSetBindGroup)                                       \
    X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) X(ComputePassEncoderRelease)
/* clang-format on */

#define PT_WGPU_MEMBER(name) __typeof__(wgpu##name) *(name);
typedef struct {
    PT_WGPU_FUNCTIONS(PT_WGPU_MEMBER)
} pt_wgpu_functions;

extern pt_wgpu_functions pt_wgpu;

bool pt_wgpu_load(pt_error *error);
