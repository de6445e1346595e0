/* No intrinsics: the compiler maps four lanes onto whatever its target has. */
#pragma once

#include "attention/half.h"

enum { LANES = 4, REGISTERS = 16 };
#include "attention/cpu/body/types.h"

INLINE vec vec_splat(float x) {
    return (vec){x, x, x, x};
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec choose(vec_bits where, vec a, vec otherwise) {
    return (vec)((where & (vec_bits)a) | (~where & (vec_bits)otherwise));
}

INLINE vec vec_max(vec a, vec b) {
    return choose((vec_bits)(a > b), a, b);
}

INLINE bool vec_any_above(vec a, vec b) {
    return a[0] > b[0] || a[1] > b[1] || a[2] > b[2] || a[3] > b[3];
}

INLINE vec vec_from_bf16(const uint16_t *from) {
    return (vec)((vec_bits){from[0], from[1], from[2], from[3]} << 16);
}

/* Moves the fields into place and lets a multiplication rebias the exponent, subnormals included. */
INLINE vec vec_from_f16(const uint16_t *from) {
    vec_bits high = (vec_bits)vec_from_bf16(from);
    vec size = (vec)(high << 1 >> 4) * 0x1p112f;
    vec_bits not_finite = (vec_bits)(size >= vec_splat(0x1p16f)) & 0x7f800000;
    return (vec)((vec_bits)size | not_finite | (high & 0x80000000));
}

INLINE vec vec_from_i8(const int8_t *from) {
    return (vec){from[0], from[1], from[2], from[3]};
}

INLINE vec vec_splat_f16(uint16_t half) {
    return vec_splat(pt_f16_widen(half));
}

INLINE vec fold(vec a, vec b) {
    return (vec){a[0], a[2], b[0], b[2]} + (vec){a[1], a[3], b[1], b[3]};
}

INLINE vec vec_sums(const vec *v) {
    return fold(fold(v[0], v[1]), fold(v[2], v[3]));
}

INLINE vec vec_quad_sums(const vec *v) {
    return v[0];
}

INLINE vec vec_swap_ones(vec a) {
    return (vec){a[1], a[0], a[3], a[2]};
}

INLINE vec vec_swap_twos(vec a) {
    return (vec){a[2], a[3], a[0], a[1]};
}
