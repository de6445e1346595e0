/* No intrinsics. It is for any other processor, and is not tuned, so its loops stay small. */
#ifndef PT_KEEP_LOOPS
#define PT_KEEP_LOOPS
#endif
#include "attention/cpu/body/isa/portable.h"
#include "kernels/cpu/body/integers.h"

enum { LEVEL_BIAS = 0 };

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
