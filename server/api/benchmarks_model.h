/* Finds the attention layers of a benchmark's `model`. */
#pragma once

#include "formats/bench_model.h"
#include "formats/json_in.h"

/* `overrides` may be NULL. `projects`: the whole operator is timed. `found` arrives zeroed. */
bool pt_bench_model_read(const cJSON *model, const cJSON *overrides, bool projects, pt_bench_model *found,
                         pt_error *error);
