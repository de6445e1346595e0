/* The measured training runs in hwprofiles/measured/, and the constants that were fitted to them. */
#pragma once

#include "api/training/question.h"
#include "fit/training_study.h"

/* Parses the shipped constants, once. The caller deletes the result; NULL on failure. */
cJSON *pt_frameworks_load(pt_error *error);

/* Writes the contents of hwprofiles/engines/training.json, with those constants held or freed against their
 * usual lot. */
bool pt_study_measured_runs(pt_app *app, pt_constant_set held, pt_constant_set freed, pt_out *out,
                            pt_error *error);
