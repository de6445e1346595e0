/* AVX2, whose product of bytes takes one side unsigned and gives 16-bit sums of pairs. */
#include "attention/cpu/body/isa/avx2.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 0 };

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
