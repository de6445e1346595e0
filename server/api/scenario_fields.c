#include "api/scenario_fields.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>

#include "api/fleet.h"
#include "formats/profile.h"
#include "model/quantise.h"

const char *const pt_use_names[] = {"estimate", "plan", "training", "serving", "layouts", NULL};

const char *const pt_kv_names[] = {"auto", "f16",  "bf16", "f32",  "fp8",    "q8_0",
                                   "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl", NULL};

/* The start of a row whose member lies within the settings. */
#define IN(path, member, kind) .name = #member, .type = PT_FIELD_##kind, .offset = OFFSET(path, member)
#define OFFSET(path, member) offsetof(pt_settings, path.member) /* NOLINT(bugprone-macro-parentheses) */

enum { ESTIMATE = PT_FOR_ESTIMATE, PLAN = PT_FOR_PLAN, FLEET = PT_FOR_FLEET };
enum { TRAINING = PT_FOR_TRAINING | PT_FOR_LAYOUTS };

/* In the dashboard's order. A link leaves out what is at its default, so it follows a change of default. */
/* clang-format off */
const pt_field pt_scenario_fields[] = {
    {PT_FIELD(pt_settings, model, JSON), .shape = PT_SHAPE_MODEL, .required = true,
     .label = "Model",
     .doc = "a preset's id, a config.json as an object, or a spec"},
    {PT_FIELD(pt_settings, overrides, JSON), .members = pt_override_fields,
     .doc = "what-ifs on the model, such as {\"kv_heads\": 1}"},
    {PT_FIELD(pt_settings, hardware, JSON), .shape = PT_SHAPE_DEVICE,
     .label = "Device",
     .doc = "a profile's id, or the profile itself in JSON; by default h100-sxm; none for the `host` alone"},
    {PT_FIELD(pt_settings, host, JSON), .shape = PT_SHAPE_DEVICE, .uses = ESTIMATE | PLAN | TRAINING,
     .label = "Host",
     .doc = "the CPU and system memory beside the card, which llama.cpp and offloaded training use: a host's id, or its profile in JSON"},
    {PT_FIELD(pt_settings, other_gpus, JSON), .shape = PT_SHAPE_DEVICES, .uses = ESTIMATE,
     .label = "Other cards",
     .doc = "further cards, which may be unlike `hardware`, and take the later layers"},
    {PT_FIELD(pt_settings, tensor_split, JSON), .shape = PT_SHAPE_NUMBERS, .uses = ESTIMATE,
     .label = "Split",
     .doc = "each card's share of the layers, like llama.cpp's -ts; by default what fits best with a `host` or `other_gpus`, else even"},

    {IN(workload, context, INT), 0, 1, PT_MAX_CONTEXT, .uses = ESTIMATE, PT_SWEEPS(128, 131072),
     .label = "Context", .unit = "tokens", .hint = "such as 64k", .panel = PT_PANEL_MAIN,
     .doc = "keys that the decoded token attends to; by default the cached, prompt and output tokens"},
    {IN(workload, batch, INT), 1, 1, PT_MAX_SEQUENCES, .uses = ESTIMATE, PT_SWEEPS(1, 512),
     .label = "Batch", .unit = "sequences", .panel = PT_PANEL_MAIN,
     .doc = "sequences in a step"},
    {PT_FIELD(pt_settings, weights, CHOICE), .choices = pt_scheme_names,
     .label = "Weights", .caption = "{}", .panel = PT_PANEL_MAIN,
     .doc = "how the weights are stored"},
    {PT_FIELD(pt_settings, kv, CHOICE), .choices = pt_kv_names, .uses = ESTIMATE | PLAN,
     .label = "KV cache", .caption = "{} cache", .panel = PT_PANEL_MAIN,
     .doc = "how the cache is stored; auto is f16, or what the engine takes from the checkpoint"},
    {IN(workload, prompt_tokens, INT), 1024, 1, PT_MAX_LENGTH, .uses = ESTIMATE | PLAN, PT_SWEEPS(128, 131072),
     .label = "Prompt tokens", .unit = "tokens", .panel = PT_PANEL_MAIN,
     .doc = "of each sequence"},
    {IN(workload, output_tokens, INT), 256, 1, PT_MAX_LENGTH, .uses = ESTIMATE | PLAN, PT_SWEEPS(16, 16384),
     .label = "Output tokens", .unit = "tokens", .panel = PT_PANEL_MAIN,
     .doc = "of each sequence"},
    {IN(setup.degrees, tensor_parallel, INT), 1, 1, PT_MAX_TENSOR_PARALLEL, .uses = ESTIMATE | TRAINING,
     PT_SWEEPS(1, 8),
     .label = "Tensor parallel", .unit = "devices", .caption = "TP {}", .panel = PT_PANEL_MAIN,
     .doc = "devices that split each layer"},
    {PT_FIELD(pt_settings, engine, TEXT), .max = 64, .uses = ESTIMATE | PLAN,
     .label = "Engine", .hint = "the usual", .caption = "{}", .panel = PT_PANEL_MAIN,
     .doc = "how work becomes time; by default the usual engine for the device and the formats"},

    {PT_FIELD(pt_settings, host_memory_gib, REAL), 0, 1e-3, 1e7, .uses = ESTIMATE | PLAN | TRAINING,
     .label = "System memory", .unit = "GiB", .hint = "the host's", .caption = "{} GiB of system memory",
     .panel = PT_PANEL_FOLDED,
     .doc = "in place of what the `host` profile has"},
    {IN(setup.offload, gpu_layers, INT), PT_OPEN, 0, INT_MAX, .uses = ESTIMATE, PT_SWEEPS(0, 0),
     .label = "Layers on the GPU", .unit = "layers", .hint = "the fastest", .caption = "-ngl {}",
     .panel = PT_PANEL_FOLDED,
     .doc = "llama.cpp's -ngl, in which the head is a layer; past the last means all; by default the fastest that fits"},
    {IN(setup.offload, cpu_moe_layers, INT), PT_OPEN, 0, INT_MAX, .uses = ESTIMATE, PT_SWEEPS(0, 0),
     .label = "Experts on the host", .unit = "layers", .hint = "the fastest", .caption = "--n-cpu-moe {}",
     .panel = PT_PANEL_FOLDED,
     .doc = "llama.cpp's --n-cpu-moe: the first so many layers keep their experts on the `host`; likewise"},
    {IN(setup, pipeline_parallel, INT), 1, 1, PT_MAX_STAGES, .uses = ESTIMATE | TRAINING, PT_SWEEPS(1, 8),
     .label = "Pipeline parallel", .unit = "stages", .caption = "PP {}", .panel = PT_PANEL_FOLDED,
     .doc = "stages that split the layers"},
    {IN(setup.degrees, expert_parallel, INT), 1, 1, PT_MAX_TENSOR_PARALLEL, .uses = ESTIMATE | TRAINING,
     PT_SWEEPS(1, 8),
     .label = "Expert parallel", .unit = "devices", .caption = "EP {}", .panel = PT_PANEL_FOLDED,
     .doc = "how many of the `tensor_parallel` devices, or in training of all of a stage's, split the experts by number"},
    {IN(setup, data_parallel_attention, BOOL), .uses = ESTIMATE,
     .label = "Data-parallel attention", .caption = "DP attention", .panel = PT_PANEL_FOLDED,
     .doc = "the `tensor_parallel` devices split attention by request, not by head"},
    {IN(setup.speculation, draft_tokens, INT), 0, 0, PT_MAX_DRAFT_TOKENS, .uses = ESTIMATE | PLAN, PT_SWEEPS(1, 8),
     .label = "Draft tokens", .unit = "tokens", .hint = "0", .caption = "{} drafted", .panel = PT_PANEL_FOLDED,
     .doc = "speculation: tokens that a draft proposes for each step to check"},
    {IN(setup.speculation, acceptance_length, REAL), 0, 1, 1 + PT_MAX_DRAFT_TOKENS, .uses = ESTIMATE | PLAN,
     PT_SWEEPS(1, 4),
     .label = "Acceptance length", .unit = "tokens", .hint = "the usual", .caption = "{} tokens a step",
     .panel = PT_PANEL_FOLDED,
     .doc = "the mean tokens that such a step yields, the model's own included; by default from a fitted rate"},
    {PT_FIELD(pt_settings, draft_model, JSON), .shape = PT_SHAPE_MODEL, .uses = ESTIMATE | PLAN,
     .label = "Draft",
     .doc = "mtp, eagle, or a small model as `model` takes one; by default the model's MTP layer, else eagle"},
    {PT_FIELD(pt_settings, replicas, INT), 1, 1, PT_MAX_REPLICAS, .uses = FLEET,
     .label = "Replicas", .caption = "{} replicas",
     .doc = "copies of the set-up that share the load; with a `prefill_fleet`, the decode workers"},
    {PT_FIELD(pt_settings, prefill_fleet, JSON), .members = pt_prefill_fleet_fields, .uses = FLEET,
     .doc = "separate workers that prefill, and hand each request's cache on"},
    {IN(workload, cached_tokens, INT), 0, 0, PT_MAX_LENGTH, .uses = ESTIMATE | PLAN, PT_SWEEPS(128, 131072),
     .label = "Cached tokens", .unit = "tokens", .hint = "0", .panel = PT_PANEL_FOLDED,
     .doc = "in the cache before the prompt; in serving, a prefix that all requests share"},
    {IN(setup, chunk_tokens, INT), 0, 1, PT_MAX_LENGTH, .uses = ESTIMATE | PLAN, PT_SWEEPS(64, 16384),
     .label = "Prefill chunk", .unit = "tokens", .hint = "the engine's", .caption = "chunks of {}",
     .panel = PT_PANEL_FOLDED,
     .doc = "tokens of prefill in one step, like llama.cpp's -ub; by default the engine's own, or the fastest where a `host` holds weights"},
    {IN(setup, max_sequences, INT), 0, 1, PT_MAX_SEQUENCES, .uses = ESTIMATE | PLAN, PT_SWEEPS(1, 1024),
     .label = "Most sequences", .hint = "the engine's", .caption = "at most {} sequences", .panel = PT_PANEL_FOLDED,
     .doc = "that run at once, like vLLM's max_num_seqs; by default the engine's own, or the batch if that is more"},
    {IN(setup.pools[0], memory_fraction, REAL), 0, 0.001, 1, PT_SWEEPS(0.5, 1),
     .label = "Memory fraction", .hint = "the engine's", .panel = PT_PANEL_FOLDED,
     .doc = "the share of memory that may be used, as the engine means it; by default its own, 0.9 without one, and in training all that the driver leaves"},
    {IN(setup, multimodal, BOOL), true, .uses = ESTIMATE | PLAN,
     .label = "Load vision and audio", .caption = "text only", .panel = PT_PANEL_FOLDED,
     .doc = "false: the engine leaves out the model's vision and audio towers"},
    {IN(setup, flash_attention, BOOL), true, .uses = ESTIMATE | TRAINING,
     .label = "Flash attention", .caption = "no flash attention", .panel = PT_PANEL_FOLDED,
     .doc = "false: scores go through memory"},
    {IN(setup, kv_cache, BOOL), true, .uses = ESTIMATE,
     .label = "Keep a cache", .caption = "no cache", .panel = PT_PANEL_FOLDED,
     .doc = "false: each step recomputes the whole sequence"},
    {0},
};
/* clang-format on */

bool pt_is_workload_field(const pt_field *field) {
    size_t first = offsetof(pt_settings, workload);
    return field->offset >= first && field->offset < first + sizeof(pt_workload);
}

const pt_scenario_table pt_scenario_tables[] = {
    {"", pt_scenario_fields}, {"overrides.", pt_override_fields}, {"hardware.", pt_profile_fields}, {0}};

enum { MAX_SWEEP_PATHS = 96 };
const char *pt_sweep_paths[MAX_SWEEP_PATHS + 1];

/* Before main, since the list is itself the choices of a field. */
__attribute__((constructor)) static void list_sweep_paths(void) {
    static char paths[MAX_SWEEP_PATHS][PT_FIELD_PATH_BYTES];
    int count = 0;
    for (const pt_scenario_table *table = pt_scenario_tables; table->fields; table++)
        for (const pt_field *field = table->fields; field->name; field++) {
            if (!field->sweeps) continue;
            assert(count < MAX_SWEEP_PATHS);
            snprintf(paths[count], sizeof *paths, "%s%s", table->prefix, field->name);
            pt_sweep_paths[count] = paths[count];
            count++;
        }
}
