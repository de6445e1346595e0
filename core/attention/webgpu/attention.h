/* Attention as passes of a plan. */
#pragma once

#include "attention/problem.h"
#include "attention/webgpu/plan.h"

/* Where a tensor starts on the GPU. */
typedef struct {
    int buffer;
    uint64_t offset_bytes;
} pt_gpu_place;

/* `out` needs a buffer of its own; the others may share. */
typedef struct {
    pt_gpu_place q, k, v, out, addends[PT_MAX_ADDENDS];
} pt_gpu_places;

/* Takes the shape, strides and lengths from `problem`, and the tensors from `places`. The problem's data
 * pointers are not followed: they only say which addends there are. */
void pt_gpu_add_attention(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                          pt_kernel kernel);

/* Which shaders that picks, in words, and the pt_gpu_feature bits that they can use. */
const char *pt_gpu_attention_name(const pt_attention_shape *shape, pt_kernel kernel);
unsigned pt_gpu_attention_features(const pt_attention_shape *shape, pt_kernel kernel);

/* Uploads the tensors, runs the kernel once and fills problem->out. `features` are those of the plan. */
bool pt_gpu_attend(pt_gpu_host *host, const pt_attention *problem, pt_kernel kernel, unsigned features,
                   pt_error *error);
