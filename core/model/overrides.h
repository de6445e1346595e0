/* What-ifs on any model. */
#pragma once

#include "model/model.h"

enum { PT_KEEP = -1 };

/* Each is a new value or PT_KEEP. */
typedef struct {
    int layers, hidden, vocab;
    int heads, kv_heads, head_dim, window;
    int window_ratio, kv_rank, rope_dim;
    int mlp_width, expert_width, experts, top_k;
} pt_overrides;

/* Fails, leaving a model fit only to be freed, if an override applies to no block or breaks one. */
bool pt_model_override(pt_model *model, const pt_overrides *overrides, pt_error *error);
