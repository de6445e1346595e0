/* A calibration's errors and bands are true only of the constants that were fitted with them. Its `seal` is a
 * hash of those and of the device's and the host's rates, which shows an edit wherever it was made. */
#pragma once

#include "formats/engine_fit.h"

/* `host` is read only if the calibration has one. */
bool pt_fit_seal(cJSON *calibration, const pt_hardware *device, const pt_hardware *host, pt_error *error);

/* False if its seal shows that those members were fitted on other rates than this device has. */
bool pt_fit_suits(const cJSON *calibration, pt_fit_members members, const pt_hardware *hardware);

/* If the calibration was edited, drops what its fit said of it. `before` is the one that it was made from, or
 * NULL.
 */
bool pt_fit_disclaim(cJSON *calibration, const cJSON *before, pt_error *error);
