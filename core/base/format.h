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
    PT_FP8, PT_FP8_A16, PT_INT8, PT_MXFP8, PT_MXFP4, PT_NVFP4, PT_NVFP4_A16, PT_NF4, PT_NF4_NESTED,
    PT_UINT2, PT_UINT3, PT_UINT4, PT_UINT8, PT_SINT4, PT_SINT8,
    /* ggml's */
    PT_Q4_0, PT_Q4_1, PT_Q5_0, PT_Q5_1, PT_Q8_0, PT_Q2_K, PT_Q3_K, PT_Q4_K, PT_Q5_K, PT_Q6_K,
    PT_IQ1_S, PT_IQ1_M, PT_IQ2_XXS, PT_IQ2_XS, PT_IQ2_S, PT_IQ3_XXS, PT_IQ3_S, PT_IQ4_NL, PT_IQ4_XS,
    PT_TQ1_0, PT_TQ2_0,
    PT_TYPE_COUNT
} pt_type;
/* clang-format on */

enum { PT_GROUP_ROW = -1, PT_MAX_GROUP = 1 << 20, PT_FORMAT_NAME_BYTES = 24 };

/* Zeroed, it is bf16. It has no padding, so that structures holding it compare with memcmp. */
typedef struct {
    int32_t type;
    int32_t group; /* elements that share a scale: 0 for the type's own, or PT_GROUP_ROW */
} pt_format;

/* Gives the type's own group as 0, so that equal formats compare equal. */
pt_format pt_format_grouped(pt_type type, int group);

/* The size of a rows x columns matrix whose groups run along its rows. */
double pt_format_bytes(pt_format format, double rows, double columns);

pt_math pt_format_math(pt_format format);
/* Whether its products may be summed in f16, as those of bf16 and of PyTorch's quantisers may not. */
bool pt_format_sums_in_f16(pt_format format);
bool pt_format_is_quantised(pt_format format);
int pt_type_group(pt_type type);
bool pt_type_is_ggml(pt_type type);

/* "q4_k", "uint4/32", "fp8/row". Returns `out`. */
const char *pt_format_name(pt_format format, char out[PT_FORMAT_NAME_BYTES]);
bool pt_format_parse(const char *name, pt_format *format);

/* False for an id that a GGUF file of weights does not use. */
bool pt_type_from_ggml(uint32_t id, pt_type *type);
