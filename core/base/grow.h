#pragma once

#include <stdlib.h>

#include "base/util.h"

/* Doubles an array's room. NULL on failure, which leaves both as they were. */
static inline void *pt_grown(void *array, int *room, size_t item_bytes) {
    int64_t wanted = pt_max(2 * (int64_t)*room, 16);
    void *grown = wanted <= INT32_MAX ? realloc(array, (size_t)wanted * item_bytes) : NULL;
    if (grown) *room = (int)wanted;
    return grown;
}
