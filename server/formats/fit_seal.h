/* A calibration's errors and bands are true only of the constants that were fitted with them. Its `seal` is a
 * hash of those, which shows an edit wherever it was made. */
#pragma once

#include "formats/json_in.h"

bool pt_fit_seal(cJSON *calibration, pt_error *error);

/* If the calibration was edited, drops what its fit said of it. `before` is the one that it replaces, or
 * NULL.
 */
bool pt_fit_disclaim(cJSON *calibration, const cJSON *before, pt_error *error);
