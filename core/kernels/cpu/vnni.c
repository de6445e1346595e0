/* AVX-512 with VNNI, whose dot product takes one side unsigned. */
#include "attention/cpu/body/isa/avx512.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 128 };

INLINE __m512i load_quarters(const char *at, size_t stride) {
    __m512i all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)at));
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(at + stride)), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(at + 2 * stride)), 2);
    return _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(at + 3 * stride)), 3);
}

INLINE void load_words(const char *at, size_t stride, vec_bits words[4]) {
    __m512i rows[4];
    UNROLLED for (size_t i = 0; i < 4; i++) rows[i] = load_quarters(at + i * stride, 4 * stride);
    __m512i low[] = {_mm512_unpacklo_epi32(rows[0], rows[1]), _mm512_unpacklo_epi32(rows[2], rows[3])};
    __m512i high[] = {_mm512_unpackhi_epi32(rows[0], rows[1]), _mm512_unpackhi_epi32(rows[2], rows[3])};
    words[0] = (vec_bits)_mm512_unpacklo_epi64(low[0], low[1]);
    words[1] = (vec_bits)_mm512_unpackhi_epi64(low[0], low[1]);
    words[2] = (vec_bits)_mm512_unpacklo_epi64(high[0], high[1]);
    words[3] = (vec_bits)_mm512_unpackhi_epi64(high[0], high[1]);
}

INLINE vec widen_low_f16(vec_bits words) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)words));
}

INLINE vec_bits look_up_bytes(const uint8_t table[16], vec_bits words) {
    return (vec_bits)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table)),
                                         (__m512i)words);
}

INLINE vec_ints dot_levels(const vec_bits *levels, const int8_t *inputs, int count, int largest) {
    (void)largest;
    __m512i sums = _mm512_setzero_si512();
    UNROLLED for (int i = 0; i < count; i++) {
        sums = _mm512_dpbusd_epi32(sums, (__m512i)levels[i], _mm512_set1_epi32(four_inputs(inputs, i)));
    }
    return (vec_ints)sums;
}

#include "kernels/cpu/body/products_body.h"

const pt_products pt_products_vnni = PT_PRODUCTS("avx512 vnni");
