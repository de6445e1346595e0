/* AVX2, whose product of bytes takes one side unsigned and gives 16-bit sums of pairs. */
#include "attention/cpu/body/isa/avx2.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 0 };

INLINE void load_words(const char *at, size_t stride, vec_bits words[4]) {
    __m256i rows[4];
    UNROLLED for (size_t i = 0; i < 4; i++) {
        rows[i] =
            _mm256_loadu2_m128i((const __m128i *)(at + (i + 4) * stride), (const __m128i *)(at + i * stride));
    }
    __m256i low[] = {_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpacklo_epi32(rows[2], rows[3])};
    __m256i high[] = {_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3])};
    words[0] = (vec_bits)_mm256_unpacklo_epi64(low[0], low[1]);
    words[1] = (vec_bits)_mm256_unpackhi_epi64(low[0], low[1]);
    words[2] = (vec_bits)_mm256_unpacklo_epi64(high[0], high[1]);
    words[3] = (vec_bits)_mm256_unpackhi_epi64(high[0], high[1]);
}

INLINE vec widen_low_f16(vec_bits words) {
    __m256i low = (__m256i)(words & 0xffff);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

INLINE vec_bits look_up_bytes(const uint8_t table[16], vec_bits words) {
    return (vec_bits)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
                                         (__m256i)words);
}

/* Small levels can be summed in 16 bits for several words before they are widened. */
INLINE vec_ints dot_levels(const vec_bits *levels, const int8_t *inputs, int count, int largest) {
    const int run = largest == ANY_LEVEL ? 1 : INT16_MAX / (2 * 127 * largest);
    vec_ints sums = {0};
    __m256i narrow = _mm256_setzero_si256();
    UNROLLED for (int i = 0; i < count; i++) {
        __m256i level = (__m256i)levels[i], x = _mm256_set1_epi32(four_inputs(inputs, i));
        __m256i pairs = largest == ANY_LEVEL
                            ? _mm256_maddubs_epi16(_mm256_abs_epi8(level), _mm256_sign_epi8(x, level))
                            : _mm256_maddubs_epi16(level, x);
        narrow = i % run ? _mm256_add_epi16(narrow, pairs) : pairs;
        if (i % run == run - 1 || i == count - 1)
            sums += (vec_ints)_mm256_madd_epi16(narrow, _mm256_set1_epi16(1));
    }
    return sums;
}

#include "kernels/cpu/body/products_body.h"

const pt_products pt_products_avx2 = PT_PRODUCTS("avx2");
