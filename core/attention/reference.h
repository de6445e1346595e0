/* Attention in float64 over the stored values, written to be plainly right. Kernels are judged by it. */
#pragma once

#include "attention/problem.h"

/* Computes one query's output, v_dim values. Ignores problem->out. */
void pt_reference_row(const pt_attention *problem, int batch, int head, int query, double *out);
