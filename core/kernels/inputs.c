#include "kernels/inputs.h"

#include <float.h>
#include <math.h>

#include "attention/half.h"

enum { HALF = PT_GROUP_VALUES / 2 };

/* Adding this leaves the nearest whole number in a float's low bits, in a way that compilers vectorise. */
static const float ROUNDER = 0x1.8p23f;

static void round_group(const float *values, pt_input_group *group) {
    float largest = 128 * FLT_MIN; /* so that a group of zeros divides by something */
#pragma omp simd reduction(max : largest)
    for (int i = 0; i < PT_GROUP_VALUES; i++)
        largest = largest > fabsf(values[i]) ? largest : fabsf(values[i]);

    float inverse = 127 / largest;
    int sums[2];
    for (int half = 0; half < 2; half++) {
        int sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = half * HALF; i < (half + 1) * HALF; i++) {
            int8_t level = (int8_t)pt_float_bits(values[i] * inverse + ROUNDER);
            group->levels[i] = level;
            sum += level;
        }
        sums[half] = sum;
    }
    group->scale = largest / 127;
    group->total = group->scale * (float)(sums[0] + sums[1]);
    for (int half = 0; half < 2; half++)
        group->half_offsets[half] = group->scale * (float)(-PT_Q6_K_MIDDLE * sums[half]);
}

void pt_round_inputs(const float *values, int groups, pt_input_group *rounded) {
    for (int i = 0; i < groups; i++) round_group(values + (size_t)i * PT_GROUP_VALUES, &rounded[i]);
}
