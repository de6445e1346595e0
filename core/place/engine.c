#include "place/engine.h"

#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "model/quantise.h"

#define SERVER_SCHEMES .planned_schemes = {"auto", "fp8", "int4"}, .listed_schemes = {"auto", "fp8", "int4"}

/* clang-format off */
const pt_engine_traits pt_engines[] = {
    {.id = "vllm", .summary = "vLLM",
     .default_for = {"nvidia-dc", "amd-dc", "tpu", "gaudi"},
     .chunk_tokens = 8192, SERVER_SCHEMES},
    {.id = "sglang", .summary = "SGLang",
     .chunk_tokens = 8192, SERVER_SCHEMES},
    {.id = "tensorrt-llm", .summary = "TensorRT-LLM",
     .chunk_tokens = 8192, SERVER_SCHEMES},
    {.id = "llama.cpp", .summary = "llama.cpp, and what is built on it, such as Ollama and LM Studio",
     .default_for = {"nvidia-rtx", "amd-radeon", "apple", "unified"},
     .chunk_tokens = 512,
     .sums_in_f16 = true, .unpacks_all = true, .has_vector_kernels = true, .splits_by_layer = true,
     .planned_schemes = {"auto", "q8_0", "q4_k_m"},
     .listed_schemes = {"auto", "q8_0", "q6_k", "q5_k_m", "q4_k_m", "q3_k_m"},
     .mxfp4_scheme = "mxfp4_moe"},
    {.id = "gpt-fast", .summary = "PyTorch with torch.compile, as in gpt-fast",
     .chunk_tokens = 8192, SERVER_SCHEMES},
    {.id = "ideal", .summary = "Each op takes the larger of its compute and memory time at the device's peaks",
     .is_roofline = true, .chunk_tokens = 2048, SERVER_SCHEMES},
    {.id = "additive", .summary = "Each op takes its compute time plus its memory time at the device's peaks",
     .is_roofline = true, .adds_times = true, .chunk_tokens = 2048, SERVER_SCHEMES},
    {0},
};
/* clang-format on */

const char *const pt_figure_names[] = {"decode", "prefill", "request", "per_token", "first_token", NULL};

const pt_engine_traits *pt_engine_find(const char *id) {
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++)
        if (strcmp(traits->id, id) == 0) return traits;
    return NULL;
}

const pt_engine_traits *pt_engine_default(const pt_hardware *hardware) {
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++)
        if (pt_name_index(traits->default_for, hardware->device_class) >= 0) return traits;
    return NULL;
}

pt_engine pt_engine_unfitted(const pt_engine_traits *traits) {
    pt_engine engine = {.traits = traits};
    snprintf(engine.id, sizeof engine.id, "%s", traits->id);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        engine.constants[i] = traits->is_roofline ? pt_constants[i].neutral : pt_constants[i].guess;
    if (traits->adds_times) engine.constants[PT_SERIAL_SHARE] = 1;
    memcpy(engine.serving_constants, engine.constants, sizeof engine.constants);
    for (int i = 0; i < PT_FIGURE_COUNT; i++) engine.bands[i] = 1;
    return engine;
}

pt_engine pt_ideal_engine(void) {
    return pt_engine_unfitted(pt_engine_find("ideal"));
}

int pt_engine_scheme(const pt_engine_traits *traits, const pt_model *model, int scheme) {
    bool is_converted_already = model->embedding.formats[PT_ROLE_NORM].type == PT_F32; /* as in any GGUF */
    if (!traits->mxfp4_scheme || is_converted_already) return scheme;
    pt_model_totals totals = pt_model_total(model);
    bool has_experts = totals.active_parameters < totals.parameters;
    if (!has_experts || totals.main_format.type != PT_MXFP4) return scheme;
    return pt_name_index(pt_scheme_names, traits->mxfp4_scheme);
}
