/* One block of each quantised format (kernels/blocks.h), four bytes at a time. */
#pragma once

#include "kernels/cpu/body/levels.h"

#define EACH_BYTE(value) ((value)*0x01010101U)

INLINE vec_bits nibbles_of(vec_bits word, int high) {
    return word >> 4 * high & EACH_BYTE(15);
}

/* Bits `from` and up of each byte, moved to bit 4, above a nibble. */
INLINE vec_bits above_nibbles(vec_bits word, int from, unsigned mask) {
    return (from < 4 ? word << (4 - from) : word >> (from - 4)) & EACH_BYTE(mask << 4);
}

INLINE void load_nibbles(const panel_walk *at, size_t offset, vec_bits levels[GROUP_WORDS]) {
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] = nibbles_of(word_at(at, offset, i % 4), i / 4);
}

/* The product puts bit k of four at bit 4 of byte k. GCC would make seven instructions of a known factor. */
INLINE void add_fifths(vec_bits fifths, vec_bits levels[GROUP_WORDS]) {
    vec_bits spread = (vec_bits)in_register((vec)((vec_bits){0} + 0x02040810));
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] |=
        (fifths >> 4 * i & 15) * spread & EACH_BYTE(16);
}

INLINE void add_q8_0(const panel_walk *at) {
    vec_bits levels[GROUP_WORDS];
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) {
        levels[i] = word_at(at, offsetof(pt_q8_0_block, values), i) ^ EACH_BYTE(LEVEL_BIAS);
    }
    vec scale = f16_at(at, offsetof(pt_q8_0_block, scale));
    add_group(at, 0, levels, ANY_LEVEL, scale, scale * (float)LEVEL_BIAS);
}

INLINE void add_q4_0(const panel_walk *at) {
    vec_bits levels[GROUP_WORDS];
    load_nibbles(at, offsetof(pt_q4_0_block, nibbles), levels);
    vec scale = f16_at(at, offsetof(pt_q4_0_block, scale));
    add_group(at, 0, levels, 15, scale, scale * 8);
}

INLINE void add_q4_1(const panel_walk *at) {
    vec_bits levels[GROUP_WORDS];
    load_nibbles(at, offsetof(pt_q4_1_block, nibbles), levels);
    add_group(at, 0, levels, 15, f16_at(at, offsetof(pt_q4_1_block, scale)),
              -f16_at(at, offsetof(pt_q4_1_block, least)));
}

INLINE void add_q5_0(const panel_walk *at) {
    vec_bits levels[GROUP_WORDS];
    load_nibbles(at, offsetof(pt_q5_0_block, nibbles), levels);
    add_fifths(word_at(at, offsetof(pt_q5_0_block, fifths), 0), levels);
    vec scale = f16_at(at, offsetof(pt_q5_0_block, scale));
    add_group(at, 0, levels, 31, scale, scale * 16);
}

INLINE void add_q5_1(const panel_walk *at) {
    vec_bits levels[GROUP_WORDS];
    load_nibbles(at, offsetof(pt_q5_1_block, nibbles), levels);
    add_fifths(word_at(at, offsetof(pt_q5_1_block, fifths), 0), levels);
    add_group(at, 0, levels, 31, f16_at(at, offsetof(pt_q5_1_block, scale)),
              -f16_at(at, offsetof(pt_q5_1_block, least)));
}

INLINE void add_mxfp4(const panel_walk *at) {
    static const uint8_t doubled_plus_12[] = {PT_MXFP4_DOUBLED(12)};
    vec_bits levels[GROUP_WORDS];
    load_nibbles(at, offsetof(pt_mxfp4_block, nibbles), levels);
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] = look_up_bytes(doubled_plus_12, levels[i]);
    vec_ints exponent = __builtin_convertvector(vec_from_i8((const int8_t *)at->block), vec_ints) & 255;
    vec power = (vec)(exponent << 23);
    add_group(at, 0, levels, 24, power * 0.5f, power * 6);
}

INLINE vec byte_of(vec_bits word, int index) {
    return from_ints((vec_ints)(word >> 8 * index & 255));
}

/* q4_k, or with the offset of its fifth bits q5_k. The two begin alike. */
INLINE void add_k_block(const panel_walk *at, size_t nibbles, size_t fifths) {
    vec scale = f16_at(at, offsetof(pt_q4_k_block, scale)),
        offset = f16_at(at, offsetof(pt_q4_k_block, offset));
    vec_bits factors[2][2]; /* of [the scale, the offset][the first four groups, the last] */
    UNROLLED for (int which = 0; which < 2; which++) {
        vec_bits own = word_at(at, offsetof(pt_q4_k_block, factors), which);
        factors[which][0] = own & EACH_BYTE(63);
        factors[which][1] =
            nibbles_of(word_at(at, offsetof(pt_q4_k_block, factors), 2), which) | above_nibbles(own, 6, 3);
    }
    UNROLLED for (int group = 0; group < PT_SUPER_VALUES / PT_GROUP_VALUES; group++) {
        vec_bits levels[GROUP_WORDS];
        UNROLLED for (int i = 0; i < GROUP_WORDS; i++) {
            levels[i] = nibbles_of(word_at(at, nibbles, group / 2 * GROUP_WORDS + i), group % 2);
            if (fifths) levels[i] |= above_nibbles(word_at(at, fifths, i), group, 1);
        }
        add_group(at, group, levels, fifths ? 31 : 15, scale * byte_of(factors[0][group / 4], group % 4),
                  offset * byte_of(factors[1][group / 4], group % 4));
    }
}

INLINE void add_q4_k(const panel_walk *at) {
    add_k_block(at, offsetof(pt_q4_k_block, nibbles), 0);
}

INLINE void add_q5_k(const panel_walk *at) {
    add_k_block(at, offsetof(pt_q5_k_block, nibbles), offsetof(pt_q5_k_block, fifths));
}

INLINE vec signed_byte_of(vec_bits word, int index) {
    return from_ints((vec_ints)(word << (24 - 8 * index)) >> 24);
}

INLINE void add_q6_k(const panel_walk *at) {
    vec scale = f16_at(at, offsetof(pt_q6_k_block, scale));
    UNROLLED for (int sixteen = 0; sixteen < PT_SUPER_VALUES / 16; sixteen++) {
        int half = sixteen / 8, group = sixteen / 2 % 4, first = sixteen % 2 * HALF_WORDS;
        vec_bits levels[HALF_WORDS];
        UNROLLED for (int i = 0; i < HALF_WORDS; i++) {
            vec_bits low = word_at(at, offsetof(pt_q6_k_block, nibbles),
                                   (2 * half + group % 2) * GROUP_WORDS + first + i);
            vec_bits top = word_at(at, offsetof(pt_q6_k_block, tops), half * GROUP_WORDS + first + i);
            levels[i] = nibbles_of(low, group / 2) | above_nibbles(top, 2 * group, 3);
        }
        vec factor = signed_byte_of(word_at(at, offsetof(pt_q6_k_block, factors), sixteen / 4), sixteen % 4);
        add_half(at, sixteen / 2, sixteen % 2, levels, scale * factor);
    }
}
