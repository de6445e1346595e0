/* WebGPU adapters, plans and outcomes, as they travel to and from a browser (see web/js/gpu/). */
#pragma once

#include "attention/webgpu/plan.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

bool pt_adapter_read(const cJSON *json, pt_gpu_adapter *adapter, pt_error *error);

void pt_plan_write(pt_out *out, const pt_gpu_plan *plan);

/* Fills the outcome, whose output must take exactly `output_bytes`. */
bool pt_outcome_read(const cJSON *json, uint64_t output_bytes, pt_gpu_outcome *outcome, pt_error *error);
