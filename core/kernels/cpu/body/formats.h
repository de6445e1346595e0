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

INLINE void load_nibbles(const row_walk *at, size_t offset, vec_bits levels[GROUP_WORDS]) {
    vec_bits words[4];
    load_block_words(at, offset, words);
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] = nibbles_of(words[i % 4], i / 4);
}

INLINE void load_run(const row_walk *at, size_t offset, vec_bits words[GROUP_WORDS]) {
    load_block_words(at, offset, words);
    load_block_words(at, offset + 16, words + 4);
}

/* The product puts bit k of four at bit 4 of byte k. */
INLINE void add_fifths(vec_bits fifths, vec_bits levels[GROUP_WORDS]) {
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] |=
        (fifths >> 4 * i & 15) * 0x02040810 & EACH_BYTE(16);
}

INLINE void add_q8_0(const row_walk *at) {
    vec_bits head[4], levels[GROUP_WORDS];
    load_block_words(at, 0, head);
    load_run(at, offsetof(pt_q8_0_block, values), levels);
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] ^= EACH_BYTE(LEVEL_BIAS);
    vec scale = widen_low_f16(head[0]);
    add_group(at, 0, levels, ANY_LEVEL, scale, scale * (float)LEVEL_BIAS);
}

INLINE void add_q4_0(const row_walk *at) {
    vec_bits head[4], levels[GROUP_WORDS];
    load_block_words(at, 0, head);
    load_nibbles(at, offsetof(pt_q4_0_block, nibbles), levels);
    vec scale = widen_low_f16(head[0]);
    add_group(at, 0, levels, 15, scale, scale * 8);
}

INLINE void add_q5_0(const row_walk *at) {
    vec_bits head[4], levels[GROUP_WORDS];
    load_block_words(at, 0, head);
    load_nibbles(at, offsetof(pt_q5_0_block, nibbles), levels);
    add_fifths(head[0] >> 16 | head[1] << 16, levels);
    vec scale = widen_low_f16(head[0]);
    add_group(at, 0, levels, 31, scale, scale * 16);
}

INLINE void add_q5_1(const row_walk *at) {
    vec_bits head[4], levels[GROUP_WORDS];
    load_block_words(at, 0, head);
    load_nibbles(at, offsetof(pt_q5_1_block, nibbles), levels);
    add_fifths(head[1], levels);
    add_group(at, 0, levels, 31, widen_low_f16(head[0]), -widen_low_f16(head[0] >> 16));
}

INLINE void add_mxfp4(const row_walk *at) {
    static const uint8_t doubled_plus_12[] = {PT_MXFP4_DOUBLED(12)};
    vec_bits head[4], levels[GROUP_WORDS];
    load_block_words(at, 0, head);
    load_nibbles(at, offsetof(pt_mxfp4_block, nibbles), levels);
    UNROLLED for (int i = 0; i < GROUP_WORDS; i++) levels[i] = look_up_bytes(doubled_plus_12, levels[i]);
    vec power = (vec)((head[0] & 255) << 23);
    add_group(at, 0, levels, 24, power * 0.5f, power * 6);
}

INLINE vec byte_of(vec_bits word, int index) {
    return from_ints((vec_ints)(word >> 8 * index & 255));
}

/* q4_k, or with the offset of its fifth bits q5_k. */
INLINE void add_k_block(const row_walk *at, size_t nibbles_offset, size_t fifths_offset) {
    vec_bits head[4], factors[2][2],
        fifths[GROUP_WORDS]; /* factors of [scale, offset][first four, last four] */
    load_block_words(at, 0, head);
    vec scale = widen_low_f16(head[0]), offset = widen_low_f16(head[0] >> 16);
    UNROLLED for (int which = 0; which < 2; which++) {
        factors[which][0] = head[1 + which] & EACH_BYTE(63);
        factors[which][1] = nibbles_of(head[3], which) | above_nibbles(head[1 + which], 6, 3);
    }
    if (fifths_offset) load_run(at, fifths_offset, fifths);

    UNROLLED for (int run = 0; run < 4; run++) {
        vec_bits words[GROUP_WORDS], levels[GROUP_WORDS];
        load_run(at, nibbles_offset + (size_t)run * PT_GROUP_VALUES, words);
        UNROLLED for (int group = 2 * run; group < 2 * run + 2; group++) {
            UNROLLED for (int i = 0; i < GROUP_WORDS; i++) {
                levels[i] = nibbles_of(words[i], group % 2);
                if (fifths_offset) levels[i] |= above_nibbles(fifths[i], group, 1);
            }
            add_group(at, group, levels, fifths_offset ? 31 : 15,
                      scale * byte_of(factors[0][group / 4], group % 4),
                      offset * byte_of(factors[1][group / 4], group % 4));
        }
    }
}

INLINE void add_q4_k(const row_walk *at) {
    add_k_block(at, offsetof(pt_q4_k_block, nibbles), 0);
}

INLINE void add_q5_k(const row_walk *at) {
    add_k_block(at, offsetof(pt_q5_k_block, nibbles), offsetof(pt_q5_k_block, fifths));
}

INLINE vec signed_byte_of(vec_bits word, int index) {
    return from_ints((vec_ints)(word << (24 - 8 * index)) >> 24);
}

/* Sixteen bytes of each of a half's three runs make the same sixteen values of its four groups. */
INLINE void add_q6_k(const row_walk *at) {
    vec_bits factors[4], tail[4];
    load_block_words(at, offsetof(pt_q6_k_block, factors), factors);
    load_block_words(at, sizeof(pt_q6_k_block) - 16, tail);
    vec scale = widen_low_f16(tail[3] >> 16);
    UNROLLED for (int quarter = 0; quarter < 4; quarter++) {
        size_t half = (size_t)quarter / 2, side = (size_t)quarter % 2;
        vec_bits tops[HALF_WORDS], words[HALF_WORDS], levels[HALF_WORDS];
        load_block_words(at, offsetof(pt_q6_k_block, tops) + 32 * half + 16 * side, tops);
        UNROLLED for (int run = 0; run < 2; run++) {
            load_block_words(at, 64 * half + 32 * (size_t)run + 16 * side, words);
            UNROLLED for (int group = run; group < 4; group += 2) {
                UNROLLED for (int i = 0; i < HALF_WORDS; i++) {
                    levels[i] = nibbles_of(words[i], group / 2) | above_nibbles(tops[i], 2 * group, 3);
                }
                int index = 4 * (int)half + group, factor = 2 * index + (int)side;
                add_half(at, index, (int)side, levels, 32,
                         scale * signed_byte_of(factors[factor / 4], factor % 4));
            }
        }
    }
}
