/* Every size is spelt out, since engines change their defaults between releases. */
#include "formats/launch.h"

#include <math.h>
#include <string.h>

#include "formats/files.h"
#include "formats/shell.h"
#include "place/defaults.h"
#include "place/driver.h"
#include "place/layout.h"
#include "place/obstacle.h"

enum { LLAMA_BATCH_TOKENS = 2048 }; /* its default, which a micro-batch cannot pass */

/* A launch being written. */
typedef struct {
    const pt_launch *launch;
    const pt_model *model;
    const pt_setup *setup;
    const pt_pool *pool;
    pt_memory memory;
    pt_format format; /* of most weights */
    int context, sequences, step_tokens;
    bool is_too_long;      /* for the model */
    bool is_text_only;     /* although it has towers */
    bool is_quantised_now; /* to fp8, as it is loaded */
    pt_out command, log;
    pt_warnings notes;
} draft;

static const char *torch_dtype(pt_type type) {
    return type == PT_F32 ? "float32" : type == PT_F16 ? "float16" : "bfloat16";
}

/* The type that it computes in. */
static pt_type wide_type(const draft *d) {
    return d->model->embedding.formats[PT_ROLE_NORM].type;
}

static void add_checkpoint(draft *d, bool is_loadable, const char *stand_in, const char *kind) {
    if (is_loadable && *d->model->checkpoint) {
        pt_shell_path(&d->command, d->model->checkpoint);
        return;
    }
    pt_shell_words(&d->command, "%s", stand_in);
    char own[PT_FORMAT_NAME_BYTES];
    if (is_loadable)
        pt_warn(&d->notes, "In place of %s, put this %s's path.", stand_in, kind);
    else
        pt_warn(&d->notes, "In place of %s, put a %s of this model in %s.", stand_in, kind,
                strcmp(d->launch->scheme, "auto") == 0 ? pt_format_name(d->format, own) : d->launch->scheme);
}

/* These engines cast, or quantise to fp8, a checkpoint that is not yet quantised. */
static void add_torch_checkpoint(draft *d, bool can_quantise) {
    const pt_launch *l = d->launch;
    bool is_wide = !pt_format_is_quantised(l->own_format) && l->own_packing == PT_PACKING_PLAIN;
    d->is_quantised_now = can_quantise && is_wide && d->format.type == PT_FP8;
    bool is_cast = is_wide && !pt_format_is_quantised(d->format);
    add_checkpoint(d, l->is_own || is_cast || d->is_quantised_now, "MODEL", "checkpoint");
    pt_degrees degrees = d->setup->degrees;
    if (pt_cuts_fp8_experts(d->model, degrees.tensor_parallel / degrees.expert_parallel))
        pt_warn(&d->notes,
                "An fp8 checkpoint that is scaled by blocks, as most are, needs expert parallelism here.");
}

/* Unasked: as the checkpoint wishes, or for sparse attention on some devices. */
static bool may_choose_fp8_cache(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (at.block->index_top_k && at.block->kind != PT_BLOCK_ATTENTION) return true;
    return model->asks_fp8_cache;
}

/* vLLM and SGLang spell these alike. */
static void add_torch_formats(draft *d, const char *wide_cache, const char *fp8_cache) {
    if (!pt_format_is_quantised(d->format))
        pt_shell_words(&d->command, "--dtype %s", torch_dtype(d->format.type));
    if (d->is_quantised_now) pt_shell_words(&d->command, "--quantization fp8");
    if (d->setup->kv.type == PT_FP8)
        pt_shell_words(&d->command, "--kv-cache-dtype %s", fp8_cache);
    else if (may_choose_fp8_cache(d->model))
        pt_shell_words(&d->command, "--kv-cache-dtype %s", wide_cache);
}

static void add_degree(draft *d, const char *flag, int degree) {
    if (degree > 1) pt_shell_words(&d->command, "%s %d", flag, degree);
}

static void write_vllm(draft *d) {
    pt_out *c = &d->command;
    if (d->is_too_long) pt_shell_words(c, "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1");
    pt_shell_words(c, "vllm serve");
    add_torch_checkpoint(d, true);
    add_torch_formats(d, torch_dtype(wide_type(d)), "fp8");
    add_degree(d, "--tensor-parallel-size", d->setup->degrees.tensor_parallel);
    add_degree(d, "--pipeline-parallel-size", d->setup->pipeline_parallel);
    if (d->setup->degrees.expert_parallel > 1) pt_shell_words(c, "--enable-expert-parallel");
    if (d->is_text_only) pt_shell_words(c, "--language-model-only");
    pt_shell_words(c, "--max-model-len %d --max-num-seqs %d --max-num-batched-tokens %d", d->context,
                   d->sequences, d->step_tokens);
    pt_shell_words(c, "--gpu-memory-utilization %.6g --host 127.0.0.1", d->pool->memory_fraction);
    pt_out_format(&d->log, "Available KV cache memory: %.2f GiB", d->memory.kv_capacity_bytes / PT_GIB);
}

/* The tokens that the room for the cache comes to, at the rate of a long sequence. */
static double capacity_tokens(const draft *d) {
    pt_workload longest = {.batch = 1, .prompt_tokens = 1, .context = PT_MAX_CONTEXT};
    pt_allocation taken = pt_allocation_at(d->launch->placement, &longest, d->memory.place);
    return floor(d->memory.kv_capacity_bytes / (taken.kv_bytes + taken.state_bytes) * PT_MAX_CONTEXT);
}

static void write_sglang(draft *d) {
    pt_out *c = &d->command;
    if (d->is_too_long) pt_shell_words(c, "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1");
    pt_shell_words(c, "python3 -m sglang.launch_server --model-path");
    add_torch_checkpoint(d, true);
    add_torch_formats(d, "bfloat16", "fp8_e4m3");
    add_degree(d, "--tp-size", d->setup->degrees.tensor_parallel);
    add_degree(d, "--pp-size", d->setup->pipeline_parallel);
    add_degree(d, "--ep-size", d->setup->degrees.expert_parallel);
    pt_shell_words(c, "--context-length %d --max-running-requests %d --chunked-prefill-size %d", d->context,
                   d->sequences, d->setup->chunk_tokens);
    pt_shell_words(c, "--mem-fraction-static %.6g", d->pool->memory_fraction);
    if (d->memory.taken.kv_bytes > 0) pt_out_format(&d->log, "max_total_num_tokens=%.0f", capacity_tokens(d));
}

static void write_tensorrt(draft *d) {
    pt_out *c = &d->command;
    pt_shell_words(c, "trtllm-serve");
    add_torch_checkpoint(d, false);
    if (d->setup->kv.type == PT_FP8) pt_shell_words(c, "--kv_cache_dtype fp8");
    if (d->setup->kv.type != PT_FP8 && d->model->asks_fp8_cache)
        pt_warn(&d->notes,
                "It keeps the fp8 cache that the checkpoint asks for; remove that from the checkpoint.");
    add_degree(d, "--tp_size", d->setup->degrees.tensor_parallel);
    add_degree(d, "--pp_size", d->setup->pipeline_parallel);
    add_degree(d, "--ep_size", d->setup->degrees.expert_parallel);
    pt_shell_words(c, "--max_seq_len %d --max_batch_size %d --max_num_tokens %d --enable_chunked_prefill",
                   d->context, d->sequences, d->step_tokens);
    pt_shell_words(c, "--kv_cache_free_gpu_memory_fraction %.6g", d->pool->memory_fraction);
    pt_out_format(&d->log, "Estimated max memory in KV cache : %.2f GiB",
                  d->memory.kv_capacity_bytes / PT_GIB);
}

static void add_llama_layers(draft *d) {
    const pt_offload *o = &d->setup->offload;
    if (d->pool->hardware.is_cpu)
        pt_shell_words(&d->command, "-dev none");
    else if (o->gpu_layers > d->model->layer_count)
        pt_shell_words(&d->command, "-ngl all");
    else
        pt_shell_words(&d->command, "-ngl %d", o->gpu_layers);
    if (o->cpu_moe_layers) pt_shell_words(&d->command, "--n-cpu-moe %d", o->cpu_moe_layers);
    pt_shell_words(&d->command, "--fit off");
}

/* A class's name starts with its maker's. */
static bool mixes_makers(const pt_setup *setup) {
    const char *first = pt_main_pool(setup)->hardware.device_class;
    for (int i = 0; i < setup->other_gpus; i++) {
        const char *other = setup->pools[setup->other_pools[i]].hardware.device_class;
        if (*first && *other && strncmp(first, other, strcspn(first, "-")) != 0) return true;
    }
    return false;
}

static void add_llama_split(draft *d) {
    const pt_offload *o = &d->setup->offload;
    int devices = pt_setup_devices(d->setup);
    if (devices == 1) return;
    pt_shell_words(&d->command, "-sm %s -ts", pt_setup_stages(d->setup) > 1 ? "layer" : "tensor");
    for (int i = 0; i < devices; i++)
        pt_out_format(&d->command, "%c%.7g", i ? ',' : ' ', o->share_count ? o->shares[i] : 1.0);
    if (d->setup->other_gpus)
        pt_warn(&d->notes,
                "The shares are for the cards in the order given. Compare llama-server --list-devices, "
                "and reorder them with -dev.");
    if (mixes_makers(d->setup))
        pt_warn(&d->notes, "Cards of two makers need a build with Vulkan, or with both back ends.");
}

static void write_llama_log(draft *d) {
    const pt_allocation *taken = &d->memory.taken;
    pt_out_format(&d->log, "model buffer size = %.0f MiB", taken->weight_bytes / PT_MIB);
    if (taken->kv_bytes > 0)
        pt_out_format(&d->log, ", KV buffer size = %.0f MiB in all", taken->kv_bytes / PT_MIB);
    pt_warn(&d->notes, "Add -lv 4 to see %s buffers in the log.",
            pt_setup_devices(d->setup) > 1 ? "the fullest device's" : "its");
    double all_logits_bytes = (double)d->step_tokens * (d->model->vocab + d->model->hidden) * sizeof(float);
    double more_gib = (all_logits_bytes - taken->activation_bytes) / PT_GIB;
    if (more_gib > pt_allocator_of(d->pool)->error_gib)
        pt_warn(&d->notes, "Builds from before June 2026 take %.1f GiB more, for logits.", more_gib);
}

static void write_llama_cpp(draft *d) {
    pt_out *c = &d->command;
    const char *checkpoint = d->model->checkpoint;
    bool is_loadable = d->launch->is_own && d->launch->own_packing == PT_PACKING_GGUF;
    bool is_on_hub = is_loadable && strchr(checkpoint, ':') && !pt_has_suffix(checkpoint, ".gguf");
    pt_shell_words(c, "llama-server %s", is_on_hub ? "-hf" : "-m");
    add_checkpoint(d, is_loadable, "MODEL.gguf", "GGUF");
    if (is_on_hub) pt_shell_words(c, "--no-mmproj"); /* which it would fetch and load unasked */
    if (d->model->tower_parameters > 0 && !d->is_text_only) {
        pt_shell_words(c, "--mmproj MMPROJ.gguf");
        pt_warn(&d->notes, "MMPROJ.gguf is the projector that is published beside it.");
    }
    double slot_tokens = pt_round_up(d->context, d->launch->placement->block_tokens);
    pt_shell_words(c, "-c %.0f -np %d", d->sequences * slot_tokens, d->sequences);
    if (d->step_tokens > LLAMA_BATCH_TOKENS) pt_shell_words(c, "-b %d", d->step_tokens);
    pt_shell_words(c, "-ub %d -fa %s", d->step_tokens, d->setup->flash_attention ? "on" : "off");
    char kv[PT_FORMAT_NAME_BYTES];
    if (d->setup->kv.type != PT_F16)
        pt_shell_words(c, "-ctk %s -ctv %s", pt_format_name(d->setup->kv, kv), kv);
    add_llama_layers(d);
    add_llama_split(d);
    if (d->is_too_long) pt_warn(&d->notes, "It cuts each slot to the length that the model states.");
    write_llama_log(d);
}

static const struct {
    const char *engine;
    void (*write)(draft *);
    bool has_unfused_attention, can_leave_towers;
} writers[] = {
    {"vllm", write_vllm, .can_leave_towers = true},
    {"sglang", write_sglang},
    {"tensorrt-llm", write_tensorrt},
    {"llama.cpp", write_llama_cpp, true, true},
};

static void note_the_machine(draft *d) {
    const pt_hardware *hardware = &d->pool->hardware;
    int nodes = (int)pt_ceil_div(pt_setup_devices(d->setup), pt_hardware_node_devices(hardware));
    if (nodes > 1) pt_warn(&d->notes, "It spans %d nodes: add the engine's flags that join them.", nodes);
    if (pt_is_mac(hardware) && d->pool->memory_fraction > pt_driver_of(hardware).lent_share)
        pt_warn(&d->notes, "First run: sudo sysctl iogpu.wired_limit_mb=%.0f",
                d->memory.taken.budget_bytes / PT_MIB);
    /* A paged cache needs room for only one request to start; the others wait. */
    pt_workload least = d->launch->workload;
    if (!pt_allocator_of(d->pool)->most_slots) least.batch = 1;
    if (!pt_memory_of(d->launch->placement, &least).fits)
        pt_warn(&d->notes, "By this forecast it runs out of memory.");
}

static void write_draft(pt_out *out, draft *d) {
    out->failed |= d->command.failed || d->log.failed;
    pt_out_object(out, "launch");
    pt_out_string(out, "command", d->command.text);
    if (d->log.text && d->memory.kv_capacity_bytes > 0) pt_out_string(out, "log", d->log.text);
    pt_out_array(out, "notes");
    for (int i = 0; i < d->notes.count; i++) pt_out_string(out, NULL, d->notes.text[i]);
    pt_out_end(out);
    pt_out_end(out);
    pt_out_release(&d->command);
    pt_out_release(&d->log);
}

void pt_write_launch(pt_out *out, const pt_launch *launch) {
    const pt_placement *p = launch->placement;
    draft d = {launch, p->model, &p->setup, pt_main_pool(&p->setup), pt_fullest_device(p, &launch->workload)};
    size_t i = 0;
    while (i < PT_COUNT(writers) && strcmp(writers[i].engine, d.pool->engine.traits->id) != 0) i++;
    if (i == PT_COUNT(writers) || d.memory.obstacle || !d.setup->kv_cache) return;
    if (!d.setup->flash_attention && !writers[i].has_unfused_attention) return;

    d.format = pt_model_total(d.model).main_format;
    d.context = pt_workload_context(&launch->workload);
    d.sequences = pt_started_sequences(d.setup, d.pool, launch->workload.batch);
    d.step_tokens = pt_step_tokens(d.setup, d.pool, d.sequences);
    d.is_too_long = d.model->trained_context && d.context > d.model->trained_context;
    d.is_text_only = d.model->tower_parameters > 0 && !d.setup->multimodal;
    writers[i].write(&d);
    if (d.is_text_only && !writers[i].can_leave_towers)
        pt_warn(&d.notes, "It loads the towers unless the checkpoint has none: use one of the text alone.");
    note_the_machine(&d);
    write_draft(out, &d);
}
