#include "formats/overrides.h"

#define OVERRIDE(name, min, max, text)                                                                       \
    { PT_FIELD(pt_overrides, name, INT), PT_KEEP, min, max, .doc = (text) }

const pt_field pt_override_fields[] = {
    OVERRIDE(layers, 1, PT_MAX_LAYERS, "the model's layers are cut short or repeated"),
    OVERRIDE(hidden, 1, PT_MAX_HIDDEN, "the residual stream's width"),
    OVERRIDE(vocab, 1, PT_MAX_VOCAB, "the number of tokens"),
    OVERRIDE(heads, 1, PT_MAX_MODEL_HEADS, "query heads"),
    OVERRIDE(kv_heads, 1, PT_MAX_MODEL_HEADS, "key and value heads"),
    OVERRIDE(head_dim, 1, PT_MAX_DIM, "the size of a head"),
    OVERRIDE(window, 0, PT_MAX_CONTEXT, "a sliding window on every layer; 0 for none"),
    OVERRIDE(mlp_width, 1, PT_MAX_WIDTH, "of dense MLPs"),
    OVERRIDE(expert_width, 1, PT_MAX_WIDTH, "of routed experts"),
    OVERRIDE(experts, 1, PT_MAX_EXPERTS, "routed experts in a layer"),
    OVERRIDE(top_k, 1, PT_MAX_EXPERTS, "experts that a token chooses"),
    {0},
};

bool pt_overrides_read(const cJSON *json, pt_overrides *overrides, pt_error *error) {
    return pt_fields_read(json, "overrides.", pt_override_fields, overrides, error);
}

bool pt_overrides_any(const pt_overrides *overrides) {
    for (const pt_field *field = pt_override_fields; field->name; field++)
        if (*(const int *)((const char *)overrides + field->offset) != PT_KEEP) return true;
    return false;
}
