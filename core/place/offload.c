#include "place/offload.h"

#include <assert.h>
#include <math.h>

bool pt_has_routed_experts(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (at.block->experts) return true;
    return false;
}

static void keep_on_host(pt_setup *setup, int last_layer, pt_role_set roles) {
    assert(setup->rule_count < PT_MAX_RULES);
    setup->rules[setup->rule_count++] = (pt_place_rule){-1, last_layer, roles, pt_host_place()};
}

void pt_settle_offload(pt_setup *setup, const pt_model *model) {
    pt_offload *o = &setup->offload;
    int layers = model->layer_count;
    if (!pt_has_host(setup) || o->gpu_layers == PT_OPEN || o->gpu_layers > layers) o->gpu_layers = layers + 1;
    bool has_experts_there = pt_has_host(setup) && o->cpu_moe_layers > 0 && pt_has_routed_experts(model);
    o->cpu_moe_layers = has_experts_there ? (int)pt_min(o->cpu_moe_layers, layers) : 0;
    if (o->cpu_moe_layers) keep_on_host(setup, o->cpu_moe_layers - 1, PT_ROUTED_ROLES);
    if (o->gpu_layers <= layers) keep_on_host(setup, layers - o->gpu_layers, PT_ALL_ROLES);
}

/* In floats, as llama.cpp computes it, so that a layer on a boundary falls on the same side. */
static int stage_by_shares(const pt_offload *o, int position) {
    float total = 0, before = 0, place = (float)position / (float)o->gpu_layers;
    for (int i = 0; i < o->share_count; i++) total += o->shares[i];
    for (int i = 0; i < o->share_count; i++) {
        before += o->shares[i];
        if (before / total > place) return i;
    }
    return o->share_count - 1;
}

/* The first stages take the spare layers: the last already has the head and the logits. */
int pt_stage_of_layer(const pt_setup *setup, const pt_model *model, int layer) {
    const pt_offload *o = &setup->offload;
    int layers = model->layer_count, stages = pt_setup_stages(setup);
    bool counts_head = pt_main_pool(setup)->engine.traits->splits_by_layer || pt_has_host(setup) ||
                       setup->other_gpus || o->share_count;
    if (!counts_head) return (int)pt_min(pt_max(layer, 0), layers - 1) * stages / layers;
    int position = (int)pt_max(layer - (layers + 1 - o->gpu_layers), 0);
    if (!o->gpu_layers) return 0;
    return o->share_count ? stage_by_shares(o, position) : position * stages / o->gpu_layers;
}

bool pt_is_uploaded(const pt_setup *setup, const pt_block *block, pt_place place) {
    return place.pool == PT_HOST_POOL && setup->chunk_tokens >= PT_UPLOAD_TOKENS &&
           block->kind != PT_BLOCK_EMBEDDING && block->kind != PT_BLOCK_HEAD;
}

/* A stage's time is taken to follow its layers and its card's arithmetic. */
double pt_overlappable_share(const pt_setup *setup, const pt_model *model) {
    const pt_offload *o = &setup->offload;
    bool is_all_on_cards = o->gpu_layers > model->layer_count && !o->cpu_moe_layers;
    if (!pt_main_pool(setup)->engine.traits->overlaps_stages || !is_all_on_cards ||
        pt_setup_stages(setup) == 1)
        return 0;
    double total = 0, slowest = 0, own = 0;
    for (int layer = 0, previous = 0; layer < model->layer_count; layer++) {
        int stage = pt_stage_of_layer(setup, model, layer);
        const pt_hardware *card = &setup->pools[pt_stage_place(setup, stage).pool].hardware;
        double time = 1 / card->flops_per_s[pt_hardware_math(card, PT_MATH_F16)];
        own = stage == previous ? own + time : time;
        previous = stage;
        total += time;
        slowest = fmax(slowest, own);
    }
    return 1 - slowest / total;
}
