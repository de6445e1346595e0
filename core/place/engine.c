#include "place/engine.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/names.h"

#define BIT(index) (1ULL << (index))
_Static_assert(PT_TYPE_COUNT <= 64, "a set of types is one word");

enum {
    PLAIN = BIT(PT_PACKING_PLAIN),
    GGUF = BIT(PT_PACKING_GGUF),
    TORCH = BIT(PT_PACKING_TORCH),
    OTHER = BIT(PT_PACKING_OTHER)
};

#define WIDE_CACHES (BIT(PT_F16) | BIT(PT_BF16) | BIT(PT_F32))
#define GGML_CACHES                                                                                          \
    (BIT(PT_Q8_0) | BIT(PT_Q5_1) | BIT(PT_Q5_0) | BIT(PT_Q4_1) | BIT(PT_Q4_0) | BIT(PT_IQ4_NL))

/* clang-format off */
#define TORCH_SCHEMES .planned_schemes = {"auto", "fp8", "int4"}, .listed_schemes = {"auto", "fp8", "int4"}
#define DATA_CENTRE .pipelines_batches = true, .splits_by_request = true, .splits_fleets = true, \
    .drafts_with_heads = true
#define TORCH_SERVER TORCH_SCHEMES, .made_for = PLAIN | TORCH, .cache_types = WIDE_CACHES | BIT(PT_FP8), \
    .heeds_cache_wish = true, .caches_as_it_computes = true, .launches_from_python = true, \
    .overlaps_stages = true, DATA_CENTRE
#define ROOFLINE TORCH_SCHEMES, DATA_CENTRE, .is_roofline = true, .uses_host = true, \
    .loads = PLAIN | GGUF | TORCH | OTHER, .cache_types = UINT64_MAX

const pt_engine_traits pt_engines[] = {
    {.id = "vllm", .name = "vLLM", .summary = "vLLM",
     .default_for = {"nvidia-dc", "amd-dc", "tpu", "gaudi"},
     .fallback_for = {"nvidia-rtx", "amd-radeon", "intel-arc", "unified"},
     .allocator = &pt_vllm_allocator, TORCH_SERVER, .loads = PLAIN | TORCH | GGUF, .splits_experts_wholly = true,
     .graphed_prefill_tokens = 512, .receives_in_one_stage = true, .drafts_in_pipelines = true},
    {.id = "sglang", .name = "SGLang", .summary = "SGLang",
     .allocator = &pt_sglang_allocator, TORCH_SERVER, .loads = PLAIN | TORCH | GGUF,
     .splits_dense_by_request = true, .drafts_by_request_with_heads_only = true},
    {.id = "tensorrt-llm", .name = "TensorRT-LLM", .summary = "TensorRT-LLM",
     .allocator = &pt_tensorrt_allocator, TORCH_SERVER, .loads = PLAIN | TORCH},
    {.id = "llama.cpp", .name = "llama.cpp",
     .summary = "llama.cpp, and what is built on it, such as Ollama and LM Studio",
     .default_for = {"nvidia-rtx", "amd-radeon", "intel-arc", "apple", "unified", "cpu", "webgpu"},
     .fallback_for = {"nvidia-dc", "amd-dc"},
     .allocator = &pt_llama_cpp_allocator,
     /* It stands in for MLX and ExLlama, which also serve a few users from weights that they unpack. */
     .made_for = PLAIN | GGUF | OTHER, .loads = PLAIN | GGUF | OTHER, .cache_types = WIDE_CACHES | GGML_CACHES,
     .sums_in_f16 = true, .unpacks_all = true, .has_vector_kernels = true, .splits_by_layer = true,
     .overlaps_stages = true, .uses_host = true, .drafts_with_heads = true, .drafts_in_pipelines = true,
     .planned_schemes = {"auto", "q8_0", "q4_k_m"},
     .listed_schemes = {"auto", "q8_0", "q6_k", "q5_k_m", "q4_k_m", "q3_k_m"},
     .mxfp4_scheme = "mxfp4_moe"},
    {.id = "gpt-fast", .name = "gpt-fast", .summary = "PyTorch with torch.compile, as in gpt-fast",
     TORCH_SCHEMES, .loads = PLAIN | TORCH, .cache_types = WIDE_CACHES, .launches_from_python = true},
    {.id = "ideal", .summary = "Each op takes the larger of its compute and memory time at the device's peaks",
     ROOFLINE},
    {.id = "additive", .summary = "Each op takes its compute time plus its memory time at the device's peaks",
     ROOFLINE, .adds_times = true},
    {0},
};
/* clang-format on */

const char *const pt_figure_names[] = {"decode", "prefill", "request", "per_token", "first_token", NULL};

const pt_engine_traits *pt_engine_find(const char *id) {
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++)
        if (strcasecmp(traits->id, id) == 0) return traits;
    return NULL;
}

const pt_engine_traits *pt_home_engine(void) {
    const pt_engine_traits *traits = pt_engines;
    while (!traits->uses_host || traits->is_roofline) traits++;
    return traits;
}

bool pt_engine_is_made_for(const pt_engine_traits *traits, pt_packing packing, pt_type kv) {
    return traits->made_for & BIT(packing) && pt_engine_caches(traits, kv);
}

const pt_engine_traits *pt_engine_default(const pt_hardware *hardware, pt_packing packing, pt_type kv) {
    if (*hardware->usual_engine) return pt_engine_find(hardware->usual_engine);
    const pt_engine_traits *usual = NULL, *fallback = NULL;
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++) {
        if (pt_name_index(traits->default_for, hardware->device_class) >= 0) usual = traits;
        if (pt_name_index(traits->fallback_for, hardware->device_class) >= 0) fallback = traits;
    }
    if (!usual || !fallback || pt_engine_is_made_for(usual, packing, kv)) return usual;
    /* If neither takes both, the weights decide, and the cache is what the user is told to change. */
    bool weights_decide = !(usual->made_for & BIT(packing));
    return weights_decide || pt_engine_is_made_for(fallback, packing, kv) ? fallback : usual;
}

bool pt_engine_may_run(const pt_engine_traits *traits, const pt_hardware *hardware) {
    return !pt_engine_default(hardware, PT_PACKING_PLAIN, PT_F16) ||
           pt_engine_default(hardware, PT_PACKING_GGUF, PT_F16) == traits ||
           pt_name_index(traits->default_for, hardware->device_class) >= 0 ||
           pt_name_index(traits->fallback_for, hardware->device_class) >= 0;
}

pt_engine pt_engine_unfitted(const pt_engine_traits *traits) {
    pt_engine engine = {.traits = traits};
    snprintf(engine.id, sizeof engine.id, "%s", traits->id);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        engine.constants[i] = traits->is_roofline ? pt_constants[i].neutral : pt_constants[i].guess;
    if (traits->adds_times) engine.constants[PT_SERIAL_SHARE] = 1;
    for (int i = 0; i < PT_FIGURE_COUNT; i++) engine.bands[i] = 1;
    return engine;
}

pt_engine pt_ideal_engine(void) {
    return pt_engine_unfitted(pt_engine_find("ideal"));
}

void pt_engine_suit_measured_gpu(pt_engine *engine) {
    static const double READABLE_SHARE =
        0.9; /* of a memory's peak: what the hosts' fit gives for `dram_share` */
    static const pt_constant shares[] = {PT_WEIGHT_BANDWIDTH, PT_KV_BANDWIDTH, PT_UNFUSED_BANDWIDTH,
                                         PT_ACTIVATION_BANDWIDTH};
    for (size_t i = 0; i < PT_COUNT(shares); i++)
        engine->constants[shares[i]] = fmin(engine->constants[shares[i]] / READABLE_SHARE, 1);
}

void pt_engine_warn_of_few_timings(const pt_engine *engine, bool was_named, pt_warnings *warnings) {
    if (engine->devices_measured == 1)
        pt_warn(warnings,
                "The constants of %s on this class rest on one device, timed with software of 2024 or "
                "before. Newer releases may be much faster: calibrate on your own timings.",
                engine->traits->id);
    if (!engine->devices_measured && !engine->traits->is_roofline)
        pt_warn(warnings,
                "No measurements of %s on this class of device are known. Its constants from other devices "
                "stand in, with a wider band%s.",
                engine->traits->id, was_named ? "; it may not even run here" : "");
}

int pt_engine_scheme(const pt_engine_traits *traits, const pt_model *model, int scheme) {
    bool converts = traits->mxfp4_scheme && pt_model_has_mxfp4_experts(model) &&
                    pt_model_packing(model) == PT_PACKING_PLAIN;
    return converts ? pt_name_index(pt_scheme_names, traits->mxfp4_scheme) : scheme;
}

pt_type pt_engine_cache(const pt_engine_traits *traits, const pt_model *model) {
    if (traits->heeds_cache_wish && model->asks_fp8_cache) return PT_FP8;
    return traits->caches_as_it_computes && pt_model_total(model).main_format.type == PT_F32 ? PT_F32
                                                                                             : PT_F16;
}
