/* A safetensors file starts with its header's length and then the header, which is JSON. */
#pragma once

#include "base/format.h"
#include "formats/files.h"

/* How much of the file's start is its header; 0 if these first bytes are not those of such a file. */
size_t pt_safetensors_header_bytes(const char *bytes, size_t size);

typedef struct {
    const char *name;
    double bytes;
    pt_type type; /* bf16, f16, f32 or fp8; anything else is PT_PACKED */
} pt_stored_tensor;

typedef void pt_tensor_taker(void *context, const pt_stored_tensor *tensor);

bool pt_safetensors_list(const pt_file *file, pt_tensor_taker *take, void *context, pt_error *error);
