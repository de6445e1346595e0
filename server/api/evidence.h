/* The timings that bear on one figure of a scenario's forecast, and what they say in words. */
#pragma once

#include "api/scenario.h"
#include "fit/observation.h"

/* The nearest first. */
typedef enum { PT_OF_CALIBRATION, PT_OF_DEVICE, PT_OF_CLASS, PT_OF_NOTHING, PT_OF_ROOFLINE } pt_basis;

typedef struct {
    const pt_scenario *scenario;
    const pt_pool *pool; /* the host, if that holds any weights; else the device */
    bool is_calibrated, is_built_in, is_class_fitted;
    int device_timings[PT_FIGURE_COUNT], class_timings[PT_FIGURE_COUNT];
} pt_subject;

typedef struct {
    pt_figure figure;
    pt_basis basis;
    pt_error_spread error, left_out;
    int devices, older; /* that the timings are of; and how many are of older releases */
    double band;
} pt_evidence;

/* Writes the members `verdict` and `detail`. */
void pt_write_evidence_words(pt_out *out, const pt_subject *of, const pt_evidence *e);
