/* Runs the study of the engines on the published measurements. */
#pragma once

#include "api/api.h"
#include "place/constants.h"

/* Writes the contents of hwprofiles/engines/fitted.json, with those constants held or freed against their
 * usual lot. It takes about a minute. */
bool pt_study_published(pt_app *app, pt_constant_set held, pt_constant_set freed, pt_out *out,
                        pt_error *error);
