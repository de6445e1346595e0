/* Fits every engine to the published measurements, and finds out how wrong such fits are. */
#pragma once

#include "api/api.h"

/* Writes the contents of hwprofiles/engines/fitted.json. It takes minutes. */
bool pt_study_engines(pt_app *app, pt_out *out, pt_error *error);
