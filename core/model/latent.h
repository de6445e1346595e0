/* The what-if of latent attention, as DeepSeek's has it. */
#pragma once

#include "model/model.h"

/* Why the model's attention cannot be made latent; NULL if it can, or is. */
const char *pt_latent_obstacle(const pt_model *model);

/* Sets the widths of the cached vector and of its rotary part, either of which may be PT_KEEP. Attention that
 * was not latent keeps its heads and their size, and gains the rotary part beside it. */
bool pt_model_make_latent(pt_model *model, int kv_rank, int rope_dim, pt_error *error);
