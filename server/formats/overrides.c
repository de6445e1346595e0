#include "formats/overrides.h"

#include <stdio.h>
#include <string.h>

#define OVERRIDE(name, min, max) PT_FIELD(pt_overrides, name, INT), PT_KEEP, min, max, .sweeps = true

/* clang-format off */
const pt_field pt_override_fields[] = {
    {OVERRIDE(layers, 1, PT_MAX_LAYERS),
     .label = "Layers", .doc = "the model's layers are cut short or repeated"},
    {OVERRIDE(hidden, 1, PT_MAX_HIDDEN),
     .label = "Hidden size", .doc = "the residual stream's width"},
    {OVERRIDE(heads, 1, PT_MAX_MODEL_HEADS),
     .label = "Query heads", .doc = "query heads"},
    {OVERRIDE(kv_heads, 1, PT_MAX_MODEL_HEADS),
     .label = "KV heads", .doc = "key and value heads"},
    {OVERRIDE(head_dim, 1, PT_MAX_DIM),
     .label = "Head size", .doc = "the size of a head"},
    {OVERRIDE(kv_rank, 1, PT_MAX_DIM), .sweep_from = 64, .sweep_to = 2048,
     .label = "Latent width",
     .doc = "makes attention latent (MLA), caching one vector this wide a token: DeepSeek's kv_lora_rank, 512"},
    {OVERRIDE(rope_dim, 0, PT_MAX_DIM),
     .label = "Rotary width",
     .doc = "of latent attention's rotary key, cached beside that vector; by default the model's own, or 64"},
    {OVERRIDE(window, 0, PT_MAX_CONTEXT), .sweep_from = 128, .sweep_to = 131072,
     .label = "Sliding window", .unit = "tokens", .caption = "window {}",
     .doc = "a sliding window on every layer, or on those that `overrides.window_ratio` picks; 0 for none"},
    {OVERRIDE(window_ratio, 0, PT_MAX_LAYERS), .sweep_from = 0, .sweep_to = 15,
     .label = "Windowed to full", .unit = "layers", .caption = "{}:1 windowed to full",
     .doc = "windowed layers before each full one, as Gemma 3 has 5; their window is `overrides.window`, else the model's own, else 4096"},
    {OVERRIDE(mlp_width, 1, PT_MAX_WIDTH),
     .label = "MLP width", .doc = "of dense MLPs"},
    {OVERRIDE(vocab, 1, PT_MAX_VOCAB),
     .label = "Vocabulary", .doc = "the number of tokens"},
    {OVERRIDE(experts, 1, PT_MAX_EXPERTS),
     .label = "Experts", .doc = "routed experts in a layer"},
    {OVERRIDE(top_k, 1, PT_MAX_EXPERTS),
     .label = "Experts a token", .caption = "{} experts a token", .doc = "experts that a token chooses"},
    {OVERRIDE(expert_width, 1, PT_MAX_WIDTH),
     .label = "Expert width", .doc = "of routed experts"},
    {0},
};
/* clang-format on */

bool pt_overrides_read(const cJSON *json, pt_overrides *overrides, pt_error *error) {
    return pt_fields_read(json, "overrides.", pt_override_fields, overrides, error);
}

static int value_of(const pt_overrides *overrides, const pt_field *field) {
    return *(const int *)((const char *)overrides + field->offset);
}

bool pt_overrides_any(const pt_overrides *overrides) {
    for (const pt_field *field = pt_override_fields; field->name; field++)
        if (value_of(overrides, field) != PT_KEEP) return true;
    return false;
}

void pt_overrides_write(pt_out *out, const pt_overrides *overrides) {
    if (!pt_overrides_any(overrides)) return;
    pt_out_object(out, "overrides");
    for (const pt_field *field = pt_override_fields; field->name; field++)
        if (value_of(overrides, field) != PT_KEEP)
            pt_out_number(out, field->name, value_of(overrides, field));
    pt_out_end(out);
}

void pt_overrides_name(const pt_overrides *overrides, const char *model, char *name, size_t size) {
    const char *joint = " with ";
    snprintf(name, size, "%s", model);
    for (const pt_field *field = pt_override_fields; field->name; field++) {
        if (value_of(overrides, field) == PT_KEEP) continue;
        size_t used = strlen(name);
        snprintf(name + used, size - used, "%s%s=%d", joint, field->name, value_of(overrides, field));
        joint = " ";
    }
}
