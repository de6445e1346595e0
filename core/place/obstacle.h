/* The set-ups that an engine turns down at start-up, however much memory there is. They can still be costed,
 * so an obstacle is part of the answer and not an error. */
#pragma once

#include "place/placement.h"

/* Fills in the placement's `obstacle`, with the way round it. */
void pt_find_obstacle(pt_placement *placement);

/* Whether an fp8 checkpoint with the usual blocks of scales could not have its experts cut so many ways. */
bool pt_cuts_fp8_experts(const pt_model *model, int ways);
