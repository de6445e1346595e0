/* The whole operator as the WebGPU benchmark (gpu_bench.h) plans it. */
#pragma once

#include "measure/operator_workload.h"

/* The plan reads back the rows that pt_operator_error takes. */
void pt_gpu_operator_lay_out(pt_gpu_plan *plan, const pt_bench_case *bench);
