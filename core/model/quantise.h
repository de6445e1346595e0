/* Weight schemes: which format each tensor gets when a model is stored as "fp8" or "q4_k_m". */
#pragma once

#include "model/tensors.h"

/* NULL-ended. The first, "auto", keeps the formats that the model came with. */
extern const char *const pt_scheme_names[];
enum { PT_MAX_SCHEMES = 40 };

/* `index` is a position among those names. */
void pt_model_quantise(pt_model *model, int index);

/* Refuses "auto" for a model whose own formats are unknown. */
bool pt_model_check_scheme(const pt_model *model, int index, pt_error *error);

/* Which loader the weights need, as they are now stored. */
typedef enum {
    PT_PACKING_PLAIN, /* any: they are not quantised, or only the experts are, in MXFP4 */
    PT_PACKING_GGUF,
    PT_PACKING_TORCH, /* FP8, AWQ, GPTQ and their like */
    PT_PACKING_OTHER, /* that of the model's `loader` */
    PT_PACKING_COUNT
} pt_packing;
pt_packing pt_model_packing(const pt_model *model);

bool pt_model_has_mxfp4_experts(const pt_model *model);

/* Gives the chosen roles `format`, and the others `wide`. */
void pt_model_store_as(pt_model *model, pt_format format, pt_format wide, bool (*is_chosen)(pt_role));

/* True for the layers' own matrices: what AWQ, GPTQ, FP8 and their like quantise. */
bool pt_role_is_quantised(pt_role role);
