/* FNV-1a, to tell texts apart. It is no defence against someone who wants two to collide. Stored ids and
 * seals hold its values, so it cannot change. */
#pragma once

#include <stdint.h>

#define PT_HASH_START 2166136261U

/* Goes on from `hash`, which is PT_HASH_START for the first text. */
static inline uint32_t pt_hash(uint32_t hash, const char *text) {
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}
