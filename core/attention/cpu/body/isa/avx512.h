/* AVX-512, foundation only. */
#pragma once

#include <immintrin.h>

enum { LANES = 16, REGISTERS = 32 };
#include "attention/cpu/body/types.h"

INLINE vec vec_splat(float x) {
    return _mm512_set1_ps(x);
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

INLINE bool vec_any_above(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
}

INLINE vec vec_from_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE vec vec_from_bf16(const void *from) {
    return (vec)((vec_bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16);
}

INLINE vec vec_from_i8(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
}

INLINE vec vec_splat_f16(uint16_t half) {
    return _mm512_cvtph_ps(_mm256_set1_epi16((short)half));
}

/* Within each quarter: the sums of neighbouring lanes of a, then of b. */
INLINE vec fold_lanes(vec a, vec b) {
    return _mm512_shuffle_ps(a, b, 0x88) + _mm512_shuffle_ps(a, b, 0xdd);
}

/* The sums of neighbouring quarters of a, then of b. */
INLINE vec fold_quarters(vec a, vec b) {
    return _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xdd);
}

INLINE vec fold_four(const vec *v) {
    return fold_lanes(fold_lanes(v[0], v[1]), fold_lanes(v[2], v[3]));
}

INLINE vec vec_sums(const vec *v) {
    return fold_quarters(fold_quarters(fold_four(v), fold_four(v + 4)),
                         fold_quarters(fold_four(v + 8), fold_four(v + 12)));
}

INLINE vec vec_quad_sums(const vec *v) {
    return fold_quarters(fold_quarters(v[0], v[1]), fold_quarters(v[2], v[3]));
}

INLINE vec vec_swap_ones(vec a) {
    return _mm512_shuffle_ps(a, a, 0xb1);
}

INLINE vec vec_swap_twos(vec a) {
    return _mm512_shuffle_ps(a, a, 0x4e);
}
