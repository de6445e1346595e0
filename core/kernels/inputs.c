#include "kernels/inputs.h"

#include <float.h>
#include <math.h>

void pt_round_inputs(const float *values, int groups, pt_input_group *rounded) {
    for (pt_input_group *group = rounded; group < rounded + groups; group++, values += PT_GROUP_VALUES) {
        float largest = 128 * FLT_MIN; /* so that a group of zeros divides by something */
        for (int i = 0; i < PT_GROUP_VALUES; i++) largest = fmaxf(largest, fabsf(values[i]));
        int sums[2] = {0};
        for (int i = 0; i < PT_GROUP_VALUES; i++) {
            group->levels[i] = (int8_t)lrintf(values[i] * (127 / largest));
            sums[i / 16] += group->levels[i];
        }
        group->scale = largest / 127;
        group->total = group->scale * (float)(sums[0] + sums[1]);
        for (int half = 0; half < 2; half++) group->half_totals[half] = group->scale * (float)sums[half];
    }
}
