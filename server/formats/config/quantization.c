/* Gives a model the formats that its config.json, or a quantiser's file beside it, says the checkpoint has.
 */
#include <string.h>
#include <strings.h>

#include "base/names.h"
#include "formats/config/config.h"
#include "formats/config/quantisers/quantiser.h"

static const struct {
    const char *names;
    pt_quantiser *read;
    const char
        *marks; /* keys that tell it in a block with no quant_method; the first method that has one counts */
} methods[] = {
    {"fp8", pt_read_fp8},
    {"fbgemm_fp8", pt_read_fbgemm},
    {"mxfp8", pt_read_mxfp8},
    {"mxfp4", pt_read_mxfp4},
    {"w4afp8", pt_read_w4afp8},
    {"mistral", pt_read_mistral_fp8, "qformat_weight"},
    {"modelopt|modelopt_fp4|modelopt_fp8|modelopt_mxfp8|modelopt_mixed", pt_read_modelopt,
     "quant_algo|kv_cache_quant_algo"},
    {"compressed-tensors|compressed_tensors|sparseml", pt_read_compressed_tensors, "config_groups"},
    {"quark", pt_read_quark, "global_quant_config"},
    {"bitsandbytes", pt_read_bitsandbytes, "load_in_4bit|load_in_8bit"},
    {"gptq|awq|gptq_marlin|awq_marlin|moe_wna16", pt_read_gptq, "desc_act|damp_percent|sym|w_bit|zero_point"},
    {"auto-round|auto_round|intel/auto-round", pt_read_auto_round},
    {"exl2|exl3", pt_read_exllama},
    {"mlx", pt_read_mlx, "group_size"},
};

static pt_quantiser *find_method(const cJSON *settings) {
    const char *named = pt_json_text(settings, "quant_method", NULL);
    for (size_t i = 0; i < PT_COUNT(methods); i++)
        for (pt_options at = {named ? methods[i].names : methods[i].marks}; pt_options_next(&at);)
            if (named ? strcasecmp(at.text, named) == 0 : pt_json_get(settings, at.text) != NULL)
                return methods[i].read;
    return NULL;
}

static bool asks_fp8_cache(const cJSON *settings) {
    const cJSON *scheme = pt_json_get(settings, "kv_cache_scheme");
    return pt_setting_is(settings, "kv_cache_quant_algo", "FP8") ||
           pt_setting_is(settings, "kv_cache_scheme", "FP8") ||
           (pt_setting_is(scheme, "type", "float") && pt_setting_number(scheme, "num_bits", 0) == 8);
}

/* Some checkpoints quantise only their cache. */
static bool spares_weights(const cJSON *settings) {
    bool has_cache = pt_json_text(settings, "kv_cache_quant_algo", NULL) ||
                     cJSON_IsObject(pt_json_get(settings, "kv_cache_scheme"));
    return has_cache && !pt_json_text(settings, "quant_algo", NULL) &&
           !cJSON_GetArraySize(pt_json_get(settings, "config_groups"));
}

static void read_settings(pt_assigner *a, const cJSON *settings) {
    pt_quantiser *read = find_method(settings);
    a->model->asks_fp8_cache |= asks_fp8_cache(settings);
    if (!read) {
        pt_assigner_give_up(a, "quant_method \"%.32s\"", pt_json_text(settings, "quant_method", ""));
        return;
    }
    read(a, settings);
    /* Beside a list of what is quantised, these only say what it leaves as it was. */
    if (cJSON_GetArraySize(pt_json_get(settings, "quantized_layers"))) return;
    static const char *const exempting =
        "modules_to_not_convert|ignore|ignored_layers|exclude_modules|exclude|llm_int8_skip_modules";
    for (pt_options key = {exempting}; pt_options_next(&key);)
        pt_assign_each(a, pt_json_get(settings, key.text), a->wide);
}

/* MLX's name comes first, since it may leave the block of the checkpoint that it converted. The last is
 * compressed-tensors' old one. */
static const cJSON *find_settings(const pt_reader *r) {
    for (pt_options key = {"quantization|quantization_config|compression_config"}; pt_options_next(&key);) {
        const cJSON *settings = pt_json_get(r->top, key.text);
        if (!cJSON_IsObject(settings)) settings = pt_json_get(r->text, key.text);
        if (cJSON_IsObject(settings) && settings->child) return settings;
    }
    return NULL;
}

/* Model Optimizer's file may refine what the config says. The others only stand in for it. */
static cJSON *read_side_file(pt_reader *r, const cJSON *own) {
    if (pt_json_get(own, "quant_algo")) return NULL;
    for (pt_options name = {own ? "hf_quant_config.json" : PT_QUANTISER_FILES}; pt_options_next(&name);) {
        const pt_file *file = pt_files_find(r->files, name.text);
        if (!file) continue;
        cJSON *json = pt_json_parse(file->bytes, file->size, file->name, r->error);
        r->failed |= !json;
        return json;
    }
    return NULL;
}

static pt_format read_dtype(pt_reader *r) {
    const char *dtype = pt_json_text(r->text, "dtype", pt_json_text(r->text, "torch_dtype", "bfloat16"));
    dtype = pt_json_text(r->top, "dtype", pt_json_text(r->top, "torch_dtype", dtype));
    if (strcmp(dtype, "float16") == 0) return pt_format_of(PT_F16);
    if (strcmp(dtype, "float32") == 0) return pt_format_of(PT_F32);
    if (strstr(dtype, "float8")) return pt_format_of(PT_FP8);
    if (strcmp(dtype, "bfloat16") != 0)
        pt_warn(r->warnings, "The dtype \"%.32s\" is not known; bf16 is assumed unless `weights` is set.",
                dtype);
    return pt_format_of(PT_BF16);
}

static bool has_quantised(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (int i = 0; i < tensors.count; i++)
            if (pt_format_is_quantised(at.block->formats[tensors.at[i].role])) return true;
    }
    return false;
}

void pt_read_quantization(pt_reader *r) {
    pt_format stated = read_dtype(r), wide = pt_format_is_quantised(stated) ? pt_format_of(PT_BF16) : stated;
    pt_model_store_as(r->model, stated, wide, pt_role_is_quantised);
    const cJSON *own = find_settings(r);
    cJSON *file = read_side_file(r, own);
    const cJSON *inner = pt_json_get(file, "quantization"), *beside = cJSON_IsObject(inner) ? inner : file;
    if (!own && !beside) return;

    pt_assigner assigner;
    if (pt_assigner_start(&assigner, r, wide)) {
        if (own) read_settings(&assigner, own);
        if (beside) read_settings(&assigner, beside);
    }
    pt_assigner_finish(&assigner);
    if (!has_quantised(r->model) && !spares_weights(beside ? beside : own))
        pt_assigner_give_up(&assigner, "it leaves no module of this family quantised");
    if (r->model->tied) r->model->head.formats[PT_ROLE_HEAD] = r->model->embedding.formats[PT_ROLE_EMBEDDING];
    cJSON_Delete(file);
}
