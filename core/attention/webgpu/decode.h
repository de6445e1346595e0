/* Flash attention for a few queries over many keys. A few queries cannot fill a GPU, so the keys are split
 * among workgroups (shaders/decode.wgsl) and a second pass merges their parts (shaders/merge.wgsl). It is
 * right for any number of queries, but each reads the cache anew. */
#pragma once

#include "attention/webgpu/places.h"
#include "attention/webgpu/plan.h"

void pt_gpu_add_decode(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places);
