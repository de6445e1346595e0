/* AMD's Quark has one scheme for the model, and others for the modules that globs pick. */
#include <string.h>

#include "formats/config/quantisers/quantiser.h"

/* Of a tensor that is quantised in stages, the last is stored. */
static const cJSON *stage_of(const cJSON *scheme, const char *key) {
    const cJSON *stages = pt_json_get(scheme, key);
    return cJSON_IsArray(stages) ? pt_last(stages) : stages;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static pt_math math_of(const char *dtype) {
    if (starts_with(dtype, "fp4")) return PT_MATH_FP4;
    if (starts_with(dtype, "fp8") || starts_with(dtype, "fp6")) return PT_MATH_FP8;
    return strstr(dtype, "int") ? PT_MATH_INT8 : PT_MATH_F16;
}

static pt_format weight_format(pt_assigner *a, const cJSON *weight) {
    const char *dtype = pt_json_text(weight, "dtype", "");
    double group =
        pt_setting_is(weight, "qscheme", "per_group") ? pt_setting_number(weight, "group_size", 0) : 0;
    if (starts_with(dtype, "fp4")) return pt_format_of(group == 16 ? PT_NVFP4 : PT_MXFP4);
    if (starts_with(dtype, "fp6")) return pt_format_of(PT_MXFP6);
    if (starts_with(dtype, "fp8") && group == 32) return pt_format_of(PT_MXFP8);
    if (starts_with(dtype, "fp8") && (group > 0 || pt_setting_is(weight, "qscheme", "per_channel")))
        return pt_scaled_by(PT_FP8, group);
    if (starts_with(dtype, "fp8")) return pt_scaled_by_blocks(PT_FP8, pt_json_get(weight, "block_size"));
    if (strcmp(dtype, "int8") == 0) return pt_scaled_by(PT_INT8, group);
    const char *width = dtype + (*dtype == 'u');
    if (starts_with(width, "int") && strlen(width) == 4)
        return pt_integers(a, PT_UINT, width[3] - '0', group);
    if (*dtype && !strstr(dtype, "float16")) pt_assigner_give_up(a, "Quark's dtype \"%.32s\"", dtype);
    return a->wide;
}

static pt_format format_of(pt_assigner *a, const cJSON *scheme) {
    pt_format format = weight_format(a, stage_of(scheme, "weight"));
    const cJSON *inputs = pt_json_get(scheme, "input_tensors");
    pt_math math = math_of(pt_json_text(pt_json_item(inputs, 0), "dtype", ""));
    return pt_format_is_quantised(format) ? pt_format_with_math(format, math) : format;
}

void pt_read_quark(pt_assigner *a, const cJSON *settings) {
    pt_assign_roles(a, pt_role_is_quantised, format_of(a, pt_json_get(settings, "global_quant_config")));
    const cJSON *linear = pt_json_get(pt_json_get(settings, "layer_type_quant_config"), "Linear");
    if (linear) pt_assign_roles(a, pt_role_is_quantised, format_of(a, linear));
    const cJSON *rules = pt_json_get(settings, "layer_quant_config");
    for (const cJSON *rule = cJSON_IsObject(rules) ? pt_last(rules) : NULL; rule;
         rule = pt_before(rules, rule))
        pt_assign(a, rule->string, format_of(a, rule));
    a->model->asks_fp8_cache |=
        cJSON_GetArraySize(pt_json_get(pt_json_get(settings, "export"), "kv_cache_group")) > 0;
}
