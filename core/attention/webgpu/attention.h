/* Attention as passes of a plan. */
#pragma once

#include "attention/webgpu/places.h"
#include "attention/webgpu/plan.h"

/* Takes the shape, strides and lengths from `problem`, and the tensors from `places`. The problem's data
 * pointers are not followed: they only say which addends there are. */
void pt_gpu_add_attention(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                          pt_kernel kernel);

/* Which shaders that picks, in words, and the pt_gpu_feature bits that they can use. */
const char *pt_gpu_attention_name(const pt_attention_shape *shape, pt_kernel kernel);
unsigned pt_gpu_attention_features(const pt_attention_shape *shape, pt_kernel kernel);
