/* Attention as tiled matrix products (shaders/tile.wgsl). The flash kernel and the unfused one are made of
 * the same tiles, so all that sets them apart is whether the scores travel through memory. */
#pragma once

#include "attention/webgpu/attention.h"

/* Uses the features that the plan allows. */
void pt_gpu_add_prefill(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places);

/* Three passes: scores, softmax and P V. */
void pt_gpu_add_unfused(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places);
