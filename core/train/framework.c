#include "train/framework.h"

#include <string.h>

const char *const pt_training_figure_names[] = {"tokens_per_s", "peak_bytes", NULL};
const char *const pt_framework_names[] = {"megatron", "fsdp", "nanotron", NULL};

/* FSDP's own f32 weights stand in for the optimiser's copy, so its f32 gradients take no more room in all. */
const pt_framework_traits pt_frameworks[PT_FRAMEWORK_COUNT] = {
    [PT_MEGATRON] = {1, 3, .accumulator_bytes = 2, .reduced_bytes = 2, .interleaves = true,
                     .keeps_narrow = true},
    [PT_FSDP] = {3, 3, .accumulator_bytes = 0, .reduced_bytes = 2, .interleaves = true},
    [PT_NANOTRON] = {0, 1, .accumulator_bytes = 4, .reduced_bytes = 4, .meets_ranks = true,
                     .weighs_head = true},
};

/* A constant is held at its guess where fitting it gains nothing on runs that are left out. */
enum { HELD, TIME = 1 << PT_TOKEN_RATE, MEMORY = 1 << PT_PEAK_MEMORY };

#define GUESS(value, least, most) .guess = (value), .min = (least), .max = (most)
#define SHARE(value) GUESS(value, 0.02, 1)
#define SECONDS(value) GUESS(value, (value) / 100, (value)*300)

/* clang-format off */
const pt_constant_info pt_training_constants[PT_TRAIN_CONSTANT_COUNT] = {
    {"product_compute", HELD, SHARE(0.9), "share of the peak that products would reach if their tiles cost nothing to load"},
    {"product_intensity", TIME, GUESS(1000, 100, 20000), "16-bit FLOPs that they do in the time that memory gives a byte, in loading those"},
    {"expert_compute", HELD, SHARE(0.7), "what the grouped products of experts keep of a dense one's rate"},
    {"attention_intensity", TIME, GUESS(250, 20, 5000), "as product_intensity, for fused attention"},
    {"scan_intensity", TIME, GUESS(8, 0.2, 1000), "and for a recurrent block's convolution and scan"},
    {"activation_bandwidth", TIME, SHARE(0.5), "share of the memory bandwidth reached for activations, allowing for the small ops that are not counted"},
    {"eager_passes", TIME, GUESS(1, 0.01, 10), "further passes over those, where the small ops are not fused"},
    {"cast_passes", TIME, GUESS(0.5, 0.01, 10), "and in narrowing them to fp8 or fp4"},
    {"adapter_passes", TIME, GUESS(2, 0.05, 20), "passes of a LoRA adapter over its matrix's input and output"},
    {"score_bandwidth", TIME, SHARE(0.6), "the same share for unfused attention's scores"},
    {"state_bandwidth", HELD, SHARE(0.6), "and for weights, gradients and the optimiser's state"},
    {"launch_seconds", TIME, SECONDS(4e-5), "the host's time to launch an op, while the device works on earlier ones"},
    {"routing_seconds", TIME, SECONDS(5e-4), "and to sort a layer's tokens among its experts"},
    {"rank_seconds", TIME, SECONDS(2e-4), "and to meet each rank of a tensor collective, while a pipeline crosses nodes"},
    {"link_bandwidth", HELD, SHARE(0.8), "share of a link's rate reached by the traffic within a layer"},
    {"tensor_overlap", HELD, SHARE(0.6), "how much of a tensor collective can be hidden behind products"},
    {"exchange_overlap", HELD, SHARE(0.5), "the same for sending tokens to their experts and back"},
    {"data_bandwidth", TIME, SHARE(0.7), "share of a link's rate reached by gradients, weights, keys and stages' outputs"},
    {"data_overlap", TIME, SHARE(0.8), "how much of that traffic can be hidden behind other work"},
    {"link_seconds", HELD, SECONDS(2e-5), "latency of each round of a collective"},
    {"straggling", TIME, GUESS(0.01, 0.0005, 0.1), "what each doubling of the nodes adds to a step, since all wait for the slowest"},
    {"host_bandwidth", HELD, SHARE(0.7), "share of its memory's peak, or of its link, that a host reaches"},
    {"kept_scale", MEMORY, GUESS(1.05, 1, 3), "what the layers keep for the backward pass, against the least that they must"},
    {"eager_kept", MEMORY, GUESS(0.6, 0.01, 3), "what unfused ops add to that"},
    {"logit_bytes", MEMORY, GUESS(6, 4, 24), "for each logit, while the loss is taken"},
    {"slack_share", HELD, GUESS(0.02, 0.001, 0.5), "what the allocator holds unused, against what is in use"},
    {"workspace_bytes", HELD, GUESS(3e8, 1e7, 1e10), "what its libraries take besides"},
};
/* clang-format on */

pt_framework pt_unfitted_framework(pt_framework_kind kind) {
    pt_framework framework = {.kind = kind};
    for (int i = 0; i < PT_TRAIN_CONSTANT_COUNT; i++) framework.constants[i] = pt_training_constants[i].guess;
    return framework;
}

/* Megatron's kernels are made for NVIDIA's servers. Everywhere else people run PyTorch's own. */
pt_framework_kind pt_usual_framework(const pt_hardware *device) {
    return strcmp(device->kernel_class, PT_BEST_KNOWN_CLASS) == 0 ? PT_MEGATRON : PT_FSDP;
}
