/* From the engines' sources of 2026. docs/accuracy.md says which were held against logs. */
#include "place/allocator.h"

/* A gated MLP also holds the product of its two halves. */
#define TORCH_STEP .working_factor = 1.45, .runs_on_torch = true

/* clang-format off */
const pt_allocator pt_vllm_allocator = {
    .fraction_means = PT_FRACTION_HOLDS_ALL_OWN, .fraction = 0.92,
    .tiers = {{0, 2048, 256, 512, 512}, {70, 8192, 1024, 512, 512}}, .lowest_tier_for = "A100",
    .pads_mxfp4_experts = true, .rotary_bytes = 2,
    .block_tokens = 16, .pools_layers = true, .packs_sparse = true, .state_copies = 1,
    TORCH_STEP, .rehearses = true, .logit_bytes = 14,
    .error_gib = 1,
};

const pt_allocator pt_sglang_allocator = {
    .fraction_means = PT_FRACTION_HOLDS_STATIC,
    .tiers = {{0, 2048, 2048, 8, 8}, {20, 2048, 2048, 24, 80}, {35, 4096, 2048, 32, 160},
              {60, 8192, 2048, 256, 512}, {160, 16384, 2048, 512, 512}},
    .pads_mxfp4_experts = true, .rotary_bytes = 4,
    .block_tokens = 1, .window_share = 0.8, .needs_a_full_layer = true, .packs_sparse = true,
    .state_copies = 3, .state_pool_share = 0.9,
    TORCH_STEP, .logit_bytes = 14,
    .error_gib = 1.5,
};

const pt_allocator pt_tensorrt_allocator = {
    .fraction_means = PT_FRACTION_HOLDS_CACHE_ALONE, .fraction = 0.9,
    .tiers = {{0, 8192, 2048, 128, 128}},
    .pads_mxfp4_experts = true, .rotary_bytes = 4,
    .block_tokens = 32, .admits_whole = true, .window_share = 1, .state_copies = 1,
    TORCH_STEP, .rehearses = true, .logit_bytes = 6,
    .error_gib = 1.5,
};

const pt_allocator pt_llama_cpp_allocator = {
    .fraction_means = PT_FRACTION_HOLDS_ALL, .fraction = 1,
    .tiers = {{0, 512, 1, 0, 0}},
    .keeps_tables_on_host = true, .loads_towers_apart = true,
    .block_tokens = 256, .most_slots = 256, .admits_whole = true, .state_copies = 1,
    .needs_a_full_layer = true, .forgets_window = true,
    .rehearses = true, .working_factor = 2, .logit_bytes = 4, .builds_masks = true, .widens_cache = true,
    .error_gib = 1, /* what its own --fit leaves free */
};
/* clang-format on */
