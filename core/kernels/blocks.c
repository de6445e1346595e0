#include "kernels/blocks.h"

#include <assert.h>

#include "attention/half.h"
#include "attention/problem.h"

static int nibble(const uint8_t nibbles[16], int i) {
    return nibbles[i % 16] >> (i / 16 * 4) & 15;
}

static int five_bits(const uint8_t nibbles[16], const uint8_t fifths[4], int i) {
    return nibble(nibbles, i) | (fifths[i / 8] >> i % 8 & 1) << 4;
}

static double f32_value(const void *block, int i) {
    return ((const float *)block)[i];
}

static double f16_value(const void *block, int i) {
    return pt_f16_widen(((const uint16_t *)block)[i]);
}

static double bf16_value(const void *block, int i) {
    return pt_bf16_widen(((const uint16_t *)block)[i]);
}

static double q8_0_value(const void *block, int i) {
    const pt_q8_0_block *b = block;
    return (double)pt_f16_widen(b->scale) * b->values[i];
}

static double q4_0_value(const void *block, int i) {
    const pt_q4_0_block *b = block;
    return (double)pt_f16_widen(b->scale) * (nibble(b->nibbles, i) - 8);
}

static double q4_1_value(const void *block, int i) {
    const pt_q4_1_block *b = block;
    return (double)pt_f16_widen(b->scale) * nibble(b->nibbles, i) + pt_f16_widen(b->least);
}

static double q5_0_value(const void *block, int i) {
    const pt_q5_0_block *b = block;
    return (double)pt_f16_widen(b->scale) * (five_bits(b->nibbles, b->fifths, i) - 16);
}

static double q5_1_value(const void *block, int i) {
    const pt_q5_1_block *b = block;
    return (double)pt_f16_widen(b->scale) * five_bits(b->nibbles, b->fifths, i) + pt_f16_widen(b->least);
}

static double mxfp4_value(const void *block, int i) {
    static const int8_t doubled[] = {PT_MXFP4_DOUBLED(0)};
    const pt_mxfp4_block *b = block;
    return ldexp(doubled[nibble(b->nibbles, i)], b->exponent - 128);
}

/* `which` is 0 for the scale's factor and 1 for the offset's. The first four groups have theirs in the low
 * bits of a byte each; the others have a nibble in the last four bytes, below the bits that those left. */
static int k_factor(const uint8_t factors[12], int group, int which) {
    int own = factors[4 * which + group % 4];
    return group < 4 ? own & 63 : (factors[4 + group] >> 4 * which & 15) | own >> 6 << 4;
}

static double k_value(uint16_t scale, uint16_t offset, const uint8_t factors[12], int group, int level) {
    return (double)pt_f16_widen(scale) * k_factor(factors, group, 0) * level -
           (double)pt_f16_widen(offset) * k_factor(factors, group, 1);
}

static int k_nibble(const uint8_t nibbles[4][32], int i) {
    return nibbles[i / 64][i % 32] >> (i / 32 % 2 * 4) & 15;
}

static double q4_k_value(const void *block, int i) {
    const pt_q4_k_block *b = block;
    return k_value(b->scale, b->offset, b->factors, i / 32, k_nibble(b->nibbles, i));
}

static double q5_k_value(const void *block, int i) {
    const pt_q5_k_block *b = block;
    int level = k_nibble(b->nibbles, i) | (b->fifths[i % 32] >> i / 32 & 1) << 4;
    return k_value(b->scale, b->offset, b->factors, i / 32, level);
}

static double q6_k_value(const void *block, int i) {
    const pt_q6_k_block *b = block;
    int half = i / 128, group = i / 32 % 4;
    int low = b->nibbles[half][group % 2][i % 32] >> (group / 2 * 4) & 15;
    int top = b->tops[half][i % 32] >> 2 * group & 3;
    int multiple = b->factors[i / 16] * ((low | top << 4) - PT_Q6_K_MIDDLE);
    return (double)pt_f16_widen(b->scale) * multiple;
}

static const struct {
    pt_block_size size;
    double (*value)(const void *block, int i);
} layouts[PT_TYPE_COUNT] = {
    [PT_F32] = {{1, sizeof(float), 1, 4, 0}, f32_value},
    [PT_F16] = {{1, sizeof(uint16_t), 1, 2, 0}, f16_value},
    [PT_BF16] = {{1, sizeof(uint16_t), 1, 2, 0}, bf16_value},
    [PT_Q8_0] = {{PT_GROUP_VALUES, sizeof(pt_q8_0_block), 1, 2, 0}, q8_0_value},
    [PT_Q4_0] = {{PT_GROUP_VALUES, sizeof(pt_q4_0_block), 1, 2, 0}, q4_0_value},
    [PT_Q4_1] = {{PT_GROUP_VALUES, sizeof(pt_q4_1_block), 2, 2, 0}, q4_1_value},
    [PT_Q5_0] = {{PT_GROUP_VALUES, sizeof(pt_q5_0_block), 1, 2, 0}, q5_0_value},
    [PT_Q5_1] = {{PT_GROUP_VALUES, sizeof(pt_q5_1_block), 2, 2, 0}, q5_1_value},
    [PT_MXFP4] = {{PT_GROUP_VALUES, sizeof(pt_mxfp4_block), 1, 1, 0}, mxfp4_value},
    [PT_Q4_K] = {{PT_SUPER_VALUES, sizeof(pt_q4_k_block), 2, 2, 0}, q4_k_value},
    [PT_Q5_K] = {{PT_SUPER_VALUES, sizeof(pt_q5_k_block), 2, 2, 0}, q5_k_value},
    [PT_Q6_K] = {{PT_SUPER_VALUES, sizeof(pt_q6_k_block), 1, 2, offsetof(pt_q6_k_block, scale)}, q6_k_value},
};

pt_block_size pt_block_size_of(pt_type type) {
    return layouts[type].size;
}

void pt_blocks_widen(pt_type type, const void *from, int blocks, double *values) {
    pt_block_size size = layouts[type].size;
    assert(size.values);
    for (const char *block = from; blocks--; block += size.bytes)
        for (int i = 0; i < size.values; i++) *values++ = layouts[type].value(block, i);
}
