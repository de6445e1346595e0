/* The blocks of inputs that one worker has in its cache. Those that no request is using stay until their room
 * is needed, and the least recently used go first. Zeroed, it is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    struct pt_cached_block *blocks; /* number 0 is no block, but the head of the ring of idle ones */
    int *buckets;
    int made, room, first_free;
    int idle;       /* blocks that no request is using */
    int64_t reused; /* uses of a block beyond its first, each of which saves that much room */
} pt_prefix_cache;

/* The blocks of one input. Inputs of different `salt` share none. */
typedef struct {
    const uint64_t *keys;
    int count;
    uint64_t salt;
} pt_prefix;

typedef struct {
    int found, in_use; /* leading blocks; the second are those that other requests hold */
} pt_prefix_match;

pt_prefix_match pt_match_prefix(const pt_prefix_cache *cache, pt_prefix prefix);

/* Adds the blocks that are missing. False if memory runs out. */
bool pt_hold_prefix(pt_prefix_cache *cache, pt_prefix prefix);
void pt_drop_prefix(pt_prefix_cache *cache, pt_prefix prefix);

void pt_evict_prefixes(pt_prefix_cache *cache, double most_idle);
void pt_prefix_cache_release(pt_prefix_cache *cache);
