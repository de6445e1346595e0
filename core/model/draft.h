/* The small models that draft tokens for a large one to check. */
#pragma once

#include "model/model.h"

typedef enum {
    PT_DRAFT_USUAL, /* the first of the next two that the model has */
    PT_DRAFT_MTP,   /* a layer like the model's last, trained with it */
    PT_DRAFT_EAGLE, /* one dense layer, with a head for the commoner words */
    PT_DRAFT_MODEL, /* a model of its own */
} pt_draft_kind;
extern const char *const pt_draft_kind_names[];

static inline pt_draft_kind pt_usual_draft(const pt_model *target) {
    return target->draft_layers ? PT_DRAFT_MTP : PT_DRAFT_EAGLE;
}

/* An MTP layer or an EAGLE-style head for `target`. The caller frees it; NULL when out of memory. */
pt_model *pt_draft_head(const pt_model *target, pt_draft_kind kind);
