#include "model/overrides.h"

#include <stdlib.h>
#include <string.h>

#include "model/latent.h"
#include "model/windows.h"

#define IN(kind) (1u << PT_BLOCK_##kind)
#define RULE(name, field, kinds)                                                                             \
    { #name, "overrides." #name, offsetof(pt_overrides, name), {.offset = offsetof(pt_block, field) }, kinds }

enum { ATTENDING = IN(ATTENTION) | IN(LATENT) | IN(POOLED) };

static const struct {
    const char *name, *path;
    size_t offset;
    pt_block_field target;
    unsigned kinds;
} rules[] = {
    RULE(heads, heads, ATTENDING),           RULE(kv_heads, kv_heads, IN(ATTENTION)),
    RULE(head_dim, head_dim, IN(ATTENTION)), RULE(head_dim, v_dim, IN(ATTENTION)),
    RULE(window, window, ATTENDING),         RULE(mlp_width, width, IN(MLP)),
    RULE(expert_width, width, IN(EXPERTS)),  RULE(experts, experts, IN(EXPERTS)),
    RULE(top_k, top_k, IN(EXPERTS)),
};

static bool set_layer_count(pt_model *model, int count, pt_error *error) {
    pt_layer *old = model->layers, *layers = calloc((size_t)count, sizeof *layers);
    if (!layers) return pt_fail_memory(error);
    for (int i = 0; i < count; i++) layers[i] = old[i % model->layer_count];

    bool alike = memcmp(old, old + 1, (size_t)(model->layer_count - 1) * sizeof *old) == 0;
    if (count > model->layer_count && !alike)
        pt_warn(&model->warnings, "The model's %d layers differ; the added ones repeat them from the first.",
                model->layer_count);
    free(old);
    model->layers = layers;
    model->layer_count = count;
    return true;
}

/* The size that is refused may be one that was left alone, as when 7 heads meet the model's 8 KV heads. */
static void blame_override(const pt_overrides *overrides, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(rules); i++) {
        int value = *(const int *)((const char *)overrides + rules[i].offset);
        if (value == PT_KEEP || strcmp(rules[i].name, error->field) != 0) continue;
        pt_error_blame(error, rules[i].path);
        return;
    }
    pt_error_blame_file(error, "overrides");
}

static bool set_sizes(pt_model *model, const pt_overrides *overrides, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(rules); i++) {
        int value = *(const int *)((const char *)overrides + rules[i].offset), changed = 0;
        if (value == PT_KEEP) continue;
        for (pt_walk at = {0}; pt_walk_next(model, &at);) {
            if (!(rules[i].kinds >> at.block->kind & 1)) continue;
            *pt_block_value(at.block, &rules[i].target) = value;
            if (overrides->window != PT_KEEP) at.block->chunked = false;
            changed++;
        }
        if (!changed)
            return pt_refuse(error, rules[i].path, "does not apply: no block of this model has that size");
    }
    return true;
}

static bool make_latent(pt_model *model, const pt_overrides *overrides, pt_error *error) {
    if (overrides->kv_rank == PT_KEEP && overrides->rope_dim == PT_KEEP) return true;
    if (overrides->kv_heads != PT_KEEP)
        pt_warn(&model->warnings, "Latent attention has no KV heads, so `overrides.kv_heads` plays no part.");
    return pt_model_make_latent(model, overrides->kv_rank, overrides->rope_dim, error);
}

bool pt_model_override(pt_model *model, const pt_overrides *overrides, pt_error *error) {
    if (overrides->layers != PT_KEEP && !set_layer_count(model, overrides->layers, error)) return false;
    if (model->extra_bytes < 0) model->extra_bytes = 0; /* it corrects sizes that may now change */
    if (overrides->hidden != PT_KEEP) model->hidden = overrides->hidden;
    if (overrides->vocab != PT_KEEP) model->vocab = overrides->vocab;

    pt_overrides sizes = *overrides;
    if (overrides->window_ratio != PT_KEEP) {
        if (!pt_model_interleave(model, overrides->window_ratio, overrides->window, error)) return false;
        sizes.window = PT_KEEP; /* it is not for every layer, then */
    }
    if (!set_sizes(model, &sizes, error) || !make_latent(model, overrides, error)) return false;
    if (pt_model_validate(model, error)) return true;
    blame_override(overrides, error);
    pt_error_prefix(error, "with these overrides, ");
    return false;
}
