/* How numbers reach a shader. */
#pragma once

#include <assert.h>
#include <string.h>

#include "attention/problem.h"

/* The file of shaders/ that defines `Stored`, four elements in this storage, with `widen` and `narrow`. q8_0
 * has none, since its elements lie in blocks. */
static inline const char *pt_gpu_storage_file(pt_storage storage) {
    assert(storage != PT_STORAGE_Q8_0);
    if (storage == PT_STORAGE_F16) return "stored_f16.wgsl";
    return storage == PT_STORAGE_BF16 ? "stored_bf16.wgsl" : "stored_f32.wgsl";
}

/* For an argument that the shader reads with bitcast<f32>. */
static inline uint32_t pt_gpu_float_word(float value) {
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}
