/* Vector operations built on an instruction set's primitives: loads of every storage, and exp. */
#pragma once

#include <string.h>

#include "attention/cpu/task.h"

INLINE vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
}

/* The size of `vectors` in a stored row. */
INLINE int stored_bytes(pt_storage storage, int vectors) {
    int values = vectors * LANES;
    if (storage == PT_STORAGE_Q8_0) return (values * (int)sizeof(pt_q8_0_block) - 1) / PT_Q8_0_VALUES + 1;
    return values * (storage == PT_STORAGE_F32 ? 4 : 2);
}

/* Vector `index` of the strip of a stored row that starts at `column`. A strip starts at a multiple of its
 * own width, a power of two, so the compiler can tell which of its vectors share a q8_0 scale. */
INLINE vec vec_load_stored(pt_storage storage, const char *row, size_t column, int index) {
    size_t offset = (size_t)index * LANES;
    switch (storage) {
    case PT_STORAGE_F16: return vec_from_f16((const uint16_t *)row + column + offset);
    case PT_STORAGE_BF16: return vec_from_bf16((const uint16_t *)row + column + offset);
    case PT_STORAGE_Q8_0: {
        const pt_q8_0_block *block =
            (const pt_q8_0_block *)row + column / PT_Q8_0_VALUES + offset / PT_Q8_0_VALUES;
        const int8_t *values = block->values + column % PT_Q8_0_VALUES + offset % PT_Q8_0_VALUES;
        return vec_from_i8(values) * vec_splat_f16(block->scale);
    }
    default: return vec_load((const float *)row + column + offset);
    }
}

/* Left alone, GCC folds a load into each of its uses, and the load ports become the limit. */
INLINE vec in_register(vec value) {
#ifdef __FMA__
    __asm__("" : "+v"(value));
#endif
    return value;
}

enum { EXP_VECTORS = 4 };

/* exp of up to EXP_VECTORS vectors, in place. One alone is a long chain that leaves the pipes idle.
 *
 * e^x = 2^n * 2^f, with n whole and f within a half. The polynomial is a minimax fit to 2^f, within 1e-7.
 * Below -60 the result is zero: such a weight cannot matter, and subnormal products are slow. */
INLINE void vec_exp(vec *x, int count) {
    const float coefficients[] = {0.00132647273f, 0.00967151299f, 0.0555073358f,
                                  0.240222424f,   0.693147004f,   1};
    const vec log2_e = vec_splat(1.44269504f);
    const vec rounder = vec_splat(0x1.8p23f + 127); /* leaves the exponent field of 2^n in the low bits */
    vec whole[EXP_VECTORS], fraction[EXP_VECTORS], power[EXP_VECTORS];
    UNROLLED for (int i = 0; i < count; i++) {
        whole[i] = vec_fma(x[i], log2_e, rounder);
        fraction[i] = vec_fma(x[i], log2_e, rounder - whole[i]);
        power[i] = vec_splat(coefficients[0]);
    }
    UNROLLED for (size_t term = 1; term < PT_COUNT(coefficients); term++) {
        UNROLLED for (int i = 0; i < count; i++) power[i] =
            vec_fma(power[i], fraction[i], vec_splat(coefficients[term]));
    }
    UNROLLED for (int i = 0; i < count; i++) {
        vec result = power[i] * (vec)((vec_bits)whole[i] << 23);
        x[i] = (vec)((vec_bits)result & ~(vec_bits)(x[i] < vec_splat(-60)));
    }
}
