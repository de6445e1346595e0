#include "base/format.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const pt_math_names[] = {"f32", "f16", "fp8", "int8", "fp4", NULL};

static const char *const activation_suffixes[PT_MATH_COUNT + 1] = {"",      "_a32",   "_a16",
                                                                   "_afp8", "_aint8", "_afp4"};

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
    [PT_INT8] = {"int8", 8, PT_GROUP_ROW, 16, PT_MATH_INT8, NOT_GGML},
    [PT_MXFP8] = {"mxfp8", 8, 32, 8, PT_MATH_FP8, NOT_GGML},
    [PT_MXFP6] = {"mxfp6", 6, 32, 8, PT_MATH_FP8, NOT_GGML},
    [PT_MXFP4] = {"mxfp4", 4, 32, 8, PT_MATH_FP4, 39},
    [PT_NVFP4] = {"nvfp4", 4, 16, 8, PT_MATH_FP4, 40},
    [PT_NF4] = {"nf4", 4, 64, 32, PT_MATH_F16, NOT_GGML},
    [PT_NF4_NESTED] = {"nf4_nested", 4, 64, 8 + 32.0 / 256, PT_MATH_F16, NOT_GGML},
    [PT_UINT] = {"uint", 4, 128, 16, PT_MATH_F16, NOT_GGML}, /* and a zero point as wide as an element */
    [PT_SINT] = {"sint", 4, 128, 16, PT_MATH_F16, NOT_GGML},
    [PT_AFFINE] = {"affine", 4, 64, 16 + 16, PT_MATH_F16, NOT_GGML},
    [PT_PACKED] = {"packed:", 4, 0, 0, PT_MATH_F16, NOT_GGML},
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
    [PT_Q1_0] = GGML("q1_0", 41, 128, 18),
    [PT_Q2_0] = GGML("q2_0", 42, 64, 18),
    [PT_F8_E4M3] = GGML("f8_e4m3", 43, 1, 1),
    [PT_I32] = GGML("i32", 26, 1, 4),
};

static bool has_any_width(pt_type type) {
    return type >= PT_UINT && type <= PT_PACKED;
}

static double bits_of(pt_format format) {
    return format.millibits ? format.millibits / 1000.0 : types[format.type].bits;
}

pt_format pt_format_grouped(pt_type type, int group) {
    return (pt_format){.type = (uint8_t)type, .group = group == types[type].group ? 0 : group};
}

pt_format pt_format_with_bits(pt_format format, double bits) {
    long millibits = lround(1000 * fmin(fmax(bits, 0.001), PT_MAX_BITS));
    format.millibits = millibits == 1000L * types[format.type].bits ? 0 : (uint16_t)millibits;
    return format;
}

pt_format pt_format_with_math(pt_format format, pt_math math) {
    format.activations = math == types[format.type].math ? 0 : (uint8_t)(math + 1);
    return format;
}

bool pt_format_equal(pt_format a, pt_format b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

double pt_format_bytes(pt_format format, double rows, double columns) {
    int group = format.group ? format.group : types[format.type].group;
    double groups = group == PT_GROUP_ROW ? rows : group ? rows * columns / group : 0, bits = bits_of(format);
    double group_bits = types[format.type].group_bits + (format.type == PT_UINT ? bits : 0);
    return (rows * columns * bits + groups * group_bits) / 8;
}

pt_math pt_format_math(pt_format format) {
    return format.activations ? (pt_math)(format.activations - 1) : types[format.type].math;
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
    char width[16] = "", group[16] = "";
    if (has_any_width(format.type)) snprintf(width, sizeof width, "%g", bits_of(format));
    if (format.group) snprintf(group, sizeof group, format.group > 0 ? "/%d" : "/row", format.group);
    snprintf(out, PT_FORMAT_NAME_BYTES, "%s%s%s%s", types[format.type].name, width,
             activation_suffixes[format.activations], group);
    return out;
}

static bool parse_group(const char *text, int *group) {
    char *end;
    long elements = strtol(text, &end, 10);
    bool is_row = strcmp(text, "row") == 0;
    *group = is_row ? PT_GROUP_ROW : (int)elements;
    return is_row || (!*end && elements >= 1 && elements <= PT_MAX_GROUP);
}

/* `rest` follows the type's name. */
static bool parse_variant(pt_type type, const char *rest, pt_format *format) {
    double bits = types[type].bits;
    if (has_any_width(type)) {
        char *end;
        bits = strtod(rest, &end);
        if (!(bits > 0 && bits <= PT_MAX_BITS)) return false;
        rest = end;
    }
    size_t length = strcspn(rest, "/");
    int group = types[type].group;
    if (rest[length] && (!types[type].bits || !parse_group(rest + length + 1, &group))) return false;
    for (int i = 0; i <= PT_MATH_COUNT; i++) {
        if (strlen(activation_suffixes[i]) != length || memcmp(activation_suffixes[i], rest, length) != 0)
            continue;
        *format =
            pt_format_with_math(pt_format_grouped(type, group), i ? (pt_math)(i - 1) : types[type].math);
        if (has_any_width(type)) *format = pt_format_with_bits(*format, bits);
        return true;
    }
    return false;
}

bool pt_format_parse(const char *name, pt_format *format) {
    for (pt_type type = 0; type < PT_TYPE_COUNT; type++) {
        size_t length = strlen(types[type].name);
        if (strncmp(types[type].name, name, length) == 0 && parse_variant(type, name + length, format))
            return true;
    }
    return false;
}

bool pt_type_from_ggml(uint32_t id, pt_type *type) {
    for (*type = 0; *type < PT_TYPE_COUNT; ++*type)
        if (types[*type].ggml_id == (int64_t)id) return true;
    return false;
}
