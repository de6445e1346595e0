/* What quantised weights are multiplied with on a CPU: inputs rounded to 8 bits in groups of 32, as in
 * llama.cpp, so that the sums are of integers. */
#pragma once

#include "kernels/blocks.h"

typedef struct {
    int8_t levels[PT_GROUP_VALUES]; /* from -127 to 127 */
    float scale;
    float total;           /* of the rounded values, by which the weights' offset is taken out at once */
    float half_offsets[2]; /* each half's total times -PT_Q6_K_MIDDLE */
} pt_input_group;

void pt_round_inputs(const float *values, int groups, pt_input_group *rounded);
