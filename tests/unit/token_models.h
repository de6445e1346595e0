/* Tiny models of awkward sizes, which between them use every kind of node in every way. */
#pragma once

#include "model/model.h"

/* NULL-ended. */
extern const char *const token_model_names[];

/* With its matrices in `type` where their rows are whole blocks of it, and otherwise in q8_0 or f16. Every
 * head is whole blocks of q8_0. The caller frees it. */
pt_model *token_model(const char *name, pt_type type);
