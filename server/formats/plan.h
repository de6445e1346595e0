/* WebGPU adapters, plans and outcomes, as they travel to and from a browser (see web/js/gpu/). */
#pragma once

#include "attention/webgpu/plan.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

/* Of an outcome's JSON, in which the output is base64. */
enum { PT_MAX_OUTCOME_BYTES = PT_GPU_MAX_OUTPUT_BYTES / 2 * 3 };

bool pt_adapter_read(const cJSON *json, pt_gpu_adapter *adapter, pt_error *error);

void pt_plan_write(pt_out *out, const pt_gpu_plan *plan);

/* Fills the outcome, whose output must take exactly `output_bytes`. */
bool pt_outcome_read(const cJSON *json, uint64_t output_bytes, pt_gpu_outcome *outcome, pt_error *error);
