/* The grids of a split (split.h): their shaders, their views of each tensor, and the merge. */
#pragma once

#include "attention/webgpu/split.h"

/* A grid whose views so far are the key ranges and the result. `constants` and the NULL-ended `files` follow
 * those that all kernels share. */
pt_gpu_grid pt_gpu_split_grid(pt_gpu_plan *plan, const pt_gpu_split *split, const char *constants,
                              const char *const *files);

/* These append the views of Q, K and the addends, and of V. */
void pt_gpu_view_keys(const pt_gpu_split *split, pt_gpu_grid *grid);
void pt_gpu_view_values(const pt_gpu_split *split, pt_gpu_grid *grid);

/* One f32 for each query head, query and key; `place` is that of the split's first key. */
pt_gpu_view pt_gpu_score_view(const pt_gpu_split *split, pt_gpu_place place, const pt_rows *rows);

void pt_gpu_add_merge(pt_gpu_plan *plan, const pt_gpu_split *split);
