/* What quantised weights are multiplied with on a CPU: inputs rounded to 8 bits in groups of 32, as in
 * llama.cpp, so that the sums are of integers. */
#pragma once

#include "kernels/blocks.h"

typedef struct {
    int8_t levels[PT_GROUP_VALUES]; /* from -127 to 127 */
    float scale;
    float total, half_totals[2]; /* of the rounded values, by which a weight's offset is taken out at once */
} pt_input_group;

void pt_round_inputs(const float *values, int groups, pt_input_group *rounded);
