/* Fits every training framework to the measured runs, and finds out how wrong such fits are. */
#pragma once

#include "fit/observation.h"
#include "train/pipeline.h"

typedef struct {
    pt_training run;
    pt_cluster cluster;
    const pt_pipeline *pipeline; /* borrowed, like the names */
    const char *model, *source;
    double measured[PT_TRAINING_FIGURE_COUNT]; /* 0: it was not */
} pt_measured_run;

/* Under the constants of its own cluster. */
double pt_predict_run(const pt_measured_run *row, pt_training_figure figure);

/* What a fit is kept from seeing, and is then judged on. Only rows that leave it others of their framework
 * count. */
typedef enum {
    PT_RUN_SEEN,
    PT_RUN_UNSEEN_MODEL,
    PT_RUN_UNSEEN_DEVICE,
    PT_RUN_UNSEEN_SOURCE,
    PT_RUN_UNSEEN_CLASS,
    PT_RUN_TRIAL_COUNT
} pt_run_trial;

typedef struct {
    const char *device_class; /* borrowed */
    pt_framework framework;
    pt_error_spread errors[PT_RUN_TRIAL_COUNT][PT_TRAINING_FIGURE_COUNT];
} pt_framework_fit;

enum { PT_MAX_FRAMEWORK_FITS = 16 };

typedef struct {
    int fit_count;
    pt_framework_fit fits[PT_MAX_FRAMEWORK_FITS];
    pt_error_spread errors[PT_RUN_TRIAL_COUNT][PT_TRAINING_FIGURE_COUNT];
    double unmeasured_band; /* for a class of device on which a framework has no runs */
} pt_training_study;

/* Those constants are held or freed against their usual lot. */
bool pt_study_frameworks(const pt_measured_run *rows, int count, pt_constant_set held, pt_constant_set freed,
                         pt_training_study *study, pt_error *error);
