/* Reads a Hugging Face config.json as transformers 5.17 does. families.c has a row for each model_type,
 * settings.c resolves that row against the file, layers.c builds the blocks, quantization.c gives them the
 * formats that the file states, and weights.c those that the checkpoint's own tensors have. */
#pragma once

#include "formats/files.h"
#include "formats/json_in.h"
#include "model/model.h"

/* What a checkpoint's files are called, each list in the order of preference. */
#define PT_CONFIG_FILES "config.json|params.json"
#define PT_QUANTISER_FILES                                                                                   \
    "hf_quant_config.json|quantize_config.json|quant_config.json|quantization_config.json"
#define PT_INDEX_FILES "model.safetensors.index.json|consolidated.safetensors.index.json"

enum { PT_MAX_INDEX_BYTES = 128 << 20 };

/* `beside` are the checkpoint's other files, or NULL. The caller frees the model; NULL on failure. */
pt_model *pt_config_read(const cJSON *config, const pt_files *beside, pt_error *error);

/* The same, of files among which is the config. */
pt_model *pt_checkpoint_read(const pt_files *files, pt_error *error);
