/* The training frameworks' fitted constants, as hwprofiles/engines/training.json holds them. */
#pragma once

#include "fit/training_study.h"
#include "formats/json_in.h"
#include "formats/json_out.h"

void pt_write_training_study(pt_out *out, const pt_training_study *study);

/* The framework as it runs on that device. What `fitted` leaves out, or all if it is NULL, is at its guess.
 */
pt_framework pt_framework_built_in(const cJSON *fitted, pt_framework_kind kind, const pt_hardware *device);

void pt_write_training_errors(pt_out *out, const char *key,
                              const pt_error_spread errors[PT_TRAINING_FIGURE_COUNT]);
