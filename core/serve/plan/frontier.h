/* The set-ups of one device that no other beats in both each user's speed and output a device. */
#pragma once

#include "serve/plan/workshop.h"

/* Those that keep the search's target for the first token, in the mean. There may be none. */
void pt_find_frontier(pt_workshop *shop, const pt_offer *offer, pt_frontier *frontier);
