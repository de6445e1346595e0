/* Holds a candidate to its targets in the simulator. */
#pragma once

#include "serve/plan/workshop.h"

/* If it fails there, it gets more workers, or another layout, until it passes; and if it never does, it no
 * longer `meets`. It is left as it was if the work that is left is too little for even one run. */
void pt_confirm(pt_workshop *shop, pt_candidate *candidate);

/* For one that this made dearer: puts the runners-up of its device and format to the same test, while they
 * look cheaper and the work lasts. It becomes the cheapest that passes. */
void pt_try_rivals(pt_workshop *shop, pt_candidate *candidate);
