/* The tensors of a benchmark of the whole operator, on any back end: a projection with its bias, an append to
 * the cache, then attention.
 *
 * Every value has 8 bits, so f32 sums the projection exactly in any order. The kernels and the reference then
 * round the same keys into the cache, and the output can be held to the tolerance of attention alone. */
#pragma once

#include "attention/operator/operator.h"
#include "attention/webgpu/random.h"
#include "measure/bench.h"

enum { PT_OPERATOR_CHECKED_ROWS = 16 };

/* For a case that has a projection. */
pt_operator pt_bench_operator(const pt_bench_case *bench);

/* What fills a buffer at the start. The seed is 0 where the operator fills it. */
pt_gpu_random pt_operator_random(const pt_operator *op, pt_operator_buffer buffer);
uint64_t pt_operator_random_values(const pt_operator *op, pt_operator_buffer buffer);

/* Whether calls rotate over copies of the buffer, to find it in main memory. */
bool pt_operator_is_cold(pt_operator_buffer buffer);

/* Where checked row `index` starts in the output, in bytes. */
uint64_t pt_operator_checked_row(const pt_operator *op, int index);

/* The largest distance of the checked rows, which lie end to end, from the float64 reference. */
bool pt_operator_error(const pt_operator *op, const float *rows, double *largest, pt_error *error);
