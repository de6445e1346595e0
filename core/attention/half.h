/* The two 16-bit float formats, in plain C for any compiler. Narrowing rounds to the nearest even. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t pt_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float pt_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float pt_f16_widen(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fffu;
    if (magnitude < 0x400) return pt_bits_float(sign | pt_float_bits((float)magnitude * 0x1p-24f));
    uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    return pt_bits_float(sign | ((magnitude << 13) + (rebias << 23)));
}

static inline uint16_t pt_f16_narrow(float value) {
    uint32_t sign = pt_float_bits(value) >> 16 & 0x8000;
    float size = fabsf(value);
    if (isnan(value)) return (uint16_t)(sign | 0x7e00);
    if (size >= 65520) return (uint16_t)(sign | 0x7c00);
    if (size < 0x1p-14f) return (uint16_t)(sign | (uint32_t)lrintf(size * 0x1p24f));
    uint32_t bits = pt_float_bits(size) - ((127u - 15) << 23);
    return (uint16_t)(sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13);
}

static inline float pt_bf16_widen(uint16_t half) {
    return pt_bits_float((uint32_t)half << 16);
}

static inline uint16_t pt_bf16_narrow(float value) {
    uint32_t bits = pt_float_bits(value);
    if (isnan(value)) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
