/* AVX2 with FMA and F16C. */
#pragma once

#include <immintrin.h>

enum { LANES = 8, REGISTERS = 16 };
#include "attention/cpu/body/types.h"

INLINE vec vec_splat(float x) {
    return _mm256_set1_ps(x);
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

INLINE bool vec_any_above(vec a, vec b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

INLINE vec vec_from_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE vec vec_from_bf16(const void *from) {
    return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
}

INLINE vec vec_from_i8(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}

INLINE vec vec_splat_f16(uint16_t half) {
    return _mm256_cvtph_ps(_mm_set1_epi16((short)half));
}

/* Within each half: a0+a2, a1+a3, b0+b2, b1+b3. A blend can run on any pipe; a shuffle cannot. */
INLINE vec fold_pairs(vec a, vec b) {
    return _mm256_blend_ps(a, b, 0xcc) + _mm256_shuffle_ps(a, b, 0x4e);
}

INLINE vec fold_four(const vec *v) {
    vec low = fold_pairs(v[0], v[1]), high = fold_pairs(v[2], v[3]);
    return _mm256_shuffle_ps(low, high, 0x88) + _mm256_shuffle_ps(low, high, 0xdd);
}

INLINE vec vec_sums(const vec *v) {
    vec low = fold_four(v), high = fold_four(v + 4);
    return _mm256_blend_ps(low, high, 0xf0) + _mm256_permute2f128_ps(low, high, 0x21);
}

INLINE vec vec_quad_sums(const vec *v) {
    return _mm256_blend_ps(v[0], v[1], 0xf0) + _mm256_permute2f128_ps(v[0], v[1], 0x21);
}

INLINE vec vec_swap_ones(vec a) {
    return (vec)_mm256_shuffle_epi32((__m256i)a, 0xb1);
}

INLINE vec vec_swap_twos(vec a) {
    return (vec)_mm256_shuffle_epi32((__m256i)a, 0x4e);
}
