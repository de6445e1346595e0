/* An op's formula with the numbers put in, written from the coefficients that its cost comes from. */
#pragma once

#include "cost/ops.h"

enum { PT_FORMULA_BYTES = 1024 };

/* For all the ops of one row, such as "FLOPs = 32 × 1 token × 2 × 4096 in × 1024 out; bytes = ...". */
void pt_row_formula(const pt_ops *ops, int row, pt_run run, char out[PT_FORMULA_BYTES]);
