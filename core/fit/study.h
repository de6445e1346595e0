/* Fits every engine to the published measurements, and finds out how wrong such fits are. */
#pragma once

#include "fit/observation.h"

/* What a fit is kept from seeing, and is then judged on. A source is one publisher's runs of one release. */
typedef enum { PT_SEEN, PT_UNSEEN_DEVICE, PT_UNSEEN_SOURCE, PT_UNSEEN_CLASS, PT_TRIAL_COUNT } pt_trial;

enum { PT_MAX_TIMED_DEVICES = 64 };

typedef struct {
    const char *device_class; /* borrowed; NULL for the fit over all of the engine's classes */
    int rows;
    pt_engine engine;
    struct {
        const char *id; /* borrowed */
        int rows;
    } timed[PT_MAX_TIMED_DEVICES]; /* as many as the engine's `devices_measured` */
} pt_engine_fit;

typedef struct {
    pt_constant_set fitted;
    int fit_count;
    pt_engine_fit *fits; /* by engine, the fit over all classes first */
    pt_errors errors[PT_TRIAL_COUNT];
    /* On unseen devices, some of the rows: of today's releases, of wide, split or drafting servers, and at a
     * rate. */
    pt_errors current, wide, paced;
    /* The share of an unseen device's or source's rows within a band that was set without their errors. */
    double within_band[PT_TRIAL_COUNT];
} pt_study;

/* Fits the constants in `fitted`, and sets the observations' weights. The caller frees `study->fits`. */
bool pt_study_engines(pt_observation *observations, int count, pt_constant_set fitted, pt_study *study,
                      pt_error *error);
