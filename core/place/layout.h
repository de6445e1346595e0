/* How an engine stores a placed model's weights and cache: padded, packed, or left on the host. */
#pragma once

#include <math.h>

#include "place/placement.h"

/* Fills in each part's `held`, and the placement's `block_tokens`. */
void pt_lay_out(pt_placement *placement);

static inline double pt_round_up(double value, double step) {
    return step * ceil(value / step);
}
