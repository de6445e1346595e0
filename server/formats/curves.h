/* A device's curves, as members of its profile's `measured`. */
#pragma once

#include "formats/json_in.h"
#include "measure/curve.h"

/* A curve that is absent or malformed is left empty. */
void pt_curves_read(const cJSON *measured, pt_curve curves[PT_CURVE_KINDS]);

/* Adds those that are not empty. False if memory runs out. */
bool pt_curves_put(cJSON *measured, const pt_curve curves[PT_CURVE_KINDS]);
