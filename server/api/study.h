/* Runs the study of the engines on the published measurements. */
#pragma once

#include "api/api.h"
#include "place/constants.h"

/* Writes the contents of hwprofiles/engines/fitted.json. It takes about a minute. */
bool pt_study_published(pt_app *app, pt_constant_set fitted, pt_out *out, pt_error *error);
