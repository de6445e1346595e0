#include "serve/traffic/prefix_cache.h"

#include "base/grow.h"

typedef struct pt_cached_block {
    uint64_t key;
    int users;
    int chained;      /* the next in its bucket, or among the free ones */
    int older, newer; /* while it is idle */
} block;

/* The keys are already scrambled. */
static int *bucket_of(const pt_prefix_cache *c, uint64_t key) {
    return &c->buckets[key & (uint64_t)(c->room - 1)];
}

static int find(const pt_prefix_cache *c, uint64_t key) {
    int at = c->room ? *bucket_of(c, key) : 0;
    while (at && c->blocks[at].key != key) at = c->blocks[at].chained;
    return at;
}

static void chain(pt_prefix_cache *c, int at) {
    int *bucket = bucket_of(c, c->blocks[at].key);
    c->blocks[at].chained = *bucket;
    *bucket = at;
}

/* No block is free, so all go into the new buckets. */
static bool grow(pt_prefix_cache *c) {
    int room = c->room;
    block *blocks = pt_grown(c->blocks, &room, sizeof *blocks);
    if (!blocks) return false;
    c->blocks = blocks;
    int *buckets = calloc((size_t)room, sizeof *buckets);
    if (!buckets) return false;
    free(c->buckets);
    c->buckets = buckets;
    c->room = room;
    if (!c->made) blocks[c->made++] = (block){0};
    for (int at = 1; at < c->made; at++) chain(c, at);
    return true;
}

static bool add(pt_prefix_cache *c, uint64_t key) {
    if (!c->first_free && c->made == c->room && !grow(c)) return false;
    int at = c->first_free ? c->first_free : c->made++;
    if (c->first_free) c->first_free = c->blocks[at].chained;
    c->blocks[at] = (block){.key = key, .users = 1};
    chain(c, at);
    return true;
}

static void leave_ring(pt_prefix_cache *c, const block *b) {
    c->blocks[b->older].newer = b->newer;
    c->blocks[b->newer].older = b->older;
    c->idle--;
}

static void join_ring(pt_prefix_cache *c, int at) {
    block *b = &c->blocks[at];
    b->older = c->blocks[0].older;
    b->newer = 0;
    c->blocks[b->older].newer = c->blocks[0].older = at;
    c->idle++;
}

pt_prefix_match pt_match_prefix(const pt_prefix_cache *c, pt_prefix p) {
    pt_prefix_match match = {0};
    for (int at; match.found < p.count && (at = find(c, p.keys[match.found] ^ p.salt)); match.found++)
        match.in_use += c->blocks[at].users > 0;
    return match;
}

bool pt_hold_prefix(pt_prefix_cache *c, pt_prefix p) {
    for (int i = 0; i < p.count; i++) {
        int at = find(c, p.keys[i] ^ p.salt);
        if (!at && !add(c, p.keys[i] ^ p.salt)) return false;
        if (!at) continue;
        if (c->blocks[at].users++)
            c->reused++;
        else
            leave_ring(c, &c->blocks[at]);
    }
    return true;
}

/* The last block first, so that a prefix outlives what follows it. */
void pt_drop_prefix(pt_prefix_cache *c, pt_prefix p) {
    for (int i = p.count - 1; i >= 0; i--) {
        int at = find(c, p.keys[i] ^ p.salt);
        if (--c->blocks[at].users)
            c->reused--;
        else
            join_ring(c, at);
    }
}

void pt_evict_prefixes(pt_prefix_cache *c, double most_idle) {
    while (c->idle && c->idle > most_idle) {
        int at = c->blocks[0].newer;
        block *b = &c->blocks[at];
        leave_ring(c, b);
        int *link = bucket_of(c, b->key);
        while (*link != at) link = &c->blocks[*link].chained;
        *link = b->chained;
        b->chained = c->first_free;
        c->first_free = at;
    }
}

void pt_prefix_cache_release(pt_prefix_cache *c) {
    free(c->blocks);
    free(c->buckets);
}
