/* AVX-512 with VNNI, whose dot product takes one side unsigned. */
#include "attention/cpu/body/isa/avx512.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 128 };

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
