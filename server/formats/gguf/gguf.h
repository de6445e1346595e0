/* Reads a model from the start of a GGUF file, version 2 or 3. header.c parses the container, split.c joins
 * parts, slots.c sorts the tensors and layer.c makes blocks of them. Weights are never read, so the bytes may
 * end anywhere after the header. */
#pragma once

#include "model/model.h"

/* Most of a header is its tokenizer; the largest in use take about 16 MiB. */
enum { PT_MAX_GGUF_HEADER_BYTES = 64 << 20 };

bool pt_is_gguf(const char *bytes, size_t size);

/* The caller frees the model; NULL on failure. */
pt_model *pt_gguf_read(const char *bytes, size_t size, pt_error *error);
