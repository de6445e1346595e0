/* The formats of weights that the kernels multiply, in ggml's block layouts. A row of a matrix is whole
 * blocks, end to end. Scales are f16 unless they say otherwise. */
#pragma once

#include "base/format.h"

enum { PT_GROUP_VALUES = 32, PT_SUPER_VALUES = 256, PT_Q6_K_MIDDLE = 32 };

/* In all of these, byte i of `nibbles` has value i in its low half and value i + 16 in its high half. */
typedef struct {
    uint16_t scale;
    uint8_t nibbles[16]; /* less 8 */
} pt_q4_0_block;

typedef struct {
    uint16_t scale, least;
    uint8_t nibbles[16];
} pt_q4_1_block;

typedef struct {
    uint16_t scale;
    uint8_t fifths[4];   /* bit i is the fifth bit of value i */
    uint8_t nibbles[16]; /* less 16 */
} pt_q5_0_block;

typedef struct {
    uint16_t scale, least;
    uint8_t fifths[4];
    uint8_t nibbles[16];
} pt_q5_1_block;

typedef struct {
    uint8_t exponent;    /* of the scale, plus 127 */
    uint8_t nibbles[16]; /* E2M1 */
} pt_mxfp4_block;

/* Twice the value of each E2M1 nibble. */
#define PT_MXFP4_DOUBLED(plus)                                                                               \
    (plus), (plus) + 1, (plus) + 2, (plus) + 3, (plus) + 4, (plus) + 6, (plus) + 8, (plus) + 12, (plus),     \
        (plus)-1, (plus)-2, (plus)-3, (plus)-4, (plus)-6, (plus)-8, (plus)-12

/* Eight groups of 32, each with a 6-bit factor of `scale` and another of `offset`, which is taken away. */
typedef struct {
    uint16_t scale, offset;
    uint8_t factors[12];
    uint8_t nibbles[4][32]; /* group 2n in the low halves of run n, and group 2n + 1 in the high halves */
} pt_q4_k_block;

typedef struct {
    uint16_t scale, offset;
    uint8_t factors[12];
    uint8_t fifths[32]; /* bit g of byte i is the fifth bit of value i of group g */
    uint8_t nibbles[4][32];
} pt_q5_k_block;

/* Two halves of four groups. Group g of a half has its nibbles in run g % 2, the high ones from g = 2, and
 * its top two bits at bit 2g of `tops`. Values are less 32, and each 16 have a factor of `scale`. */
typedef struct {
    uint8_t nibbles[2][2][32];
    uint8_t tops[2][32];
    int8_t factors[16];
    uint16_t scale;
} pt_q6_k_block;

/* All are 0 for a type that has no kernel. A float is a block of one. */
typedef struct {
    int values, bytes;
    int scales, scale_bytes, first_scale; /* the floats in it, which lie together from that offset */
} pt_block_size;
pt_block_size pt_block_size_of(pt_type type);

/* Widens `blocks` blocks, one value at a time. This is what the kernels are held to. */
void pt_blocks_widen(pt_type type, const void *from, int blocks, double *values);
