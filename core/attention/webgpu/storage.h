/* How numbers reach a shader. */
#pragma once

#include <string.h>

#include "attention/problem.h"
#include "attention/webgpu/plan.h"

/* The file of shaders/ that defines `Stored`, four elements in this storage, with `widen` and `narrow`. */
static inline const char *pt_gpu_storage_file(pt_gpu_plan *plan, pt_storage storage) {
    if (storage == PT_STORAGE_F16) return "stored_f16.wgsl";
    if (storage == PT_STORAGE_BF16) return "stored_bf16.wgsl";
    if (storage != PT_STORAGE_F32)
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED, "WebGPU has no kernel for kv %s; it takes f32, f16 or bf16",
                         pt_storage_names[storage]);
    return "stored_f32.wgsl";
}

/* For an argument that the shader reads with bitcast<f32>. */
static inline uint32_t pt_gpu_float_word(float value) {
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}
