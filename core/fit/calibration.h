/* Fits an engine again, to a user's own timings of one machine. */
#pragma once

#include "fit/observation.h"

/* The ops that are costed in one forecast of every observation. A fit makes a few thousand such forecasts. */
enum { PT_MAX_CALIBRATION_WORK = 1 << 20 };

typedef struct {
    pt_engine engine;
    pt_errors before, after, left_out;
} pt_calibration;

/* Starts from the observations' own engine, and sets their weights. Refuses timings that no constants
 * describe, and too much work. */
bool pt_calibrate(pt_observation *observations, int count, pt_calibration *calibration, pt_error *error);
