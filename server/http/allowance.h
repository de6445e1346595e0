/* The memory that requests' bodies and replies may take together. Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* One request's part of it. */
typedef struct {
    atomic_size_t *all_bytes;
    size_t bytes;
} pt_share;

/* Before the server's threads start. */
void pt_allowance_prepare_heap(void);

/* Gives the system back the memory that is free. */
void pt_allowance_trim_heap(void);

/* A small share is never refused on account of others' large ones. A refusal ends it. */
bool pt_share_grow(pt_share *share, size_t bytes, pt_error *error);

/* Once its memory is freed. */
void pt_share_end(pt_share *share);
