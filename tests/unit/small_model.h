/* A model and a device with round numbers, for tests of the cost core. */
#pragma once

#include "place/setup.h"

enum { LAYERS = 16, HIDDEN = 2048, VOCAB = 32000, EXPERTS = 16, TOP_K = 2, WIDTH = 8192 };

/* Each layer is attention and then a dense MLP or experts, all in bf16. The caller frees it. */
pt_model *small_model(pt_block_kind feed_forward);

/* One device of 100 GB, 100 GB/s and 1 PFLOP/s. */
pt_setup small_setup(const char *engine);
