/* A request about a training run, read and made ready to cost. */
#pragma once

#include "api/scenario.h"
#include "train/pipeline.h"

#define PT_MIN_STEP_SECONDS 1e-9
#define PT_MAX_STEP_SECONDS 1e9

typedef struct {
    pt_training run;
    int framework; /* 0: the usual; else one more than its pt_framework_kind */
    double tokens_per_s, step_seconds, mfu;
    double total_tokens, price_per_hour;
    bool curve;
    double days;
    int limit;

    pt_scenario *scenario; /* has the model, the warnings and the turn */
    pt_cluster cluster;
    pt_trainee trainee;
    pt_pipeline pipeline;
} pt_training_question;

/* `use` is PT_FOR_TRAINING or PT_FOR_LAYOUTS. With `days`, there are no devices yet, and so no pipeline. The
 * caller frees the result; NULL on failure. */
pt_training_question *pt_training_read(pt_app *app, const cJSON *fields, unsigned use, pt_error *error);
void pt_training_free(pt_training_question *question);

/* The scenario's model in the formats that the run holds it in. `weights` is the scheme of frozen ones, or 0
 * for the checkpoint's. The caller frees the result; NULL on failure. */
pt_model *pt_training_model(const pt_scenario *scenario, const pt_training *run, int weights,
                            pt_error *error);

/* The dense peak that MFU is a share of, for one device. */
double pt_training_peak(const pt_training_question *question);

/* The speed that was given, as it would be for that run, whose model FLOPs a token are `flops`; or 0. */
double pt_given_tokens_per_s(const pt_training_question *question, const pt_training *run, double flops);

/* The HFU of that speed. A script that gives no batch has claimed nothing of one,
 * so it is then 0. */
double pt_claimed_hfu(const pt_training_question *question, const pt_training *run);

/* As obstacle.h takes it. No batch could mend a speed above the peak. */
static inline double pt_busy_share(double hfu) {
    return hfu < 1 ? hfu : 0;
}

/* Of what the forecast of that run, or one like it, takes for granted. */
void pt_training_warn(pt_training_question *question, const pt_training *run);
