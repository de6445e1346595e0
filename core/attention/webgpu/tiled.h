/* Attention as tiled matrix products (shaders/tile.wgsl). The flash kernel and the unfused one are made of
 * the same tiles, so all that sets them apart is whether the scores travel through memory. */
#pragma once

#include "attention/webgpu/places.h"
#include "attention/webgpu/plan.h"
#include "attention/webgpu/tile.h"

pt_gpu_tile pt_gpu_prefill_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape);

/* `features` are the pt_gpu_feature bits to use. */
void pt_gpu_add_prefill(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                        unsigned features);

/* Three passes: scores, softmax and P V. */
void pt_gpu_add_unfused(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places);
