/* The kernels' curves in a measured profile: its members `measured.flash_decode` and so on. */
#pragma once

#include "formats/json_in.h"
#include "measure/curve.h"

/* A curve that is absent, or was edited out of shape, is left empty, to be measured again. */
void pt_curves_read(const cJSON *profile, pt_curve curves[PT_CURVE_KINDS]);

bool pt_curve_put(cJSON *profile, int kind, const pt_curve *curve, pt_error *error);
