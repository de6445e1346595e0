/* The set-ups of one device that no other beats in both each user's speed and output a device.
 *
 * They are steady states with users, whatever the demand. They keep the first token's target in the mean, and
 * ignore the other. */
#pragma once

#include "serve/plan/workshop.h"

/* Those that keep the search's target for the first token, in the mean. There may be none. */
void pt_find_frontier(pt_workshop *shop, const pt_offer *offer, pt_frontier *frontier);
