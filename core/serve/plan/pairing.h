/* Split fleets. There are too many pairs of layouts to try them all, so each worker is first summed up in a
 * few figures, and only the pairs that those make promising are deployed together. */
#pragma once

#include "serve/plan/workshop.h"

/* One worker's part in a split fleet. */
typedef struct {
    pt_team team;
    double seconds;        /* that it spends on a request */
    double requests_per_s; /* at most, and for a decode worker within the target */
    /* Of a decode worker: its room, and its steps at the batch that keeps the target and with one request. */
    int room, batch;
    double step_seconds, lone_step_seconds;
} pt_half;

typedef struct {
    pt_half *at;
    int count, capacity;
} pt_halves;

typedef struct {
    pt_halves decoders, prefillers;
} pt_pairing;

void pt_pairing_release(pt_pairing *pairing);

/* Whether the team's workers may be either half of a split fleet. */
bool pt_may_pair(const pt_search *search, const pt_team *team);

/* And then, whether they may be the half that decodes. */
bool pt_takes_caches(const pt_team *team);

/* Adds the worker as a prefiller, unless it is too slow for the target or as many of another do as well. */
void pt_add_prefiller(pt_workshop *shop, pt_pairing *pairing, const pt_specimen *worker);

/* Adds it as a decoder, if it keeps the target at some batch. */
void pt_add_decoder(pt_workshop *shop, pt_pairing *pairing, pt_specimen *worker);

/* Whether the prefiller can hand its caches to that team, and its own team if it is to. */
bool pt_hands_on_to(const pt_half *prefiller, const pt_team *decode);
pt_team pt_prefill_team(const pt_half *prefiller, const pt_team *decode);

/* Looks for a split fleet that decodes on the candidate's device and in its format, and that costs less than
 * `bound`. If there is one, the candidate becomes the cheapest. It prefills on the same device, or with
 * `mixes` on another. */
void pt_find_pair(pt_workshop *shop, const pt_pairing *pairing, bool mixes, double bound, pt_candidate *best);
