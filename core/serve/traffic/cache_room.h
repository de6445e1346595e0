/* What share of a worker's cache a request takes. It comes from how many such requests fit (place/memory.h),
 * so windows, recurrent state and the fullest stage all count as they do there. */
#pragma once

#include "place/memory.h"
#include "serve/traffic/recording.h"

enum { PT_ROOM_KNOTS = 32 * 4 };

typedef struct {
    const pt_placement *placement; /* borrowed */
    pt_workload usual;
    int longest;                       /* the most tokens of one request; 0 if none fits */
    int slot_tokens;                   /* if not 0, every request takes that many */
    bool admits_whole;                 /* a request takes from the start all that it will write */
    double unshared;                   /* what the prefix that all requests share leaves of it */
    double block_share;                /* of one block of a prefix; 0 if requests cannot share those */
    double rank_shares[PT_ROOM_KNOTS]; /* by the pages' knot; 0 until it is needed */
} pt_cache_room;

/* The most tokens of a request that fits alone; 0 if none does. */
int pt_longest_request(const pt_placement *placement, const pt_workload *usual);

pt_cache_room pt_cache_room_of(const pt_placement *placement, pt_lengths lengths);

/* Of a request that has so many tokens of its own, in whole pages. */
double pt_cache_share(pt_cache_room *room, int tokens);
