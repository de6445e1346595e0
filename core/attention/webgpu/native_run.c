#include "attention/webgpu/native_run.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum { UNIFORM_STRIDE_BYTES = 512, TICK_BYTES = 2 * sizeof(uint64_t) };

typedef struct {
    pt_native_device *native;
    const pt_gpu_plan *plan;
    WGPUComputePipeline pipelines[PT_GPU_MAX_SHADERS];
    WGPUBuffer uniforms, ticks;
    WGPUQuerySet queries;
    WGPUBuffer *buffers;        /* [copy][buffer]; only copy 0 of one that is not rotated */
    WGPUBindGroup *bind_groups; /* [copy][pass] */
    int next_copy;
} execution;

static bool healthy(const execution *run) {
    return !run->native->failure.kind;
}

static WGPUStringView text_view(const char *text) {
    return (WGPUStringView){text, strlen(text)};
}

static WGPUBuffer create_buffer(const execution *run, uint64_t bytes, WGPUBufferUsage usage) {
    return pt_wgpu.DeviceCreateBuffer(run->native->device,
                                      &(WGPUBufferDescriptor){.size = bytes, .usage = usage});
}

static WGPUBuffer *buffer_slot(const execution *run, int buffer, int copy) {
    return &run->buffers[(run->plan->buffers[buffer].rotated ? copy : 0) * run->plan->buffer_count + buffer];
}

static void create_buffers(execution *run) {
    const pt_gpu_plan *plan = run->plan;
    WGPUQueue queue = run->native->queue;
    for (int i = 0; i < plan->buffer_count; i++) {
        const pt_gpu_buffer *wanted = &plan->buffers[i];
        for (int copy = 0; copy < (wanted->rotated ? plan->copies : 1) && healthy(run); copy++) {
            WGPUBuffer buffer =
                create_buffer(run, wanted->bytes,
                              WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
            *buffer_slot(run, i, copy) = buffer;
            if (wanted->data && healthy(run))
                pt_wgpu.QueueWriteBuffer(queue, buffer, 0, wanted->data, wanted->bytes);
        }
    }
    run->uniforms = create_buffer(run, (uint64_t)plan->pass_count * UNIFORM_STRIDE_BYTES,
                                  WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    for (int i = 0; i < plan->pass_count && healthy(run); i++)
        pt_wgpu.QueueWriteBuffer(queue, run->uniforms, (uint64_t)i * UNIFORM_STRIDE_BYTES,
                                 plan->passes[i].uniforms, sizeof plan->passes[i].uniforms);
    if (!run->native->timestamps) return;
    run->ticks = create_buffer(run, TICK_BYTES, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
    WGPUQuerySetDescriptor queries = {.type = WGPUQueryType_Timestamp, .count = 2};
    run->queries = pt_wgpu.DeviceCreateQuerySet(run->native->device, &queries);
}

static WGPUComputePipeline create_pipeline(const execution *run, const char *shader) {
    WGPUDevice device = run->native->device;
    size_t directive = strlen(PT_GPU_ENABLE_SUBGROUPS);
    if (strncmp(shader, PT_GPU_ENABLE_SUBGROUPS, directive) == 0) shader += directive;
    WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL, .code = text_view(shader)};
    WGPUShaderModule module =
        pt_wgpu.DeviceCreateShaderModule(device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    WGPUComputePipelineDescriptor descriptor = {
        .compute = {.module = module, .entryPoint = text_view("main")}};
    WGPUComputePipeline pipeline =
        healthy(run) ? pt_wgpu.DeviceCreateComputePipeline(device, &descriptor) : NULL;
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
static WGPUComputePipeline find_pipeline(const execution *run, const char *shader) {
    pt_native_device *native = run->native;
    for (int i = 0; i < native->pipeline_count; i++)
        if (strcmp(native->pipelines[i].shader, shader) == 0) return native->pipelines[i].pipeline;
    WGPUComputePipeline pipeline = create_pipeline(run, shader);
    char *text = healthy(run) ? strdup(shader) : NULL;
    if (!text) {
        pt_native_fail(native, "out of memory", text_view("a shader could not be kept"));
        if (pipeline) pt_wgpu.ComputePipelineRelease(pipeline);
        return NULL;
    }
    native->pipelines[native->pipeline_count].shader = text;
    return native->pipelines[native->pipeline_count++].pipeline = pipeline;
}

static WGPUBindGroup create_bind_group(const execution *run, int index, int copy) {
    const pt_gpu_pass *pass = &run->plan->passes[index];
    WGPUBindGroupEntry entries[1 + PT_GPU_MAX_BINDINGS] = {{.buffer = run->uniforms,
                                                            .offset = (uint64_t)index * UNIFORM_STRIDE_BYTES,
                                                            .size = sizeof pass->uniforms}};
    for (int i = 0; i < pass->binding_count; i++)
        entries[1 + i] = (WGPUBindGroupEntry){.binding = 1 + i,
                                              .buffer = *buffer_slot(run, pass->bindings[i].buffer, copy),
                                              .offset = pass->bindings[i].offset_bytes,
                                              .size = pass->bindings[i].bytes};
    WGPUBindGroupDescriptor descriptor = {
        .layout = pt_wgpu.ComputePipelineGetBindGroupLayout(run->pipelines[pass->shader], 0),
        .entryCount = 1 + pass->binding_count,
        .entries = entries};
    WGPUBindGroup group = pt_wgpu.DeviceCreateBindGroup(run->native->device, &descriptor);
    pt_wgpu.BindGroupLayoutRelease(descriptor.layout);
    return group;
}

static void create_all(execution *run) {
    const pt_gpu_plan *plan = run->plan;
    create_buffers(run);
    if (run->native->pipeline_count + plan->shader_count > PT_NATIVE_MAX_PIPELINES)
        pt_native_release_pipelines(run->native);
    for (int i = 0; i < plan->shader_count && healthy(run); i++)
        run->pipelines[i] = find_pipeline(run, plan->shaders[i]);
    for (int i = 0; i < plan->copies * plan->pass_count && healthy(run); i++)
        run->bind_groups[i] = create_bind_group(run, i % plan->pass_count, i / plan->pass_count);
}

static void release_all(execution *run) {
    const pt_gpu_plan *plan = run->plan;
    for (int i = 0; i < plan->copies * plan->pass_count; i++)
        if (run->bind_groups[i]) pt_wgpu.BindGroupRelease(run->bind_groups[i]);
    for (int i = 0; i < plan->copies * plan->buffer_count; i++)
        if (run->buffers[i]) pt_wgpu.BufferRelease(run->buffers[i]);
    if (run->uniforms) pt_wgpu.BufferRelease(run->uniforms);
    if (run->ticks) pt_wgpu.BufferRelease(run->ticks);
    if (run->queries) pt_wgpu.QuerySetRelease(run->queries);
}

/* Submits, and waits. Returns the seconds that it took. */
static double submit(const execution *run, WGPUCommandEncoder encoder) {
    WGPUCommandBuffer commands = pt_wgpu.CommandEncoderFinish(encoder, NULL);
    double start = pt_clock_seconds();
    if (healthy(run)) {
        pt_wgpu.QueueSubmit(run->native->queue, 1, &commands);
        pt_wgpu.DevicePoll(run->native->device, true, NULL);
    }
    double seconds = pt_clock_seconds() - start;
    pt_wgpu.CommandBufferRelease(commands);
    pt_wgpu.CommandEncoderRelease(encoder);
    return seconds;
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *native, void *unused) {
    (void)unused;
    if (status != WGPUMapAsyncStatus_Success) pt_native_fail(native, "a result could not be read", message);
}

static void download(const execution *run, WGPUBuffer from, uint64_t offset_bytes, uint64_t bytes, void *to) {
    if (!healthy(run)) return;
    WGPUBuffer staging = create_buffer(run, bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(run->native->device, NULL);
    if (healthy(run))
        pt_wgpu.CommandEncoderCopyBufferToBuffer(encoder, from, offset_bytes, staging, 0, bytes);
    submit(run, encoder);
    if (healthy(run)) {
        WGPUBufferMapCallbackInfo answer = {
            .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = run->native};
        pt_wgpu.BufferMapAsync(staging, WGPUMapMode_Read, 0, bytes, answer);
        pt_wgpu.DevicePoll(run->native->device, true, NULL);
    }
    if (healthy(run)) {
        memcpy(to, pt_wgpu.BufferGetConstMappedRange(staging, 0, bytes), bytes);
        pt_wgpu.BufferUnmap(staging);
    }
    pt_wgpu.BufferRelease(staging);
}

/* Runs passes `first` to `end` on each of the next `repeats` copies. Returns the seconds that it took. */
static double run_passes(execution *run, int first, int end, int repeats) {
    if (!healthy(run)) return 0;
    const pt_gpu_plan *plan = run->plan;
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(run->native->device, NULL);
    for (int i = 0; i < plan->read_count; i++)
        pt_wgpu.CommandEncoderClearBuffer(encoder, *buffer_slot(run, plan->reads[i].buffer, 0),
                                          plan->reads[i].offset_bytes, plan->reads[i].bytes);
    WGPUComputePassTimestampWrites writes = {.querySet = run->queries, .endOfPassWriteIndex = 1};
    WGPUComputePassEncoder compute = pt_wgpu.CommandEncoderBeginComputePass(
        encoder, &(WGPUComputePassDescriptor){.timestampWrites = run->queries ? &writes : NULL});
    for (int repeat = 0; repeat < repeats; repeat++) {
        for (int i = first; i < end; i++) {
            const pt_gpu_pass *pass = &plan->passes[i];
            pt_wgpu.ComputePassEncoderSetPipeline(compute, run->pipelines[pass->shader]);
            pt_wgpu.ComputePassEncoderSetBindGroup(
                compute, 0, run->bind_groups[run->next_copy * plan->pass_count + i], 0, NULL);
            pt_wgpu.ComputePassEncoderDispatchWorkgroups(compute, pass->groups[0], pass->groups[1], 1);
        }
        run->next_copy = (run->next_copy + 1) % plan->copies;
    }
    pt_wgpu.ComputePassEncoderEnd(compute);
    pt_wgpu.ComputePassEncoderRelease(compute);
    return submit(run, encoder);
}

/* The GPU's own time for the last run_passes. 0 where it has no clock, or the clock stood still. */
static double gpu_seconds(const execution *run) {
    if (!run->queries || !healthy(run)) return 0;
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(run->native->device, NULL);
    pt_wgpu.CommandEncoderResolveQuerySet(encoder, run->queries, 0, 2, run->ticks, 0);
    submit(run, encoder);
    uint64_t ticks[2] = {0};
    download(run, run->ticks, 0, TICK_BYTES, ticks);
    if (ticks[1] <= ticks[0]) return 0;
    return 1e-9 * (double)(ticks[1] - ticks[0]) * pt_wgpu.QueueGetTimestampPeriod(run->native->queue);
}

static void take_samples(execution *run, pt_gpu_outcome *outcome) {
    const pt_gpu_plan *plan = run->plan;
    const pt_gpu_timing *timing = &plan->timing;
    double deadline = pt_clock_seconds() + timing->budget_seconds;
    outcome->sample_count = 0;
    outcome->timestamps = true;
    for (int calls = 1; outcome->sample_count < timing->max_samples && healthy(run);) {
        double wall = run_passes(run, plan->setup_passes, plan->pass_count, calls), gpu = gpu_seconds(run);
        double seconds = gpu > 0 ? gpu : wall;
        if (outcome->sample_count == 0 && seconds < timing->batch_seconds && calls < timing->max_calls) {
            calls *= 2;
            continue;
        }
        outcome->timestamps &= gpu > 0;
        outcome->sample_seconds[outcome->sample_count++] = seconds / calls;
        if (outcome->sample_count >= timing->min_samples && pt_clock_seconds() > deadline) break;
    }
}

static void read_output(const execution *run, char *output) {
    for (int i = 0; i < run->plan->read_count; i++) {
        const pt_gpu_range *read = &run->plan->reads[i];
        download(run, *buffer_slot(run, read->buffer, 0), read->offset_bytes, read->bytes, output);
        output += read->bytes;
    }
}

bool pt_native_run(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_error *error) {
    execution run = {.native = (pt_native_device *)host,
                     .plan = plan,
                     .buffers = calloc((size_t)plan->copies * plan->buffer_count, sizeof(WGPUBuffer)),
                     .bind_groups = calloc((size_t)plan->copies * plan->pass_count, sizeof(WGPUBindGroup))};
    bool ok = (run.buffers && run.bind_groups) || pt_fail_memory(error);
    if (ok) {
        create_all(&run);
        run_passes(&run, 0, plan->setup_passes, plan->copies);
        run_passes(&run, plan->setup_passes, plan->pass_count, 1);
        take_samples(&run, outcome);
        read_output(&run, outcome->output);
        release_all(&run);
        ok = healthy(&run) || pt_fail(error, run.native->failure.kind, "%s", run.native->failure.text);
        if (!run.native->lost) run.native->failure.kind = 0; /* nothing invalid outlives its plan */
    }
    free(run.buffers);
    free(run.bind_groups);
    return ok;
}
