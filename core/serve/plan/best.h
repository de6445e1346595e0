/* The best set-up of one device in one format. */
#pragma once

#include "serve/plan/pairing.h"

typedef struct {
    double cutoff;      /* once any layout meets the goals, none that costs more than this is looked for */
    bool wants_nearest; /* if none does, the nearest is wanted, even of those that cannot hold the weights */
} pt_interest;

/* Its decode team has no offer if nothing was tried, or the engine takes no layout. The workers that could be
 * half of a cheaper split fleet are added to `pairing`. */
pt_candidate pt_find_best(pt_workshop *shop, pt_pairing *pairing, pt_team team, pt_interest interest);

/* Lets the prefill fleet be of any device in `pairing`, where that is cheaper. */
void pt_mix_devices(pt_workshop *shop, const pt_pairing *pairing, double cutoff, pt_candidate *best);
