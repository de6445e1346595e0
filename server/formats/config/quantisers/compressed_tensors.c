/* llm-compressor's format: groups, each with its targets and with how weights and activations are stored. */
#include <ctype.h>
#include <string.h>

#include "formats/config/quantisers/quantiser.h"
#include "formats/files.h"

static pt_math math_of(const cJSON *activations) {
    double bits = pt_setting_number(activations, "num_bits", 16);
    if (bits > 8) return PT_MATH_F16;
    return !pt_setting_is(activations, "type", "float") ? PT_MATH_INT8 : bits > 4 ? PT_MATH_FP8 : PT_MATH_FP4;
}

static pt_format float_format(pt_assigner *a, const cJSON *weights, double bits, double group) {
    if (bits == 4)
        return group == 32 ? pt_format_of(PT_MXFP4) : pt_scaled_by(PT_NVFP4, group > 0 ? group : 16);
    if (group == 32 && (bits == 6 || bits == 8)) return pt_format_of(bits == 6 ? PT_MXFP6 : PT_MXFP8);
    if (bits != 8) pt_assigner_give_up(a, "floats of %g bits", bits);
    if (group > 0 || pt_setting_is(weights, "strategy", "channel")) return pt_scaled_by(PT_FP8, group);
    return pt_scaled_by_blocks(PT_FP8, pt_json_get(weights, "block_structure"));
}

static pt_format format_of(pt_assigner *a, const cJSON *scheme) {
    const cJSON *weights = pt_json_get(scheme, "weights");
    double bits = pt_setting_number(weights, "num_bits", 0),
           group = pt_setting_number(weights, "group_size", 0);
    pt_math math = math_of(pt_json_get(scheme, "input_activations"));
    if (bits >= 16) return a->wide;
    if (pt_setting_is(weights, "type", "float"))
        return pt_format_with_math(float_format(a, weights, bits, group), math);
    if (bits == 8 && math == PT_MATH_INT8) return pt_scaled_by(PT_INT8, group);
    pt_type type = cJSON_IsFalse(pt_json_get(weights, "symmetric")) ? PT_UINT : PT_SINT;
    return pt_format_with_math(pt_integers(a, type, bits, group), math);
}

static bool is_table(pt_role role) {
    return role == PT_ROLE_EMBEDDING || role == PT_ROLE_LAYER_TABLE;
}

static void assign_class(pt_assigner *a, const char *name, pt_format format) {
    if (strcmp(name, "Linear") == 0)
        pt_assign_roles(a, pt_role_is_quantised, format);
    else if (pt_has_suffix(name, "Embedding"))
        pt_assign_roles(a, is_table, format);
    else if (pt_has_suffix(name, "Experts") || pt_has_suffix(name, "MoE"))
        pt_assign_roles(a, pt_role_is_routed, format);
    else
        pt_assigner_give_up(a, "it targets the class %.48s", name);
}

/* A name overrules a pattern, and a pattern a class. */
typedef enum { BY_CLASS, BY_PATTERN, BY_NAME, TARGET_KINDS } target_kind;

static void assign_targets(pt_assigner *a, const cJSON *scheme, target_kind kind) {
    if (!cJSON_IsObject(pt_json_get(scheme, "weights"))) return;
    pt_format format = format_of(a, scheme);
    const cJSON *targets = pt_json_get(scheme, "targets"), *target;
    if (!targets && kind == BY_CLASS) assign_class(a, "Linear", format);
    cJSON_ArrayForEach (target, targets) {
        const char *text = cJSON_IsString(target) ? target->valuestring : "";
        bool is_class = isupper((unsigned char)*text);
        if (is_class && kind == BY_CLASS) assign_class(a, text, format);
        if (!is_class && kind == (strncmp(text, "re:", 3) == 0 ? BY_PATTERN : BY_NAME))
            pt_assign(a, text, format);
    }
}

void pt_read_compressed_tensors(pt_assigner *a, const cJSON *settings) {
    const char *sparsity = pt_json_text(pt_json_get(settings, "sparsity_config"), "format", "dense");
    if (strcmp(sparsity, "dense") != 0) pt_assigner_give_up(a, "the sparse format \"%.32s\"", sparsity);
    const cJSON *groups = pt_json_get(settings, "config_groups");
    for (target_kind kind = 0; kind < TARGET_KINDS; kind++)
        for (const cJSON *scheme = pt_last(groups); scheme; scheme = pt_before(groups, scheme))
            assign_targets(a, scheme, kind);
}
