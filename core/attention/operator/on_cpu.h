/* An operator on the CPU. */
#pragma once

#include "attention/cpu/cpu.h"
#include "attention/operator/operator.h"

/* Fills the caches and the output, and allocates nothing. The plan is for the operator's shape, and was made
 * with these options, which are resolved. */
void pt_cpu_operate(pt_cpu_plan *plan, pt_cpu_options options, const pt_operator *op,
                    const pt_operator_memory *memory);
