/* The methods that transformers and the engines have built in for narrow floats. */
#include "formats/config/quantisers/quantiser.h"

enum { MX_GROUP = 32, USUAL_BLOCK = 128 };

static bool says_fp4(const cJSON *object, const char *key) {
    return pt_setting_is(object, key, "fp4") || pt_setting_is(object, key, "mxfp4");
}

/* DeepSeek V4 and MiMo say fp8, and elsewhere that their experts are narrower. */
void pt_read_fp8(pt_assigner *a, const cJSON *settings) {
    pt_format format = pt_scaled_by_blocks(PT_FP8, pt_json_get(settings, "weight_block_size"));
    bool has_byte_scales = format.group == MX_GROUP && pt_setting_is(settings, "scale_fmt", "ue8m0");
    pt_assign_roles(a, pt_role_is_quantised, has_byte_scales ? pt_format_of(PT_MXFP8) : format);
    if (says_fp4(a->reader->text, "expert_dtype") || says_fp4(settings, "expert_dtype") ||
        says_fp4(settings, "store_dtype"))
        pt_assign_roles(a, pt_role_is_routed, pt_format_with_math(pt_format_of(PT_MXFP4), PT_MATH_FP8));
    if (pt_json_get(settings, "quantized_layers")) pt_read_modelopt(a, settings);
}

void pt_read_fbgemm(pt_assigner *a, const cJSON *settings) {
    (void)settings;
    pt_assign_roles(a, pt_role_is_quantised, pt_format_grouped(PT_FP8, PT_GROUP_ROW));
}

void pt_read_mxfp8(pt_assigner *a, const cJSON *settings) {
    (void)settings;
    pt_assign_roles(a, pt_role_is_quantised, pt_format_of(PT_MXFP8));
}

void pt_read_mxfp4(pt_assigner *a, const cJSON *settings) {
    (void)settings;
    pt_assign_roles(a, a->reader->is[EXPERTS] ? pt_role_is_routed : pt_role_is_quantised,
                    pt_format_of(PT_MXFP4));
}

void pt_read_w4afp8(pt_assigner *a, const cJSON *settings) {
    pt_format experts = pt_scaled_by(PT_SINT, pt_setting_number(settings, "group_size", USUAL_BLOCK));
    pt_assign_roles(a, pt_role_is_quantised, pt_format_grouped(PT_FP8, USUAL_BLOCK * USUAL_BLOCK));
    pt_assign_roles(a, a->reader->is[EXPERTS] ? pt_role_is_routed : pt_role_is_quantised,
                    pt_format_with_math(experts, PT_MATH_FP8));
}

void pt_read_mistral_fp8(pt_assigner *a, const cJSON *settings) {
    if (!pt_setting_is(settings, "qformat_weight", "fp8_e4m3"))
        pt_assigner_give_up(a, "qformat_weight \"%.32s\"", pt_json_text(settings, "qformat_weight", ""));
    pt_assign_roles(a, pt_role_is_quantised, pt_format_of(PT_FP8));
}
