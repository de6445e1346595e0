/* A stage that is being timed, for step_time.c: its own work (work.c), and its traffic (traffic.c). Both fill
 * in their members of `spent`. */
#pragma once

#include "train/flops.h"
#include "train/step_time.h"

typedef struct {
    const pt_pipeline *pipeline;
    const pt_cluster *cluster;
    const pt_training *run;
    const pt_hardware *device;
    const double *k; /* the framework's constants */
    double tokens;   /* of a micro-batch */
    pt_repeated repeated;

    const pt_block_tally *tally;
    pt_weight_group groups[PT_WEIGHT_GROUPS];
    double product_seconds, attention_seconds; /* of its layers' forward pass */
} pt_timed_stage;

/* Of one micro-batch. It also sets the stage's own two times. */
void pt_time_passes(pt_timed_stage *stage, double spent[PT_SPENT_COUNT]);

/* The host's time to launch those. */
double pt_launching_seconds(const pt_timed_stage *stage);

double pt_optimiser_seconds(const pt_timed_stage *stage);

/* What a micro-batch's layers wait for. */
void pt_time_layer_traffic(const pt_timed_stage *stage, double spent[PT_SPENT_COUNT]);

/* The halves of a micro-batch, behind which other traffic can hide. */
typedef struct {
    double forward, backward;
} pt_pass_seconds;

/* The traffic that comes with each micro-batch, and that which comes once a step. */
void pt_time_round_traffic(const pt_timed_stage *stage, pt_pass_seconds busy, double spent[PT_SPENT_COUNT]);
void pt_time_step_traffic(const pt_timed_stage *stage, pt_pass_seconds busy, double spent[PT_SPENT_COUNT]);

/* Two things at once take as long as the longer, and somewhat more when they are close. */
static inline double pt_together(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

/* Each device's share of its host's memory. */
static inline double pt_host_bytes_per_s(const pt_timed_stage *s) {
    return s->k[PT_TRAIN_HOST_BANDWIDTH] * s->cluster->host.bytes_per_s / pt_host_devices(s->cluster, s->run);
}
