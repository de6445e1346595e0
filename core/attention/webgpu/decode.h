/* Flash attention for a few queries over many keys. A few queries cannot fill a GPU, so the keys are split
 * among workgroups (shaders/decode.wgsl) and a second pass merges their parts (shaders/merge.wgsl). It is
 * right for any number of rows, but every eight read the cache anew. */
#pragma once

#include "attention/webgpu/places.h"
#include "attention/webgpu/plan.h"
#include "attention/webgpu/tile.h"

pt_gpu_tile pt_gpu_decode_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape);

void pt_gpu_add_decode(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places);
