/* The whole of an instruction set's products. Its file includes attention's primitives for floats, defines
 * these for integers, and then includes this:
 *
 *     look_up_bytes(table, words)     table[byte], for bytes below 16
 *     dot_levels(levels, inputs, count, largest)
 *                                     in each lane, the bytes of `count` words times 4 * count inputs, which
 *                                     all lanes share. No level is above `largest`. If that is ANY_LEVEL,
 *                                     they are signed bytes plus LEVEL_BIAS. */
#pragma once

#include "kernels/cpu/body/floats.h"
#include "kernels/cpu/body/formats.h"

INLINE vec silu(vec x) {
    vec power = -vec_max(x, vec_splat(-80)); /* whose exponential is still finite */
    vec_exp(&power, 1);
    return x / (1 + power);
}

static void activate(const float *gates, const float *gated, int count, float *out) {
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        vec_store(out + i, silu(vec_load(gates + i)) * (gated ? vec_load(gated + i) : vec_splat(1)));
    for (; i < count; i++) out[i] = silu(vec_splat(gates[i]))[0] * (gated ? gated[i] : 1);
}

#define FLOAT_PRODUCT(name, storage)                                                                         \
    static void multiply_##name(const pt_product *product) {                                                 \
        multiply_floats(product, storage);                                                                   \
    }
#define BLOCK_PRODUCT(name, values)                                                                          \
    static void multiply_##name(const pt_product *product) {                                                 \
        multiply_blocks(product, add_##name, sizeof(pt_##name##_block), values);                             \
    }

FLOAT_PRODUCT(f32, PT_STORAGE_F32)
FLOAT_PRODUCT(f16, PT_STORAGE_F16)
FLOAT_PRODUCT(bf16, PT_STORAGE_BF16)
BLOCK_PRODUCT(q8_0, PT_GROUP_VALUES)
BLOCK_PRODUCT(q4_0, PT_GROUP_VALUES)
BLOCK_PRODUCT(q4_1, PT_GROUP_VALUES)
BLOCK_PRODUCT(q5_0, PT_GROUP_VALUES)
BLOCK_PRODUCT(q5_1, PT_GROUP_VALUES)
BLOCK_PRODUCT(mxfp4, PT_GROUP_VALUES)
BLOCK_PRODUCT(q4_k, PT_SUPER_VALUES)
BLOCK_PRODUCT(q5_k, PT_SUPER_VALUES)
BLOCK_PRODUCT(q6_k, PT_SUPER_VALUES)

/* clang-format off */
#define PT_PRODUCTS(name) {name, LANES, .activate = activate, .multiply = {                                  \
    [PT_F32] = multiply_f32,   [PT_F16] = multiply_f16,   [PT_BF16] = multiply_bf16,                         \
    [PT_Q8_0] = multiply_q8_0, [PT_Q4_0] = multiply_q4_0, [PT_Q4_1] = multiply_q4_1,                         \
    [PT_Q5_0] = multiply_q5_0, [PT_Q5_1] = multiply_q5_1, [PT_MXFP4] = multiply_mxfp4,                       \
    [PT_Q4_K] = multiply_q4_k, [PT_Q5_K] = multiply_q5_k, [PT_Q6_K] = multiply_q6_k}}
/* clang-format on */
