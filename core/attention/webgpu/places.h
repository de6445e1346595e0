/* Where the tensors of an attention problem lie among a plan's buffers. */
#pragma once

#include <stdint.h>

#include "attention/problem.h"

/* Where a tensor starts on the GPU. */
typedef struct {
    int buffer;
    uint64_t offset_bytes;
} pt_gpu_place;

/* `out` needs a buffer of its own; the others may share. */
typedef struct {
    pt_gpu_place q, k, v, out, addends[PT_MAX_ADDENDS];
} pt_gpu_places;
