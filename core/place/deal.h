/* Deals a model's layers to a machine's cards by what they weigh, where a split by count would overfill one:
 * the cards may be unlike, and a layer whose experts are on the host is light. */
#pragma once

#include "place/memory.h"

typedef struct {
    double spare_bytes;           /* that each card keeps free */
    double seconds[PT_MAX_KINDS]; /* that each kind would take over the whole model */
} pt_dealing;

/* Sets the shares of `offload` to counts of layers. Faster cards are filled first, and like ones evenly.
 * `even` is the same set-up with any split. */
void pt_deal_layers(const pt_placement *even, const pt_workload *workload, const pt_dealing *rules,
                    pt_offload *offload);
