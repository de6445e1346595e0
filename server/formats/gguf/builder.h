/* Sizes come from the tensors' own shapes. Metadata says how they divide into heads, and the family's row in
 * config/families.c what neither of them does. */
#pragma once

#include "formats/config/family.h"
#include "formats/gguf/slots.h"

typedef struct {
    const pt_gguf *file;
    const pt_family *family;
    char architecture[64];
    pt_model *model;
    const pt_slots *ends, *slots; /* outside the layers; of this layer */
    int layer;
    const char *missing; /* the first thing that was needed and absent */
} pt_builder;

/* A key under the architecture's name. A number is this layer's, where the key has a list. */
const pt_gguf_value *pt_builder_find(const pt_builder *builder, const char *key);
int pt_builder_setting(const pt_builder *builder, const char *key, int fallback);

/* Returns `value`, or notes that `name` is missing and returns 1. */
int pt_builder_needs(pt_builder *builder, int value, const char *name);

/* 0 if the slot is empty. A matrix's inputs are axis 0 and its outputs axis 1. */
static inline int pt_slot_size(const pt_slots *slots, int slot, int axis) {
    return slots->at[slot].largest ? (int)slots->at[slot].largest->dims[axis] : 0;
}

void pt_build_gguf_layer(pt_builder *builder, pt_layer *layer);
