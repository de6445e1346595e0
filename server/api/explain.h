/* An estimate in words, and the roofline to draw its ops on. */
#pragma once

#include "api/scenario.h"

/* Writes the member `explanation`. */
bool pt_write_explanation(pt_out *out, const pt_scenario *scenario, const pt_cost *decode, pt_error *error);
