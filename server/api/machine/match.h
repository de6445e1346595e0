/* From what the system says to profiles. A profile is given by its id where it is right as it stands, and
 * else as an object with the true figures, whose `id` is that of the one it was made from. */
#pragma once

#include "api/api.h"
#include "api/machine/inventory.h"
#include "place/hardware.h"

typedef struct {
    cJSON *value;         /* for a scenario's field; the caller deletes it. NULL: no profile matches. */
    pt_hardware hardware; /* what that comes to */
} pt_gpu_match;

bool pt_match_gpu(const pt_inventory *inventory, const pt_found_gpu *gpu, pt_gpu_match *match,
                  pt_warnings *warnings, pt_error *error);

/* The caller deletes it; NULL on failure. */
cJSON *pt_match_host(pt_app *app, const pt_inventory *inventory, pt_warnings *warnings, pt_error *error);

/* To a tenth, as people read it. */
double pt_found_gib(double bytes);
