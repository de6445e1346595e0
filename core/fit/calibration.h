/* Fits an engine again, to a user's own timings of one machine. */
#pragma once

#include "fit/observation.h"

/* A unit is one of the model's distinct ops, in one step of an observation, in one fit. */
enum { PT_MAX_CALIBRATION_WORK = 200000 };

/* A fit that is typically further than this from a figure's timings has not described the machine. */
#define PT_MAX_MISS 0.3

typedef struct {
    pt_engine engine;
    pt_errors before, after, left_out;
} pt_calibration;

/* Refuses observations that would take too long to fit. Ask as they are gathered. */
bool pt_check_calibration_work(const pt_observation *observations, int count, pt_error *error);

/* Starts from the observations' own engine, and sets their weights. Refuses timings that no constants
 * describe. */
bool pt_calibrate(pt_observation *observations, int count, pt_calibration *calibration, pt_error *error);
