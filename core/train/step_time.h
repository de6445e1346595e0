/* How long a step of training takes, and where that time goes.
 *
 * Products take their FLOPs at the peak, plus the loading of their tiles; other ops take their bytes. Without
 * a pipeline, ZeRO stages 2 and 3 send for every micro-batch, and otherwise once a step. Each doubling of the
 * nodes adds a little, since all wait for the slowest device. Routers are taken to load their experts
 * evenly. */
#pragma once

#include "train/pipeline.h"

/* Traffic counts only as far as it is not hidden behind other work. */
/* clang-format off */
typedef enum {
    PT_SPENT_FORWARD, PT_SPENT_BACKWARD, PT_SPENT_RECOMPUTE, PT_SPENT_OPTIMISER,
    PT_SPENT_TENSOR, PT_SPENT_CONTEXT, PT_SPENT_EXPERT, PT_SPENT_PIPELINE, PT_SPENT_DATA, PT_SPENT_OFFLOAD,
    PT_SPENT_BUBBLE, PT_SPENT_LAUNCH, PT_SPENT_STRAGGLERS,
    PT_SPENT_COUNT
} pt_spending;
/* clang-format on */
extern const char *const pt_spending_names[];

/* As the busiest stage sees it. */
typedef struct {
    double seconds;
    double spent[PT_SPENT_COUNT]; /* which add up to that */
} pt_step_time;

pt_step_time pt_step_time_of(const pt_pipeline *pipeline, const pt_cluster *cluster, const pt_training *run);
