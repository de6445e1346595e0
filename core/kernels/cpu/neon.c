/* NEON with the dot product of ARMv8.2, which takes both sides signed. */
#include "attention/cpu/body/isa/neon.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 0 };

INLINE vec_bits look_up_bytes(const uint8_t table[16], vec_bits words) {
    return vreinterpretq_u32_u8(vqtbl1q_u8(vld1q_u8(table), vreinterpretq_u8_u32(words)));
}

INLINE vec_ints dot_levels(const vec_bits *levels, const int8_t *inputs, int count, int largest) {
    (void)largest;
    int32x4_t sums = vdupq_n_s32(0);
    UNROLLED for (size_t i = 0; i < (size_t)count; i += 4) {
        int8x16_t x = vld1q_s8(inputs + 4 * i);
        sums = vdotq_laneq_s32(sums, vreinterpretq_s8_u32(levels[i]), x, 0);
        sums = vdotq_laneq_s32(sums, vreinterpretq_s8_u32(levels[i + 1]), x, 1);
        sums = vdotq_laneq_s32(sums, vreinterpretq_s8_u32(levels[i + 2]), x, 2);
        sums = vdotq_laneq_s32(sums, vreinterpretq_s8_u32(levels[i + 3]), x, 3);
    }
    return sums;
}

#include "kernels/cpu/body/products_body.h"

const pt_products pt_products_neon = PT_PRODUCTS("neon");
