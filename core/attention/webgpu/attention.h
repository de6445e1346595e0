/* Attention as passes of a plan. */
#pragma once

#include "attention/webgpu/places.h"
#include "attention/webgpu/plan.h"
#include "attention/webgpu/tile.h"

/* Before its addends, which may be any f32 (shaders/softmax.wgsl). */
#define PT_GPU_LARGEST_SCORE 0x1p124

/* Takes the shape, strides and lengths from `problem`, and the tensors from `places`. The problem's data
 * pointers are not followed: they only say which addends there are. Calls in one plan share their shaders and
 * their scratch memory. */
void pt_gpu_add_attention(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                          pt_kernel kernel);

/* Which shaders that picks, also in words; their tile; and the pt_gpu_feature bits that they can use. */
bool pt_gpu_is_decode(const pt_attention_shape *shape, pt_kernel kernel);
const char *pt_gpu_attention_name(const pt_attention_shape *shape, pt_kernel kernel);
pt_gpu_tile pt_gpu_attention_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape,
                                  pt_kernel kernel);
unsigned pt_gpu_attention_features(const pt_attention_shape *shape, pt_kernel kernel);
