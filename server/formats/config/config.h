/* Reads a Hugging Face config.json as transformers 5.17 does. families.c has a row for each model_type,
 * settings.c resolves that row against the file, layers.c builds the blocks, and quantization.c gives them
 * the checkpoint's formats. */
#pragma once

#include "formats/json_in.h"
#include "model/model.h"

/* The caller frees the model; NULL on failure. */
pt_model *pt_config_read(const cJSON *config, pt_error *error);
