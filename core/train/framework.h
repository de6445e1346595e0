/* A training framework is data: a few traits, and the constants that measured runs decide. */
#pragma once

#include <stdbool.h>

#include "place/constants.h"
#include "place/hardware.h"

/* framework.c says what each means. */
/* clang-format off */
typedef enum {
    PT_TRAIN_PRODUCT_COMPUTE, PT_TRAIN_PRODUCT_INTENSITY, PT_TRAIN_EXPERT_COMPUTE,
    PT_TRAIN_ATTENTION_INTENSITY, PT_TRAIN_SCAN_INTENSITY,
    PT_TRAIN_ACTIVATION_BANDWIDTH, PT_TRAIN_EAGER_PASSES, PT_TRAIN_CAST_PASSES, PT_TRAIN_ADAPTER_PASSES, PT_TRAIN_SCORE_BANDWIDTH,
    PT_TRAIN_STATE_BANDWIDTH, PT_TRAIN_LAUNCH_SECONDS, PT_TRAIN_ROUTING_SECONDS, PT_TRAIN_RANK_SECONDS,
    PT_TRAIN_LINK_BANDWIDTH, PT_TRAIN_TENSOR_OVERLAP, PT_TRAIN_EXCHANGE_OVERLAP,
    PT_TRAIN_DATA_BANDWIDTH, PT_TRAIN_DATA_OVERLAP,
    PT_TRAIN_LINK_SECONDS, PT_TRAIN_STRAGGLING, PT_TRAIN_HOST_BANDWIDTH,
    PT_TRAIN_KEPT_SCALE, PT_TRAIN_EAGER_KEPT, PT_TRAIN_LOGIT_BYTES,
    PT_TRAIN_SLACK_SHARE, PT_TRAIN_WORKSPACE_BYTES,
    PT_TRAIN_CONSTANT_COUNT
} pt_training_constant;
/* clang-format on */

/* What is measured of a run. A constant's `fitted` has a bit for the figure that decides it. */
typedef enum { PT_TOKEN_RATE, PT_PEAK_MEMORY, PT_TRAINING_FIGURE_COUNT } pt_training_figure;
extern const char *const pt_training_figure_names[];

extern const pt_constant_info pt_training_constants[PT_TRAIN_CONSTANT_COUNT];

typedef struct {
    int usual_zero_stage, most_zero_stage;
    double accumulator_bytes; /* for each gradient, beyond its 16 bits, in which micro-batches are summed */
    double reduced_bytes;     /* of each gradient, as replicas sum them */
    bool interleaves;         /* it has virtual stages */
    bool keeps_narrow;        /* in fp8 or fp4, products keep their inputs as they were cast */
    bool meets_ranks;         /* its host pays `rank_seconds` */
    bool weighs_head;         /* it deals layers by their cost, so that the head's stage gets fewer */
} pt_framework_traits;

typedef enum { PT_MEGATRON, PT_FSDP, PT_NANOTRON, PT_FRAMEWORK_COUNT } pt_framework_kind;
extern const char *const pt_framework_names[];
extern const pt_framework_traits pt_frameworks[PT_FRAMEWORK_COUNT];

/* The class of device that nearly all measured runs are from. Its constants stand in for any class with none.
 */
#define PT_BEST_KNOWN_CLASS "nvidia-dc"

typedef struct {
    pt_framework_kind kind;
    double constants[PT_TRAIN_CONSTANT_COUNT];
    double band; /* the factor within which four speeds in five lie */
    int runs;    /* whose speed was measured on this class of device */
    int peaks;   /* of memory that were measured, on any */
} pt_framework;

/* With every constant at its guess. */
pt_framework pt_unfitted_framework(pt_framework_kind kind);

pt_framework_kind pt_usual_framework(const pt_hardware *device);
