/* The whole operator as the CPU benchmark (cpu_bench.h) calls it. */
#pragma once

#include "attention/cpu/cpu.h"
#include "measure/operator_workload.h"

typedef struct {
    pt_operator op;
    pt_operator_memory memory;
    char *blocks; /* copies of one block of buffers */
    size_t block_bytes, block_count, block;
} pt_cpu_operator;

double pt_cpu_operator_bytes(const pt_bench_case *bench);

bool pt_cpu_operator_create(const pt_bench_case *bench, pt_cpu_operator *workload, pt_error *error);
void pt_cpu_operator_free(pt_cpu_operator *workload);

/* One call, on the next copy of the weights and the cache. */
void pt_cpu_operator_call(pt_cpu_operator *workload, pt_cpu_plan *plan, pt_cpu_options options);

/* Of the last call's output. Infinite if any of it is not finite. */
bool pt_cpu_operator_error(const pt_cpu_operator *workload, double *largest, pt_error *error);
