#include "base/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const pt_math_names[] = {"f32", "f16", "fp8", "int8", "fp4", NULL};

enum { NOT_GGML = -1 };

/* A ggml type is stated as the size of its whole block. */
#define GGML(name, id, elements, bytes)                                                                      \
    { name, 0, elements, 8 * (bytes), PT_MATH_F16, id }

static const struct {
    const char *name;
    int bits;          /* of each element */
    int group;         /* 0: one scale for the tensor, which is too small to count */
    double group_bits; /* of each group's scale and zero point */
    pt_math math;      /* weight-only formats are widened to 16 bits before the product */
    int ggml_id;
} types[PT_TYPE_COUNT] = {
    [PT_BF16] = {"bf16", 16, 0, 0, PT_MATH_F16, 30},
    [PT_F16] = {"f16", 16, 0, 0, PT_MATH_F16, 1},
    [PT_F32] = {"f32", 32, 0, 0, PT_MATH_F32, 0},
    [PT_FP8] = {"fp8", 8, 0, 32, PT_MATH_FP8, NOT_GGML},
    [PT_FP8_A16] = {"fp8_a16", 8, 0, 32, PT_MATH_F16, NOT_GGML},
    [PT_INT8] = {"int8", 8, PT_GROUP_ROW, 16, PT_MATH_INT8, NOT_GGML},
    [PT_MXFP8] = {"mxfp8", 8, 32, 8, PT_MATH_FP8, NOT_GGML},
    [PT_MXFP4] = {"mxfp4", 4, 32, 8, PT_MATH_FP4, 39},
    [PT_NVFP4] = {"nvfp4", 4, 16, 8, PT_MATH_FP4, 40},
    [PT_NVFP4_A16] = {"nvfp4_a16", 4, 16, 8, PT_MATH_F16, NOT_GGML},
    [PT_NF4] = {"nf4", 4, 64, 32, PT_MATH_F16, NOT_GGML},
    [PT_NF4_NESTED] = {"nf4_nested", 4, 64, 8 + 32.0 / 256, PT_MATH_F16, NOT_GGML},
    [PT_UINT2] = {"uint2", 2, 128, 16 + 2, PT_MATH_F16, NOT_GGML},
    [PT_UINT3] = {"uint3", 3, 128, 16 + 3, PT_MATH_F16, NOT_GGML},
    [PT_UINT4] = {"uint4", 4, 128, 16 + 4, PT_MATH_F16, NOT_GGML},
    [PT_UINT8] = {"uint8", 8, 128, 16 + 8, PT_MATH_F16, NOT_GGML},
    [PT_SINT4] = {"sint4", 4, 128, 16, PT_MATH_F16, NOT_GGML},
    [PT_SINT8] = {"sint8", 8, 128, 16, PT_MATH_F16, NOT_GGML},
    [PT_Q4_0] = GGML("q4_0", 2, 32, 18),
    [PT_Q4_1] = GGML("q4_1", 3, 32, 20),
    [PT_Q5_0] = GGML("q5_0", 6, 32, 22),
    [PT_Q5_1] = GGML("q5_1", 7, 32, 24),
    [PT_Q8_0] = GGML("q8_0", 8, 32, 34),
    [PT_Q2_K] = GGML("q2_k", 10, 256, 84),
    [PT_Q3_K] = GGML("q3_k", 11, 256, 110),
    [PT_Q4_K] = GGML("q4_k", 12, 256, 144),
    [PT_Q5_K] = GGML("q5_k", 13, 256, 176),
    [PT_Q6_K] = GGML("q6_k", 14, 256, 210),
    [PT_IQ1_S] = GGML("iq1_s", 19, 256, 50),
    [PT_IQ1_M] = GGML("iq1_m", 29, 256, 56),
    [PT_IQ2_XXS] = GGML("iq2_xxs", 16, 256, 66),
    [PT_IQ2_XS] = GGML("iq2_xs", 17, 256, 74),
    [PT_IQ2_S] = GGML("iq2_s", 22, 256, 82),
    [PT_IQ3_XXS] = GGML("iq3_xxs", 18, 256, 98),
    [PT_IQ3_S] = GGML("iq3_s", 21, 256, 110),
    [PT_IQ4_NL] = GGML("iq4_nl", 20, 32, 18),
    [PT_IQ4_XS] = GGML("iq4_xs", 23, 256, 136),
    [PT_TQ1_0] = GGML("tq1_0", 34, 256, 54),
    [PT_TQ2_0] = GGML("tq2_0", 35, 256, 66),
};

pt_format pt_format_grouped(pt_type type, int group) {
    return (pt_format){type, group == types[type].group ? 0 : group};
}

double pt_format_bytes(pt_format format, double rows, double columns) {
    int group = format.group ? format.group : types[format.type].group;
    double groups = group == PT_GROUP_ROW ? rows : group ? rows * columns / group : 0;
    return (rows * columns * types[format.type].bits + groups * types[format.type].group_bits) / 8;
}

pt_math pt_format_math(pt_format format) {
    return types[format.type].math;
}

bool pt_format_sums_in_f16(pt_format format) {
    return pt_type_is_ggml(format.type) && format.type != PT_BF16 && format.type != PT_F32;
}

bool pt_format_is_quantised(pt_format format) {
    return format.type > PT_F32;
}

int pt_type_group(pt_type type) {
    return types[type].group;
}

bool pt_type_is_ggml(pt_type type) {
    return types[type].ggml_id != NOT_GGML;
}

const char *pt_format_name(pt_format format, char out[PT_FORMAT_NAME_BYTES]) {
    const char *name = types[format.type].name;
    if (format.group > 0)
        snprintf(out, PT_FORMAT_NAME_BYTES, "%s/%d", name, format.group);
    else
        snprintf(out, PT_FORMAT_NAME_BYTES, "%s%s", name, format.group ? "/row" : "");
    return out;
}

static bool parse_group(const char *text, int *group) {
    char *end;
    long elements = strtol(text, &end, 10);
    bool is_row = strcmp(text, "row") == 0;
    *group = is_row ? PT_GROUP_ROW : (int)elements;
    return is_row || (!*end && elements >= 1 && elements <= PT_MAX_GROUP);
}

bool pt_format_parse(const char *name, pt_format *format) {
    size_t length = strcspn(name, "/");
    for (int type = 0; type < PT_TYPE_COUNT; type++) {
        if (strlen(types[type].name) != length || memcmp(types[type].name, name, length) != 0) continue;
        int group = types[type].group;
        if (name[length] && (!types[type].bits || !parse_group(name + length + 1, &group))) return false;
        *format = pt_format_grouped(type, group);
        return true;
    }
    return false;
}

bool pt_type_from_ggml(uint32_t id, pt_type *type) {
    for (*type = 0; *type < PT_TYPE_COUNT; ++*type)
        if (types[*type].ggml_id == (int64_t)id) return true;
    return false;
}
