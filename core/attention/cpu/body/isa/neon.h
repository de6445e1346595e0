/* NEON, as every 64-bit ARM processor has it. */
#pragma once

#include <arm_neon.h>

enum { LANES = 4, REGISTERS = 32 };
#include "attention/cpu/body/types.h"

INLINE vec vec_splat(float x) {
    return vdupq_n_f32(x);
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_max(vec a, vec b) {
    return vmaxq_f32(a, b);
}

INLINE bool vec_any_above(vec a, vec b) {
    return vmaxvq_u32(vcgtq_f32(a, b));
}

INLINE vec vec_from_f16(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE vec vec_from_bf16(const uint16_t *from) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(from), 16));
}

INLINE vec vec_from_i8(const int8_t *from) {
    uint32_t bytes; /* vld1_s8 would read eight */
    __builtin_memcpy(&bytes, from, sizeof bytes);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes)))));
}

INLINE vec vec_splat_f16(uint16_t half) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(half)));
}

INLINE vec vec_sums(const vec *v) {
    return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
}

INLINE vec vec_quad_sums(const vec *v) {
    return v[0];
}

INLINE vec vec_swap_ones(vec a) {
    return vrev64q_f32(a);
}

INLINE vec vec_swap_twos(vec a) {
    return vextq_f32(a, a, 2);
}
