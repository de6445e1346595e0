/* Looks for the layouts of a run that work, with memory to spare, and are fastest. */
#pragma once

#include "train/obstacle.h"
#include "train/step_time.h"

/* What a search may change, in the order that it does. A set has a bit for each. */
/* clang-format off */
typedef enum {
    PT_KNOB_TENSOR, PT_KNOB_PIPELINE, PT_KNOB_VIRTUAL, PT_KNOB_CONTEXT, PT_KNOB_EXPERT,
    PT_KNOB_ZERO_STAGE, PT_KNOB_RECOMPUTE, PT_KNOB_MICRO_BATCH,
    PT_KNOB_COUNT
} pt_knob;
/* clang-format on */
extern const char *const pt_knob_names[]; /* those of their fields */

enum { PT_MAX_LISTED_LAYOUTS = 50, PT_MAX_SEARCHED_DEVICES = 1 << 20 };

typedef struct {
    const pt_model *model;
    const pt_cluster *cluster;
    pt_training run;
    unsigned held;   /* the knobs that keep the run's values */
    bool stays_near; /* each change counts against a layout, and the loss may be chunked as well */
    double busy_shares[PT_RECOMPUTE_FULL + 1]; /* as in obstacle.h, with each kind of recomputation */
    double least_tokens_per_s;
    int limit;        /* of layouts */
    double work_left; /* in the units of cost/effort.h. The search spends it, and stops below 0. */
    bool (*may_go_on)(void *context, pt_error *error); /* asked before each count of devices; or NULL */
    void *context;
} pt_layout_search;

typedef struct {
    pt_training run;
    pt_training_memory memory;
    pt_step_time step;
    double tokens_per_s;
    double merit; /* that, less what its changes count against it */
} pt_trial_run;

/* The best of each split of the devices, best first. */
typedef struct {
    int count;
    pt_trial_run at[PT_MAX_LISTED_LAYOUTS];
} pt_trial_runs;

/* The run's own, or else one that all its layouts can be compared on. */
int pt_search_batch(const pt_training *run);

/* Fails only when out of memory. */
bool pt_find_layouts(pt_layout_search *search, pt_trial_runs *found, pt_error *error);
