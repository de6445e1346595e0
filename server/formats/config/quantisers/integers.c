/* The methods that pack integers, and widen them again for each product. */
#include <string.h>

#include "formats/config/quantisers/quantiser.h"

static bool is_head(pt_role role) {
    return role == PT_ROLE_HEAD;
}

/* `own` overrules the whole model's settings. AWQ and GPTQ store zero points even when they are all the same.
 */
static pt_format gptq_format(pt_assigner *a, const cJSON *all, const cJSON *own) {
    double bits = pt_setting_number(all, "bits", pt_setting_number(all, "w_bit", 4));
    double group = pt_setting_number(all, "group_size", pt_setting_number(all, "q_group_size", 128));
    return pt_integers(a, PT_UINT, pt_setting_number(own, "bits", bits),
                       pt_setting_number(own, "group_size", group));
}

/* The lists are of the modules that are quantised at one time. */
static void assign_listed(pt_assigner *a, const cJSON *lists, pt_format format) {
    if (!cJSON_GetArraySize(lists)) pt_assign_roles(a, pt_role_is_quantised, format);
    const cJSON *list;
    cJSON_ArrayForEach (list, lists) pt_assign_each(a, list, format);
}

void pt_read_gptq(pt_assigner *a, const cJSON *settings) {
    pt_format format = gptq_format(a, settings, NULL);
    assign_listed(a, pt_json_get(settings, "modules_in_block_to_quantize"), format);
    if (cJSON_IsTrue(pt_json_get(settings, "lm_head"))) pt_assign_roles(a, is_head, format);

    const cJSON *rules = pt_json_get(settings, "dynamic");
    for (const cJSON *rule = cJSON_IsObject(rules) ? pt_last(rules) : NULL; rule;
         rule = pt_before(rules, rule)) {
        bool exempts = strncmp(rule->string, "-:", 2) == 0,
             has_sign = exempts || strncmp(rule->string, "+:", 2) == 0;
        pt_assign_matches(a, rule->string + (has_sign ? 2 : 0),
                          exempts ? a->wide : gptq_format(a, settings, rule));
    }
}

static pt_format auto_round_format(pt_assigner *a, const cJSON *all, const cJSON *own) {
    const char *type = pt_json_text(own, "data_type", pt_json_text(all, "data_type", "int"));
    double bits = pt_setting_number(own, "bits", pt_setting_number(all, "bits", 4));
    double activation_bits = pt_setting_number(own, "act_bits", pt_setting_number(all, "act_bits", 16));
    if (bits >= 16 || strncmp(type, "int", 3) == 0) return gptq_format(a, all, own);
    bool is_mx = strncmp(type, "mx_fp", 5) == 0, is_nv = strncmp(type, "nv_fp", 5) == 0;
    bool is_known = bits == 4 ? is_mx || is_nv : bits == 8 && (is_mx || strncmp(type, "fp", 2) == 0);
    if (!is_known) pt_assigner_give_up(a, "data_type \"%.32s\" of %g bits", type, bits);
    pt_type stored = bits == 4 ? (is_mx ? PT_MXFP4 : PT_NVFP4) : is_mx ? PT_MXFP8 : PT_FP8;
    return pt_format_with_math(pt_format_of(stored), activation_bits > 8   ? PT_MATH_F16
                                                     : activation_bits > 4 ? PT_MATH_FP8
                                                                           : PT_MATH_FP4);
}

void pt_read_auto_round(pt_assigner *a, const cJSON *settings) {
    pt_assign_roles(a, pt_role_is_quantised, auto_round_format(a, settings, NULL));
    const cJSON *extras = pt_json_get(settings, "extra_config"), *extra;
    cJSON_ArrayForEach (extra, extras)
        if (extra->string) pt_assign(a, extra->string, auto_round_format(a, settings, extra));
}

void pt_read_bitsandbytes(pt_assigner *a, const cJSON *settings) {
    bool nests = cJSON_IsTrue(pt_json_get(settings, "bnb_4bit_use_double_quant"));
    pt_type type = cJSON_IsTrue(pt_json_get(settings, "load_in_8bit")) ? PT_INT8
                   : nests                                             ? PT_NF4_NESTED
                                                                       : PT_NF4;
    pt_assign_roles(a, pt_role_is_quantised, pt_format_of(type));
}

static bool is_matrix(pt_role role) {
    return role != PT_ROLE_POSITION &&
           (pt_roles[role].use == PT_USE_PRODUCT || pt_roles[role].use == PT_USE_LOOKUP);
}

/* A module with settings of its own is affine unless they say otherwise. */
static pt_format mlx_format(pt_assigner *a, const cJSON *settings) {
    static const struct {
        const char *mode;
        pt_type type;
    } floats[] = {{"mxfp4", PT_MXFP4}, {"nvfp4", PT_NVFP4}, {"mxfp8", PT_MXFP8}};
    const char *mode = pt_json_text(settings, "mode", "affine");
    for (size_t i = 0; i < PT_COUNT(floats); i++)
        if (strcmp(floats[i].mode, mode) == 0)
            return pt_format_with_math(pt_format_of(floats[i].type), PT_MATH_F16);
    if (strcmp(mode, "affine") != 0) pt_assigner_give_up(a, "MLX's mode \"%.32s\"", mode);
    return pt_integers(a, PT_AFFINE, pt_setting_number(settings, "bits", 4),
                       pt_setting_number(settings, "group_size", 64));
}

/* MLX quantises the embedding and the head too. Its other members are modules. */
void pt_read_mlx(pt_assigner *a, const cJSON *settings) {
    a->model->loader = PT_LOADER_MLX;
    pt_assign_roles(a, is_matrix, mlx_format(a, settings));
    const cJSON *module;
    cJSON_ArrayForEach (module, settings)
        if (cJSON_IsObject(module) || cJSON_IsFalse(module))
            pt_assign(a, module->string, cJSON_IsFalse(module) ? a->wide : mlx_format(a, module));
}

/* Its widths are means, with the scales in them. */
void pt_read_exllama(pt_assigner *a, const cJSON *settings) {
    double bits = pt_setting_number(settings, "bits", 0),
           head_bits = pt_setting_number(settings, "head_bits", 6);
    if (bits < 1 || bits > 16 || head_bits < 1) pt_assigner_give_up(a, "ExLlama's, with no usable bits");
    a->model->loader = PT_LOADER_EXLLAMA;
    pt_assign_roles(a, pt_role_is_quantised, pt_format_with_bits(pt_format_of(PT_PACKED), bits));
    if (head_bits < 16 && !a->model->tied)
        pt_assign_roles(a, is_head, pt_format_with_bits(pt_format_of(PT_PACKED), head_bits));
}
