/* Number formats: what a stored element costs, its share of the scales included, and which arithmetic
 * a device uses for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The arithmetic for which devices state a peak rate. bf16 runs at the f16 rate. */
typedef enum { PT_MATH_F32, PT_MATH_F16, PT_MATH_FP8, PT_MATH_INT8, PT_MATH_FP4, PT_MATH_COUNT } pt_math;
extern const char *const pt_math_names[];

/* clang-format off */
typedef enum {
    PT_BF16, PT_F16, PT_F32,
    PT_FP8, PT_INT8, PT_MXFP8, PT_MXFP6, PT_MXFP4, PT_NVFP4, PT_NF4, PT_NF4_NESTED,
    /* Of any width: with a scale and a zero point, a scale alone, a scale and an offset, or all told */
    PT_UINT, PT_SINT, PT_AFFINE, PT_PACKED,
    /* ggml's */
    PT_Q4_0, PT_Q4_1, PT_Q5_0, PT_Q5_1, PT_Q8_0, PT_Q2_K, PT_Q3_K, PT_Q4_K, PT_Q5_K, PT_Q6_K,
    PT_IQ1_S, PT_IQ1_M, PT_IQ2_XXS, PT_IQ2_XS, PT_IQ2_S, PT_IQ3_XXS, PT_IQ3_S, PT_IQ4_NL, PT_IQ4_XS,
    PT_TQ1_0, PT_TQ2_0, PT_Q1_0, PT_Q2_0, PT_F8_E4M3, PT_I32,
    PT_TYPE_COUNT
} pt_type;
/* clang-format on */

enum { PT_GROUP_ROW = -1, PT_MAX_GROUP = 1 << 20, PT_MAX_BITS = 64, PT_FORMAT_NAME_BYTES = 64 };

/* Zeroed, it is bf16, and a 0 in any other member is the type's own. It has no padding, and the functions
 * below give each format one spelling, so that structures holding it compare with memcmp. */
typedef struct {
    uint8_t type;
    uint8_t activations; /* a pt_math, plus 1 */
    uint16_t millibits;  /* of an element */
    int32_t group;       /* elements that share a scale, or PT_GROUP_ROW */
} pt_format;

static inline pt_format pt_format_of(pt_type type) {
    return (pt_format){.type = (uint8_t)type};
}

pt_format pt_format_grouped(pt_type type, int group);
/* For a type of any width. `bits` is held within what a format can say. */
pt_format pt_format_with_bits(pt_format format, double bits);
/* The same weights, multiplied with activations in `math`. */
pt_format pt_format_with_math(pt_format format, pt_math math);
bool pt_format_equal(pt_format a, pt_format b);

/* The size of a rows x columns matrix whose groups run along its rows. */
double pt_format_bytes(pt_format format, double rows, double columns);

pt_math pt_format_math(pt_format format);
/* Whether its products may be summed in f16, as those of bf16 and of PyTorch's quantisers may not. */
bool pt_format_sums_in_f16(pt_format format);
bool pt_format_is_quantised(pt_format format);
int pt_type_group(pt_type type);
bool pt_type_is_ggml(pt_type type);

/* "q4_k", "uint4/32", "fp8/row", "mxfp4_a16", "packed:3.02". Returns `out`. */
const char *pt_format_name(pt_format format, char out[PT_FORMAT_NAME_BYTES]);
bool pt_format_parse(const char *name, pt_format *format);

/* False for an id that a GGUF file of weights does not use. */
bool pt_type_from_ggml(uint32_t id, pt_type *type);
