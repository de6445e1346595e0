/* NVIDIA's Model Optimizer names an algorithm, for the whole model or for each module. */
#include <strings.h>

#include "formats/config/quantisers/quantiser.h"

/* clang-format off */
static const struct {
    const char *name;
    pt_type type;
    pt_math math;
    int group; /* 0: the type's own; of integers, group_size overrules it */
} algorithms[] = {
    {"FP8", PT_FP8, PT_MATH_FP8},
    {"FP8_PER_CHANNEL_PER_TOKEN", PT_FP8, PT_MATH_FP8, PT_GROUP_ROW},
    {"FP8_PB_WO", PT_FP8, PT_MATH_FP8, 128 * 128}, /* whose activations engines quantise as they come */
    {"FP8_PB", PT_FP8, PT_MATH_FP8, 128 * 128},
    {"FP8_BLOCK_SCALES", PT_FP8, PT_MATH_FP8, 128 * 128},
    {"MXFP8", PT_MXFP8, PT_MATH_FP8},
    {"NVFP4", PT_NVFP4, PT_MATH_FP4}, {"NVFP4_AWQ", PT_NVFP4, PT_MATH_FP4}, {"NVFP4_SVD", PT_NVFP4, PT_MATH_FP4},
    {"W4A16_NVFP4", PT_NVFP4, PT_MATH_F16}, {"W4A8_NVFP4_FP8", PT_NVFP4, PT_MATH_FP8, 32},
    {"MXFP4", PT_MXFP4, PT_MATH_FP4}, {"W4A16_MXFP4", PT_MXFP4, PT_MATH_F16},
    {"W4A8_MXFP4_FP8", PT_MXFP4, PT_MATH_FP8}, {"W4A8_MXFP4_MXFP8", PT_MXFP4, PT_MATH_FP8},
    {"W4A16_AWQ", PT_SINT, PT_MATH_F16, 128}, {"INT4_AWQ", PT_SINT, PT_MATH_F16, 128},
    {"W4A8_AWQ", PT_SINT, PT_MATH_FP8, 128}, {"W4A16_GPTQ", PT_UINT, PT_MATH_F16, 128},
    {"W4A16", PT_SINT, PT_MATH_F16, PT_GROUP_ROW}, {"W8A16", PT_INT8, PT_MATH_F16},
    {"INT8", PT_INT8, PT_MATH_INT8}, {"W8A8_SQ_PER_CHANNEL", PT_INT8, PT_MATH_INT8},
};
/* clang-format on */

static pt_format format_of(pt_assigner *a, const cJSON *settings) {
    const char *name = pt_json_text(settings, "quant_algo", "");
    for (size_t i = 0; i < PT_COUNT(algorithms); i++) {
        if (strcasecmp(algorithms[i].name, name) != 0) continue;
        pt_type type = algorithms[i].type;
        double group = algorithms[i].group;
        if (group > 0 && (type == PT_SINT || type == PT_UINT))
            group = pt_setting_number(settings, "group_size", group);
        return pt_format_with_math(group == 0 ? pt_format_of(type) : pt_scaled_by(type, group),
                                   algorithms[i].math);
    }
    if (*name) pt_assigner_give_up(a, "quant_algo \"%.48s\"", name);
    return a->wide;
}

void pt_read_modelopt(pt_assigner *a, const cJSON *settings) {
    const cJSON *modules = pt_json_get(settings, "quantized_layers"), *module;
    if (cJSON_IsObject(modules) && modules->child) {
        cJSON_ArrayForEach (module, modules) pt_assign(a, module->string, format_of(a, module));
    } else if (pt_setting_is(settings, "quant_algo", "MIXED_PRECISION") ||
               pt_setting_is(settings, "quant_algo", "")) {
        pt_read_compressed_tensors(a, settings);
    } else {
        pt_assign_roles(a, pt_role_is_quantised, format_of(a, settings));
    }
}
