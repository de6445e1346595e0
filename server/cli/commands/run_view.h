/* How a benchmark's run looks on a terminal. */
#pragma once

#include "cli/view.h"

/* By its scope; as pt_display's `choose_view`. */
const pt_section *pt_run_view(cJSON *run);
