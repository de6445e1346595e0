/* The tensors of a CPU benchmark: seeded values of unit variance, K and V apart and head-major, as an
 * engine that appends a row to each head would keep them.
 *
 * Between two steps of a real model, every other layer and all the weights pass through the processor's
 * caches. So a case with a past gets enough copies of its cache that each call finds its own in main
 * memory. */
#pragma once

#include "attention/problem.h"
#include "base/error.h"

/* Rotating through this much defeats the CPU's caches. */
#ifndef PT_COLD_BYTES
#define PT_COLD_BYTES (512.0 * 1024 * 1024)
#endif

/* Values are uniform, so their variance of 1 bounds them: the root of 3, rounded up to a bf16. */
#define PT_WORKLOAD_LARGEST_VALUE 1.734375

typedef struct {
    pt_attention problem;
    char *memory, *caches;
    size_t copy_bytes, copy_count, copy;
} pt_cpu_workload;

double pt_cpu_workload_bytes(const pt_attention_shape *shape);

/* The output starts cleared. Beside a bf16 cache Q's values are bf16 too, as a bf16 model's are. */
bool pt_cpu_workload_create(const pt_attention_shape *shape, pt_cpu_workload *workload, pt_error *error);
void pt_cpu_workload_free(pt_cpu_workload *workload);

/* Fills the output with NaN, so that a row that is never written shows. */
void pt_cpu_workload_clear(pt_cpu_workload *workload);

/* Points the problem at the next copy of the cache. */
void pt_cpu_workload_rotate(pt_cpu_workload *workload);

/* The output's largest distance from the float64 reference: over every row of a small problem, and over
 * rows spread through a large one. Infinite if any row at all is not finite. */
double pt_cpu_workload_error(const pt_cpu_workload *workload);
