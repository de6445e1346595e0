/* The what-if of how many layers have a sliding window for each that sees the whole sequence. */
#pragma once

#include "model/model.h"

/* The model's own, rounded down; with no full layer, all its windowed ones. Below 0 if it can have none. */
int pt_window_ratio(const pt_model *model);

/* Lays out the attention layers as `ratio` windowed ones, then a full one, and so on. With a `window` of
 * PT_KEEP they have the model's own, or a usual one and a warning. */
bool pt_model_interleave(pt_model *model, int ratio, int window, pt_error *error);
