#include "attention/webgpu/native.h"

#include <stdio.h>
#include <stdlib.h>

#include "attention/webgpu/native_resources.h"
#include "attention/webgpu/native_run.h"

typedef struct {
    WGPUAdapter *adapters;
    int count;
} listing;

static void on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message, void *native,
                     void *unused) {
    (void)device, (void)unused;
    pt_native_fail(native, type == WGPUErrorType_OutOfMemory ? "out of memory" : "WebGPU error", message);
}

static void on_lost(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *native, void *unused) {
    (void)device, (void)reason, (void)unused;
    ((pt_native_device *)native)->lost = true;
    pt_native_fail(native, "the device was lost", message);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void *native,
                      void *unused) {
    (void)unused;
    if (status == WGPURequestDeviceStatus_Success)
        ((pt_native_device *)native)->device = device;
    else
        pt_native_fail(native, "no device could be opened", message);
}

static WGPUAdapterType type_of(WGPUAdapter adapter) {
    WGPUAdapterInfo info = {0};
    pt_wgpu.AdapterGetInfo(adapter, &info);
    pt_wgpu.AdapterInfoFreeMembers(info);
    return info.adapterType;
}

static int rank_of(WGPUAdapter adapter) {
    switch (type_of(adapter)) {
    case WGPUAdapterType_DiscreteGPU: return 0;
    case WGPUAdapterType_IntegratedGPU: return 1;
    case WGPUAdapterType_CPU: return 3;
    default: return 2;
    }
}

/* Stable, so that twin cards keep their numbers from one run to the next. */
static void sort_by_rank(WGPUAdapter *adapters, int count) {
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && rank_of(adapters[j]) < rank_of(adapters[j - 1]); j--) {
            WGPUAdapter earlier = adapters[j - 1];
            adapters[j - 1] = adapters[j];
            adapters[j] = earlier;
        }
}

static void release_listing(listing *found) {
    for (int i = 0; i < found->count; i++) pt_wgpu.AdapterRelease(found->adapters[i]);
    free(found->adapters);
}

static bool find_adapters(listing *found, pt_error *error) {
    if (!pt_wgpu_load(error)) return false;
    /* Without this, a machine with no Vulkan driver falls back to OpenGL in silence. */
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary};
    static WGPUInstance instance; /* never released: Mesa leaks each time it is unloaded */
    if (!instance) instance = pt_wgpu.CreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    size_t count = instance ? pt_wgpu.InstanceEnumerateAdapters(instance, NULL, NULL) : 0;
    if (count == 0)
        return pt_fail(
            error, PT_UNAVAILABLE,
            "no WebGPU adapter was found. Install the Vulkan driver of your GPU, or the package "
            "mesa-vulkan-drivers, which also has a software adapter; a container needs the GPU passed in");
    found->adapters = calloc(count, sizeof(WGPUAdapter));
    if (!found->adapters) return pt_fail_memory(error);
    found->count = (int)pt_wgpu.InstanceEnumerateAdapters(instance, NULL, found->adapters);
    sort_by_rank(found->adapters, found->count);
    return true;
}

static const WGPUFeatureName subgroups_feature = (WGPUFeatureName)WGPUNativeFeature_Subgroup;

static pt_gpu_adapter describe(WGPUAdapter adapter, WGPULimits *limits) {
    WGPUAdapterInfo info = {0};
    pt_wgpu.AdapterGetInfo(adapter, &info);
    pt_wgpu.AdapterGetLimits(adapter, limits);
    pt_gpu_adapter described = {
        .software = info.adapterType == WGPUAdapterType_CPU,
        .max_buffer_bytes = limits->maxBufferSize,
        .max_binding_bytes = limits->maxStorageBufferBindingSize,
        .max_workgroup_bytes = limits->maxComputeWorkgroupStorageSize,
        .max_invocations = limits->maxComputeInvocationsPerWorkgroup,
        .max_groups = limits->maxComputeWorkgroupsPerDimension,
        .features = (pt_wgpu.AdapterHasFeature(adapter, subgroups_feature) ? PT_GPU_SUBGROUPS : 0) |
                    (pt_wgpu.AdapterHasFeature(adapter, WGPUFeatureName_ShaderF16) ? PT_GPU_F16 : 0),
    };
    snprintf(described.name, sizeof described.name, "%.*s", pt_native_text_length(info.device),
             info.device.data);
    pt_wgpu.AdapterInfoFreeMembers(info);
    return described;
}

bool pt_gpu_native_list(pt_gpu_adapter adapters[PT_GPU_MAX_ADAPTERS], int *count, pt_error *error) {
    listing found = {0};
    bool ok = find_adapters(&found, error);
    *count = pt_min(found.count, PT_GPU_MAX_ADAPTERS);
    for (int i = 0; i < *count; i++) adapters[i] = describe(found.adapters[i], &(WGPULimits){0});
    release_listing(&found);
    return ok;
}

static pt_gpu_host *open_device(WGPUAdapter adapter, pt_error *error) {
    pt_native_device *native = calloc(1, sizeof *native);
    if (!native) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    WGPULimits limits = {0};
    native->host = (pt_gpu_host){.adapter = describe(adapter, &limits), .run = pt_native_run};
    native->timestamps = pt_wgpu.AdapterHasFeature(adapter, WGPUFeatureName_TimestampQuery);
    WGPUFeatureName features[3];
    size_t feature_count = 0;
    if (native->timestamps) features[feature_count++] = WGPUFeatureName_TimestampQuery;
    if (native->host.adapter.features & PT_GPU_SUBGROUPS) features[feature_count++] = subgroups_feature;
    if (native->host.adapter.features & PT_GPU_F16) features[feature_count++] = WGPUFeatureName_ShaderF16;
    WGPUDeviceDescriptor descriptor = {
        .requiredFeatureCount = feature_count,
        .requiredFeatures = features,
        .requiredLimits = &limits,
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                   .callback = on_lost,
                                   .userdata1 = native},
        .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = native},
    };
    /* wgpu-native answers before it returns. */
    WGPURequestDeviceCallbackInfo answer = {
        .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = native};
    pt_wgpu.AdapterRequestDevice(adapter, &descriptor, answer);
    if (!native->device) {
        pt_error_set(error, PT_UNAVAILABLE, "%s", native->failure.text);
        free(native);
        return NULL;
    }
    native->queue = pt_wgpu.DeviceGetQueue(native->device);
    return &native->host;
}

pt_gpu_host *pt_gpu_native_open(int index, pt_error *error) {
    listing found = {0};
    pt_gpu_host *host = NULL;
    if (find_adapters(&found, error)) {
        if (index >= 0 && index < found.count)
            host = open_device(found.adapters[index], error);
        else
            pt_error_set_field(error, "adapter", "is %d; this machine has adapters 0 to %d", index,
                               found.count - 1);
    }
    release_listing(&found);
    return host;
}

void pt_gpu_native_close(pt_gpu_host *host) {
    pt_native_device *native = (pt_native_device *)host;
    if (!native) return;
    pt_native_release_pipelines(native);
    pt_wgpu.QueueRelease(native->queue);
    pt_wgpu.DeviceRelease(native->device);
    free(native);
}
