/* Looks up a benchmark's `model`: for its attention layers, or whole. */
#pragma once

#include "api/api.h"
#include "jobs/stepped_model.h"

/* Fills in the model of a request that was read from `fields`, and that has one. With scope token it also
 * makes `stepped`, which the caller frees even after a failure. */
bool pt_bench_model_read(const pt_app *app, const cJSON *fields, pt_bench_request *request,
                         pt_stepped_model **stepped, pt_error *error);
