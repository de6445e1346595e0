/* No intrinsics. It is for any other processor, and is not tuned, so its loops stay small. */
#ifndef PT_KEEP_LOOPS
#define PT_KEEP_LOOPS
#endif
#include "attention/cpu/body/isa/portable.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 0 };

INLINE void load_words(const char *at, size_t stride, vec_bits words[4]) {
    uint32_t rows[LANES][4];
    for (size_t lane = 0; lane < LANES; lane++) memcpy(rows[lane], at + lane * stride, sizeof *rows);
    for (int i = 0; i < 4; i++) words[i] = (vec_bits){rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
}

INLINE vec widen_low_f16(vec_bits words) {
    return vec_from_f16(
        (const uint16_t[]){(uint16_t)words[0], (uint16_t)words[1], (uint16_t)words[2], (uint16_t)words[3]});
}

INLINE vec_bits look_up_bytes(const uint8_t table[16], vec_bits words) {
    uint8_t bytes[sizeof words];
    memcpy(bytes, &words, sizeof words);
    for (size_t i = 0; i < sizeof words; i++) bytes[i] = table[bytes[i]];
    memcpy(&words, bytes, sizeof words);
    return words;
}

INLINE vec_ints dot_levels(const vec_bits *levels, const int8_t *inputs, int count, int largest) {
    (void)largest;
    vec_ints sums = {0};
    for (int i = 0; i < 4 * count; i++)
        sums += ((vec_ints)(levels[i / 4] << (24 - i % 4 * 8)) >> 24) * inputs[i];
    return sums;
}

#include "kernels/cpu/body/products_body.h"

const pt_products pt_products_portable = PT_PRODUCTS("portable");
