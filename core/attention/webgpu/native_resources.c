#include "attention/webgpu/native_resources.h"

#include <stdlib.h>
#include <string.h>

enum { UNIFORM_STRIDE_BYTES = 512 };

static bool healthy(const pt_native_resources *held) {
    return !held->native->failure.kind;
}

static WGPUStringView text_view(const char *text) {
    return (WGPUStringView){text, strlen(text)};
}

static WGPUBuffer create_buffer(const pt_native_resources *held, uint64_t bytes, WGPUBufferUsage usage) {
    return pt_wgpu.DeviceCreateBuffer(held->native->device,
                                      &(WGPUBufferDescriptor){.size = bytes, .usage = usage});
}

static WGPUBuffer *buffer_slot(const pt_native_resources *held, int buffer, int copy) {
    return &held->buffers[(held->plan->buffers[buffer].rotated ? copy : 0) * held->plan->buffer_count +
                          buffer];
}

/* A plan's sizes are within the adapter's limits, so a failure is a lack of memory. wgpu-native calls that a
 * validation error. */
static WGPUBuffer create_storage(const pt_native_resources *held, uint64_t bytes) {
    WGPUBuffer buffer = create_buffer(
        held, bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
    if (!healthy(held) && !held->native->lost)
        pt_error_set(&held->native->failure, PT_INTERNAL, "out of memory on %s",
                     held->native->host.adapter.name);
    return buffer;
}

static void create_buffers(pt_native_resources *held) {
    const pt_gpu_plan *plan = held->plan;
    WGPUQueue queue = held->native->queue;
    for (int i = 0; i < plan->buffer_count; i++) {
        const pt_gpu_buffer *wanted = &plan->buffers[i];
        for (int copy = 0; copy < (wanted->rotated ? plan->copies : 1) && healthy(held); copy++) {
            WGPUBuffer buffer = create_storage(held, wanted->bytes);
            *buffer_slot(held, i, copy) = buffer;
            if (wanted->data && healthy(held))
                pt_wgpu.QueueWriteBuffer(queue, buffer, 0, wanted->data, wanted->bytes);
        }
    }
    if (!healthy(held)) return;
    held->uniforms = create_buffer(held, (uint64_t)plan->pass_count * UNIFORM_STRIDE_BYTES,
                                   WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    for (int i = 0; i < plan->pass_count && healthy(held); i++)
        pt_wgpu.QueueWriteBuffer(queue, held->uniforms, (uint64_t)i * UNIFORM_STRIDE_BYTES,
                                 plan->passes[i].uniforms, sizeof plan->passes[i].uniforms);
    if (!held->native->timestamps) return;
    held->ticks = create_buffer(held, sizeof(uint64_t[PT_NATIVE_MAX_TICKS]),
                                WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
    WGPUQuerySetDescriptor queries = {.type = WGPUQueryType_Timestamp, .count = PT_NATIVE_MAX_TICKS};
    held->queries = pt_wgpu.DeviceCreateQuerySet(held->native->device, &queries);
}

static WGPUComputePipeline create_pipeline(const pt_native_resources *held, const char *shader) {
    WGPUDevice device = held->native->device;
    size_t directive = strlen(PT_GPU_ENABLE_SUBGROUPS);
    if (strncmp(shader, PT_GPU_ENABLE_SUBGROUPS, directive) == 0) shader += directive;
    WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL, .code = text_view(shader)};
    WGPUShaderModule module =
        pt_wgpu.DeviceCreateShaderModule(device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    WGPUComputePipelineDescriptor descriptor = {
        .compute = {.module = module, .entryPoint = text_view("main")}};
    WGPUComputePipeline pipeline =
        healthy(held) ? pt_wgpu.DeviceCreateComputePipeline(device, &descriptor) : NULL;
    pt_wgpu.ShaderModuleRelease(module);
    return pipeline;
}

void pt_native_release_pipelines(pt_native_device *native) {
    for (int i = 0; i < native->pipeline_count; i++) {
        free(native->pipelines[i].shader);
        pt_wgpu.ComputePipelineRelease(native->pipelines[i].pipeline);
    }
    native->pipeline_count = 0;
}

/* The device owns the result. */
static WGPUComputePipeline find_pipeline(const pt_native_resources *held, const char *shader) {
    pt_native_device *native = held->native;
    for (int i = 0; i < native->pipeline_count; i++)
        if (strcmp(native->pipelines[i].shader, shader) == 0) return native->pipelines[i].pipeline;
    WGPUComputePipeline pipeline = create_pipeline(held, shader);
    char *text = healthy(held) ? strdup(shader) : NULL;
    if (!text) {
        pt_native_fail(native, "out of memory", text_view("a shader could not be kept"));
        if (pipeline) pt_wgpu.ComputePipelineRelease(pipeline);
        return NULL;
    }
    native->pipelines[native->pipeline_count].shader = text;
    return native->pipelines[native->pipeline_count++].pipeline = pipeline;
}

static WGPUBindGroup create_bind_group(const pt_native_resources *held, int index, int copy) {
    const pt_gpu_pass *pass = &held->plan->passes[index];
    WGPUBindGroupEntry entries[1 + PT_GPU_MAX_BINDINGS] = {{.buffer = held->uniforms,
                                                            .offset = (uint64_t)index * UNIFORM_STRIDE_BYTES,
                                                            .size = sizeof pass->uniforms}};
    for (int i = 0; i < pass->binding_count; i++)
        entries[1 + i] = (WGPUBindGroupEntry){.binding = 1 + i,
                                              .buffer = *buffer_slot(held, pass->bindings[i].buffer, copy),
                                              .offset = pass->bindings[i].offset_bytes,
                                              .size = pass->bindings[i].bytes};
    WGPUBindGroupDescriptor descriptor = {
        .layout = pt_wgpu.ComputePipelineGetBindGroupLayout(held->pipelines[pass->shader], 0),
        .entryCount = 1 + pass->binding_count,
        .entries = entries};
    WGPUBindGroup group = pt_wgpu.DeviceCreateBindGroup(held->native->device, &descriptor);
    pt_wgpu.BindGroupLayoutRelease(descriptor.layout);
    return group;
}

pt_native_resources pt_native_create(pt_native_device *native, const pt_gpu_plan *plan) {
    size_t copies = (size_t)plan->copies;
    pt_native_resources held = {.native = native,
                                .plan = plan,
                                .buffers = calloc(copies * plan->buffer_count, sizeof(WGPUBuffer)),
                                .bind_groups = calloc(copies * plan->pass_count, sizeof(WGPUBindGroup))};
    if (!held.buffers || !held.bind_groups) {
        pt_error_set(&native->failure, PT_INTERNAL, "out of memory");
        return held;
    }
    create_buffers(&held);
    if (native->pipeline_count + plan->shader_count > PT_NATIVE_MAX_PIPELINES)
        pt_native_release_pipelines(native);
    for (int i = 0; i < plan->shader_count && healthy(&held); i++)
        held.pipelines[i] = find_pipeline(&held, plan->shaders[i]);
    for (int i = 0; i < plan->copies * plan->pass_count && healthy(&held); i++)
        held.bind_groups[i] = create_bind_group(&held, i % plan->pass_count, i / plan->pass_count);
    return held;
}

void pt_native_release(pt_native_resources *held) {
    const pt_gpu_plan *plan = held->plan;
    for (int i = 0; held->bind_groups && i < plan->copies * plan->pass_count; i++)
        if (held->bind_groups[i]) pt_wgpu.BindGroupRelease(held->bind_groups[i]);
    for (int i = 0; held->buffers && i < plan->copies * plan->buffer_count; i++)
        if (held->buffers[i]) pt_wgpu.BufferRelease(held->buffers[i]);
    if (held->uniforms) pt_wgpu.BufferRelease(held->uniforms);
    if (held->ticks) pt_wgpu.BufferRelease(held->ticks);
    if (held->queries) pt_wgpu.QuerySetRelease(held->queries);
    free(held->buffers);
    free(held->bind_groups);
}

void pt_native_submit(pt_native_device *native, WGPUCommandEncoder encoder) {
    WGPUCommandBuffer commands = pt_wgpu.CommandEncoderFinish(encoder, NULL);
    if (!native->failure.kind) {
        pt_wgpu.QueueSubmit(native->queue, 1, &commands);
        pt_wgpu.DevicePoll(native->device, true, NULL);
    }
    pt_wgpu.CommandBufferRelease(commands);
    pt_wgpu.CommandEncoderRelease(encoder);
}

void pt_native_clear_reads(const pt_native_resources *held) {
    if (!healthy(held)) return;
    const pt_gpu_plan *plan = held->plan;
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(held->native->device, NULL);
    for (const pt_gpu_range *read = plan->reads; read < plan->reads + plan->read_count; read++)
        pt_wgpu.CommandEncoderClearBuffer(encoder, held->buffers[read->buffer], read->offset_bytes,
                                          read->bytes);
    pt_native_submit(held->native, encoder);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *native, void *unused) {
    (void)unused;
    if (status != WGPUMapAsyncStatus_Success) pt_native_fail(native, "a result could not be read", message);
}

/* Submits the encoder, which fills `staging`, and releases both. */
static void download(const pt_native_resources *held, WGPUCommandEncoder encoder, WGPUBuffer staging,
                     uint64_t bytes, void *to) {
    pt_native_submit(held->native, encoder);
    if (healthy(held)) {
        WGPUBufferMapCallbackInfo answer = {
            .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = held->native};
        pt_wgpu.BufferMapAsync(staging, WGPUMapMode_Read, 0, bytes, answer);
        pt_wgpu.DevicePoll(held->native->device, true, NULL);
    }
    if (healthy(held)) {
        memcpy(to, pt_wgpu.BufferGetConstMappedRange(staging, 0, bytes), bytes);
        pt_wgpu.BufferUnmap(staging);
    }
    pt_wgpu.BufferRelease(staging);
}

void pt_native_read_output(const pt_native_resources *held, void *output) {
    const pt_gpu_plan *plan = held->plan;
    uint64_t bytes = pt_gpu_plan_output_bytes(plan), filled = 0;
    if (!bytes || !healthy(held)) return;
    WGPUBuffer staging = create_buffer(held, bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(held->native->device, NULL);
    for (int i = 0; i < plan->read_count && healthy(held); i++) {
        const pt_gpu_range *read = &plan->reads[i];
        pt_wgpu.CommandEncoderCopyBufferToBuffer(encoder, held->buffers[read->buffer], read->offset_bytes,
                                                 staging, filled, read->bytes);
        filled += read->bytes;
    }
    download(held, encoder, staging, bytes, output);
}

void pt_native_read_ticks(const pt_native_resources *held, int count, uint64_t *ticks) {
    if (!healthy(held)) return;
    uint64_t bytes = count * sizeof *ticks;
    WGPUBuffer staging = create_buffer(held, bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(held->native->device, NULL);
    if (healthy(held)) {
        pt_wgpu.CommandEncoderResolveQuerySet(encoder, held->queries, 0, count, held->ticks, 0);
        pt_wgpu.CommandEncoderCopyBufferToBuffer(encoder, held->ticks, 0, staging, 0, bytes);
    }
    download(held, encoder, staging, bytes, ticks);
}
