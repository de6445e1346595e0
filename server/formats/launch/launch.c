#include <string.h>

#include "formats/launch/recipe.h"
#include "place/defaults.h"
#include "place/driver.h"

typedef struct {
    const char *engine;
    void (*write)(pt_recipe *);
    bool has_unfused_attention, can_leave_towers, runs_first_eagle;
} writer;

static const writer writers[] = {
    {"vllm", pt_recipe_vllm, .can_leave_towers = true, .runs_first_eagle = true},
    {"sglang", pt_recipe_sglang, .runs_first_eagle = true},
    {"tensorrt-llm", pt_recipe_tensorrt},
    {"llama.cpp", pt_recipe_llama_cpp, .has_unfused_attention = true, .can_leave_towers = true},
};

/* NULL if no command starts the engine so. */
static const writer *writer_for(const pt_recipe *r) {
    if (r->memory.obstacle || !r->setup->kv_cache) return NULL;
    for (const writer *w = writers; w < writers + PT_COUNT(writers); w++) {
        if (strcmp(w->engine, r->pool->engine.traits->id) != 0) continue;
        if (pt_recipe_drafting(r) == PT_BY_EAGLE && !w->runs_first_eagle) return NULL;
        return r->setup->flash_attention || w->has_unfused_attention ? w : NULL;
    }
    return NULL;
}

static void settle(pt_recipe *r) {
    const pt_workload *workload = &r->launch->workload;
    int sequences = pt_started_sequences(r->setup, r->pool, workload->batch);
    r->format = pt_model_total(r->model).main_format;
    r->context = pt_workload_context(workload);
    r->ranks = pt_attention_ranks(r->setup);
    r->rank_sequences = (int)pt_ceil_div(sequences, r->ranks);
    r->step_tokens = pt_step_tokens(r->setup, r->pool, sequences);
    r->is_too_long = r->model->trained_context && r->context > r->model->trained_context;
    r->is_text_only = r->model->tower_parameters > 0 && !r->setup->multimodal;
    pt_recipe_count_nodes(r);
}

static void note_the_checkpoint(pt_recipe *r, const writer *w) {
    if (r->is_text_only && !w->can_leave_towers)
        pt_warn(&r->notes, "It loads the towers unless the checkpoint has none: use one of the text alone.");
    if (pt_recipe_drafting(r) == PT_BY_MTP && !(r->launch->is_own && r->model->draft_layers))
        pt_warn(&r->notes, "The checkpoint must hold an MTP layer, which many converted ones leave out.");
}

static void note_the_machine(pt_recipe *r) {
    const pt_hardware *hardware = &r->pool->hardware;
    if (pt_is_mac(hardware) && r->pool->memory_fraction > pt_driver_of(hardware).lent_share)
        pt_warn(&r->notes, "First run: sudo sysctl iogpu.wired_limit_mb=%.0f",
                r->memory.taken.budget_bytes / PT_MIB);
    /* A paged cache needs room for only one request to start; the others wait. */
    pt_workload least = r->launch->workload;
    if (!pt_allocator_of(r->pool)->most_slots) least.batch = 1;
    if (!pt_memory_of(r->launch->placement, &least).fits)
        pt_warn(&r->notes, "By this forecast it runs out of memory.");
}

/* Writes it if it has any text, and releases it. */
static void hand_over(pt_out *out, const char *key, pt_out *part) {
    out->failed |= part->failed;
    if (part->length) pt_out_string(out, key, part->text);
    pt_out_release(part);
}

static void write_recipe(pt_out *out, pt_recipe *r) {
    if (r->memory.kv_capacity_bytes <= 0) r->log.length = 0;
    pt_out_object(out, "launch");
    hand_over(out, "command", &r->command);
    hand_over(out, "other_nodes", &r->other_nodes);
    hand_over(out, "config", &r->config);
    hand_over(out, "router", &r->router);
    hand_over(out, "router_config", &r->router_config);
    hand_over(out, "log", &r->log);
    pt_out_array(out, "notes");
    for (int i = 0; i < r->notes.count; i++) pt_out_string(out, NULL, r->notes.text[i]);
    pt_out_end(out);
    pt_out_end(out);
}

void pt_write_launch(pt_out *out, const pt_launch *launch) {
    const pt_placement *p = launch->placement;
    pt_recipe r = {launch, p->model, &p->setup, pt_main_pool(&p->setup),
                   pt_fullest_device(p, &launch->workload)};
    const writer *w = writer_for(&r);
    if (!w) return;
    settle(&r);
    w->write(&r);
    note_the_checkpoint(&r, w);
    note_the_machine(&r);
    write_recipe(out, &r);
}
