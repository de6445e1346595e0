/* Deals a model's layers to a machine's cards by what they weigh, where a split by count would overfill one:
 * the cards may be unlike, and a layer whose experts are on the host is light. */
#pragma once

#include "place/memory.h"

/* Sets the shares of `offload` to counts of layers. Faster cards are filled first, and the slowest share the
 * rest evenly for their size. `even` is the same set-up with any split; each card keeps `spare_bytes` free.
 */
void pt_deal_layers(const pt_placement *even, const pt_workload *workload, double spare_bytes,
                    pt_offload *offload);
