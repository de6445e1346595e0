/* llama.cpp's server. */
#include <string.h>

#include "formats/files.h"
#include "formats/launch/recipe.h"
#include "place/layout.h"

enum { BATCH_TOKENS = 2048 }; /* its default, which a micro-batch cannot pass */
enum { RPC_PORT = 50052 };

static void add_layers(pt_recipe *r) {
    const pt_offload *o = &r->setup->offload;
    if (r->pool->hardware.is_cpu)
        pt_shell_words(&r->command, "-dev none");
    else if (o->gpu_layers > r->model->layer_count)
        pt_shell_words(&r->command, "-ngl all");
    else
        pt_shell_words(&r->command, "-ngl %d", o->gpu_layers);
    if (o->cpu_moe_layers) pt_shell_words(&r->command, "--n-cpu-moe %d", o->cpu_moe_layers);
    pt_shell_words(&r->command, "--fit off");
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

static void add_split(pt_recipe *r) {
    const pt_offload *o = &r->setup->offload;
    int devices = pt_setup_devices(r->setup);
    if (devices == 1) return;
    pt_shell_words(&r->command, "-sm %s -ts", pt_setup_stages(r->setup) > 1 ? "layer" : "tensor");
    for (int i = 0; i < devices; i++)
        pt_out_format(&r->command, "%c%.7g", i ? ',' : ' ', o->share_count ? o->shares[i] : 1.0);
    if (r->setup->other_gpus)
        pt_warn(&r->notes,
                "The shares are for the cards in the order given. Compare llama-server --list-devices, "
                "and reorder them with -dev.");
    if (mixes_makers(r->setup))
        pt_warn(&r->notes, "Cards of two makers need a build with Vulkan, or with both back ends.");
}

static void write_log(pt_recipe *r) {
    const pt_allocation *taken = &r->memory.taken;
    pt_out_format(&r->log, "model buffer size = %.0f MiB", taken->weight_bytes / PT_MIB);
    if (taken->kv_bytes > 0)
        pt_out_format(&r->log, ", KV buffer size = %.0f MiB in all", taken->kv_bytes / PT_MIB);
    pt_warn(&r->notes, "Add -lv 4 to see %s buffers in the log.",
            pt_setup_devices(r->setup) > 1 ? "the fullest device's" : "its");
    double all_logits_bytes = (double)r->step_tokens * (r->model->vocab + r->model->hidden) * sizeof(float);
    double more_gib = (all_logits_bytes - taken->activation_bytes) / PT_GIB;
    if (more_gib > pt_allocator_of(r->pool)->error_gib)
        pt_warn(&r->notes, "Builds from before June 2026 take %.1f GiB more, for logits.", more_gib);
}

static bool is_on_hub(const char *checkpoint) {
    return strchr(checkpoint, ':') && !pt_has_suffix(checkpoint, ".gguf");
}

/* The draft has settings of its own, which the forecast takes to be those of the model's head. */
static void add_speculation(pt_recipe *r) {
    static const char *const types[] = {
        [PT_BY_MTP] = "mtp", [PT_BY_EAGLE] = "eagle3", [PT_BY_EAGLE3] = "eagle3", [PT_BY_MODEL] = "simple"};
    pt_out *c = &r->command;
    pt_drafting drafting = pt_recipe_drafting(r);
    if (!drafting) return;
    pt_shell_words(c, "--spec-type draft-%s --spec-draft-n-max %d", types[drafting],
                   r->setup->speculation.draft_tokens);
    if (drafting != PT_BY_MTP) {
        const char *checkpoint = pt_recipe_draft_checkpoint(r, true);
        pt_shell_words(c, "%s", is_on_hub(checkpoint) ? "-hfd" : "-md");
        pt_shell_path(c, checkpoint);
        if (!r->pool->hardware.is_cpu)
            pt_shell_words(c, "-ngld %s", r->setup->offload.gpu_layers ? "all" : "0");
    }
    char kv[PT_FORMAT_NAME_BYTES];
    if (r->setup->kv.type != PT_F16)
        pt_shell_words(c, "-ctkd %s -ctvd %s", pt_format_name(r->setup->kv, kv), kv);
}

/* The other nodes only lend their devices. */
static void add_nodes(pt_recipe *r) {
    pt_shell_words(&r->command, "--rpc");
    for (int node = 1; node < r->nodes; node++)
        pt_out_format(&r->command, "%cNODE_%d:%d", node > 1 ? ',' : ' ', node, RPC_PORT);
    pt_shell_words(&r->other_nodes, "ggml-rpc-server -H %s -p %d", pt_recipe_blank(r, PT_THIS_NODE),
                   RPC_PORT);
    pt_warn(&r->notes,
            "In place of NODE_1 and so on, put the other nodes' addresses. Their devices come first in "
            "-ts, and every node needs a build with -DGGML_RPC=ON.");
}

void pt_recipe_llama_cpp(pt_recipe *r) {
    pt_out *c = &r->command;
    bool is_loadable = r->launch->is_own && r->launch->own_packing == PT_PACKING_GGUF;
    bool is_fetched = is_loadable && is_on_hub(r->model->checkpoint);
    pt_shell_words(c, "llama-server %s", is_fetched ? "-hf" : "-m");
    pt_recipe_add_checkpoint(r, is_loadable, "MODEL.gguf", "GGUF");
    if (is_fetched) pt_shell_words(c, "--no-mmproj"); /* which it would fetch and load unasked */
    if (r->model->tower_parameters > 0 && !r->is_text_only) {
        pt_shell_words(c, "--mmproj MMPROJ.gguf");
        pt_warn(&r->notes, "MMPROJ.gguf is the projector that is published beside it.");
    }
    double slot_tokens = pt_round_up(r->context, r->launch->placement->block_tokens);
    pt_shell_words(c, "-c %.0f -np %d", r->rank_sequences * slot_tokens, r->rank_sequences);
    if (r->step_tokens > BATCH_TOKENS) pt_shell_words(c, "-b %d", r->step_tokens);
    pt_shell_words(c, "-ub %d -fa %s", r->step_tokens, r->setup->flash_attention ? "on" : "off");
    char kv[PT_FORMAT_NAME_BYTES];
    if (r->setup->kv.type != PT_F16)
        pt_shell_words(c, "-ctk %s -ctv %s", pt_format_name(r->setup->kv, kv), kv);
    add_layers(r);
    add_split(r);
    add_speculation(r);
    if (r->nodes > 1) add_nodes(r);
    if (r->is_too_long) pt_warn(&r->notes, "It cuts each slot to the length that the model states.");
    write_log(r);
}
