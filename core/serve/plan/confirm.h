/* Holds a candidate to its targets in the simulator. */
#pragma once

#include "serve/plan/workshop.h"

/* If it fails there, it gets more workers, or another layout, until it passes; and if it never does, it no
 * longer `meets`. It is left as it was if the work that is left is too little for even one run. */
void pt_confirm(pt_workshop *shop, pt_candidate *candidate);
