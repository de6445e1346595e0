/* Gives a model the formats that its config.json says the checkpoint has. */
#include <string.h>
#include <strings.h>

#include "formats/config/exemptions.h"
#include "formats/config/family.h"
#include "model/quantise.h"

static int number_or(const cJSON *object, const char *key, int fallback) {
    const cJSON *value = pt_json_get(object, key);
    return cJSON_IsNumber(value) ? value->valueint : fallback;
}

static bool says(const cJSON *object, const char *key, const char *text) {
    return strcasecmp(pt_json_text(object, key, ""), text) == 0;
}

static bool grouped(pt_type type, int64_t group, pt_format *format) {
    *format = pt_format_grouped(type, group > 0 ? (int)pt_min(group, PT_MAX_GROUP) : PT_GROUP_ROW);
    return true;
}

static bool plain(pt_type type, pt_format *format) {
    *format = (pt_format){type, 0};
    return true;
}

static bool read_fp8_blocks(pt_type type, const cJSON *block, pt_format *format) {
    if (cJSON_GetArraySize(block) != 2) return plain(type, format);
    return grouped(type, (int64_t)block->child->valueint * block->child->next->valueint, format);
}

static bool read_fp8(const cJSON *config, pt_format *format) {
    return read_fp8_blocks(PT_FP8, pt_json_get(config, "weight_block_size"), format);
}

static bool read_fbgemm(const cJSON *config, pt_format *format) {
    (void)config;
    return grouped(PT_FP8, PT_GROUP_ROW, format);
}

static bool read_mxfp4(const cJSON *config, pt_format *format) {
    (void)config;
    return plain(PT_MXFP4, format);
}

static bool with_zero_point(int bits, int group, pt_format *format) {
    return (bits == 8 || (bits >= 2 && bits <= 4)) &&
           grouped(bits == 8 ? PT_UINT8 : PT_UINT2 + bits - 2, group, format);
}

/* AWQ and GPTQ store zero points even when they are all the same. */
static bool read_packed_integers(const cJSON *config, pt_format *format) {
    return with_zero_point(number_or(config, "bits", number_or(config, "w_bit", 4)),
                           number_or(config, "group_size", number_or(config, "q_group_size", 128)), format);
}

static bool read_bitsandbytes(const cJSON *config, pt_format *format) {
    if (cJSON_IsTrue(pt_json_get(config, "load_in_8bit"))) return plain(PT_INT8, format);
    return plain(cJSON_IsTrue(pt_json_get(config, "bnb_4bit_use_double_quant")) ? PT_NF4_NESTED : PT_NF4,
                 format);
}

static bool read_config_group(const cJSON *scheme, pt_format *format) {
    const cJSON *weights = pt_json_get(scheme, "weights");
    int bits = number_or(weights, "num_bits", 0), group = number_or(weights, "group_size", 0);
    bool weight_only = !cJSON_IsObject(pt_json_get(scheme, "input_activations"));
    if (says(weights, "type", "float")) {
        pt_type fp8 = weight_only ? PT_FP8_A16 : PT_FP8;
        if (bits == 4) return plain(group == 32 ? PT_MXFP4 : weight_only ? PT_NVFP4_A16 : PT_NVFP4, format);
        if (bits != 8) return false;
        if (group == 32) return plain(PT_MXFP8, format);
        if (group > 0 || says(weights, "strategy", "channel")) return grouped(fp8, group, format);
        return read_fp8_blocks(fp8, pt_json_get(weights, "block_structure"), format);
    }
    if (bits == 8 && !weight_only) return grouped(PT_INT8, group, format);
    if (cJSON_IsFalse(pt_json_get(weights, "symmetric"))) return with_zero_point(bits, group, format);
    return (bits == 4 || bits == 8) && grouped(bits == 4 ? PT_SINT4 : PT_SINT8, group, format);
}

static bool read_compressed_tensors(const cJSON *config, pt_format *format) {
    const cJSON *groups = pt_json_get(config, "config_groups");
    return cJSON_IsObject(groups) && read_config_group(groups->child, format);
}

static bool read_modelopt(const cJSON *config, pt_format *format) {
    if (says(config, "quant_algo", "NVFP4")) return plain(PT_NVFP4, format);
    if (says(config, "quant_algo", "FP8")) return plain(PT_FP8, format);
    return read_compressed_tensors(config, format);
}

static const struct {
    const char *name;
    bool (*read)(const cJSON *config, pt_format *format);
    bool experts_only;
} methods[] = {
    {"fp8", read_fp8, false},
    {"fbgemm_fp8", read_fbgemm, false},
    {"mxfp4", read_mxfp4, true},
    {"awq", read_packed_integers, false},
    {"gptq", read_packed_integers, false},
    {"auto-round", read_packed_integers, false},
    {"bitsandbytes", read_bitsandbytes, false},
    {"compressed-tensors", read_compressed_tensors, false},
    {"modelopt", read_modelopt, false},
};

static const char *const exemption_keys[] = {"modules_to_not_convert", "ignore", "ignored_layers",
                                             "exclude_modules", "llm_int8_skip_modules"};

static pt_format read_dtype(pt_reader *r) {
    const char *dtype = pt_json_text(r->text, "dtype", pt_json_text(r->text, "torch_dtype", "bfloat16"));
    dtype = pt_json_text(r->top, "dtype", pt_json_text(r->top, "torch_dtype", dtype));
    if (strcmp(dtype, "float16") == 0) return (pt_format){PT_F16, 0};
    if (strcmp(dtype, "float32") == 0) {
        pt_warn(r->warnings, "The checkpoint is float32. Engines usually load it in 16 bits: for that, set "
                             "`weights` to bf16.");
        return (pt_format){PT_F32, 0};
    }
    if (strcmp(dtype, "bfloat16") != 0)
        pt_warn(r->warnings, "The dtype \"%.32s\" is not known; bf16 is assumed unless `weights` is set.",
                dtype);
    return (pt_format){PT_BF16, 0};
}

static void quantise(pt_reader *r, const cJSON *config, pt_format format, bool experts_only, pt_format wide) {
    pt_model_store_as(r->model, format, wide, experts_only ? pt_role_is_routed : pt_role_is_quantised);
    if (cJSON_IsTrue(pt_json_get(config, "lm_head"))) r->model->head.formats[PT_ROLE_HEAD] = format;
    for (size_t i = 0; i < PT_COUNT(exemption_keys); i++)
        pt_apply_exemptions(r->model, pt_json_get(config, exemption_keys[i]), wide, r->warnings);

    const cJSON *groups = pt_json_get(config, "config_groups");
    const cJSON *targets = pt_json_get(groups ? groups->child : NULL, "targets");
    const char *target = cJSON_GetStringValue(cJSON_GetArrayItem(targets, 0));
    if (cJSON_GetArraySize(groups) > 1 || (target && strcmp(target, "Linear") != 0) ||
        cJSON_GetArraySize(pt_json_get(config, "dynamic")) > 0)
        pt_warn(r->warnings,
                "quantization_config treats modules in several ways; its first is applied to all.");
}

static bool asks_fp8_cache(const cJSON *config) {
    const cJSON *scheme = pt_json_get(config, "kv_cache_scheme");
    return says(config, "kv_cache_quant_algo", "FP8") || says(config, "kv_cache_scheme", "FP8") ||
           (says(scheme, "type", "float") && number_or(scheme, "num_bits", 0) == 8);
}

void pt_read_quantization(pt_reader *r) {
    pt_format wide = read_dtype(r), format;
    pt_model_store_as(r->model, wide, wide, pt_role_is_quantised);
    /* The second is compressed-tensors' old name, and the third MLX's. */
    static const char *const keys[] = {"quantization_config", "compression_config", "quantization"};
    const cJSON *config = NULL;
    for (size_t i = 0; i < 2 * PT_COUNT(keys) && !cJSON_IsObject(config); i++)
        config = pt_json_get(i % 2 ? r->text : r->top, keys[i / 2]);
    if (!config || !cJSON_IsObject(config)) return;
    r->model->asks_fp8_cache = asks_fp8_cache(config);

    /* bitsandbytes and Model Optimizer wrote their blocks before quant_method existed. */
    const char *method = pt_json_text(config, "quant_method",
                                      pt_json_get(config, "load_in_4bit") ? "bitsandbytes"
                                      : pt_json_get(config, "quant_algo") ? "modelopt"
                                                                          : "");
    for (size_t i = 0; i < PT_COUNT(methods); i++) {
        if (strcasecmp(methods[i].name, method) != 0 || !methods[i].read(config, &format)) continue;
        quantise(r, config, format, methods[i].experts_only, wide);
        return;
    }
    pt_warn(r->warnings,
            "quantization_config (quant_method \"%.32s\") is not understood, so the weights are sized "
            "unquantised unless `weights` is set.",
            method);
}
