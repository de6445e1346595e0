/* Requests in the order of their arrival: a user's trace, or what was drawn from a demand's figures. */
#pragma once

#include "base/error.h"
#include "serve/traffic/demand.h"

enum { PT_PREFIX_BLOCK_TOKENS = 512 };

typedef struct {
    double seconds;
    int input_tokens, output_tokens; /* at least 1 of each */
    int cached_tokens;               /* the part of the input that is said to be in the cache; never all */
    int line;                        /* of its file */
    int first_block, block_count;    /* its prefixes among the recording's */
} pt_recorded;

struct pt_recording {
    pt_recorded *requests;
    int count, room;
    /* A key for each block of each input. It stands for all the text up to the block's end. */
    uint64_t *prefixes;
    int prefix_count, prefix_room;
};

/* These three build one from a zeroed start. Blocks belong to the last request; equal ids after equal ids are
 * a shared prefix. Settling puts the requests in order and starts their clock at 0. */
bool pt_record_request(pt_recording *recording, pt_recorded request, pt_error *error);
bool pt_record_block(pt_recording *recording, uint64_t id, pt_error *error);
void pt_recording_settle(pt_recording *recording);

void pt_recording_release(pt_recording *recording);

/* The rest take one that is settled and not empty. */

/* Infinite if all arrive at once. */
double pt_recorded_rate(const pt_recording *recording);

typedef struct {
    pt_workload mean, longest; /* the second is the request with the most tokens */
} pt_lengths;

pt_lengths pt_lengths_of(const pt_demand *demand);

/* So many requests, at one a second. The last gap leads back to the first request, so that they can be played
 * round and round. `variability` is that of the gaps, as in pt_rate. */
bool pt_draw_requests(pt_recording *recording, const pt_demand *demand, int count, double variability,
                      pt_error *error);

/* Of the gaps between all of a demand's requests. */
double pt_variability(const pt_demand *demand);
