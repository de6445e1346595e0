/* Files compiled into the binary by cmake/embed.cmake. A table ends with a row whose name is NULL. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const char *data; /* followed by a NUL that `size` does not count */
    size_t size;
} pt_asset;

const pt_asset *pt_asset_find(const pt_asset *table, const char *name);
