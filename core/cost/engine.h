/* How an inference engine turns work into time: the shares of a device's peaks that it reaches, and its
 * fixed costs. The rooflines are engines too, whose shares are 1 and whose costs are 0. */
#pragma once

#include <stdbool.h>

/* engine.c says what each means. */
/* clang-format off */
typedef enum {
    PT_WEIGHT_BANDWIDTH, PT_KV_BANDWIDTH, PT_UNFUSED_BANDWIDTH, PT_ACTIVATION_BANDWIDTH, PT_LINK_BANDWIDTH,
    PT_WIDE_COMPUTE, PT_NARROW_COMPUTE, PT_UNPACKED_COMPUTE, PT_DECODE_COMPUTE,
    PT_PREFILL_ATTENTION_COMPUTE, PT_DECODE_ATTENTION_COMPUTE, PT_UNFUSED_COMPUTE,
    PT_SERIAL_SHARE, PT_TILE_TOKENS, PT_LEAST_TOKENS, PT_UNPACK_FLOPS, PT_SCALE_FLOPS, PT_ROUTING_SPREAD,
    PT_OP_SECONDS, PT_PREFILL_OP_SECONDS, PT_ROUTING_SECONDS, PT_LINK_SECONDS, 
    PT_STEP_SECONDS, PT_SEQUENCE_SECONDS, PT_WORKERS_SECONDS, PT_REQUEST_SECONDS, PT_BURST_SHARE,
    PT_CONSTANT_COUNT
} pt_constant;
/* clang-format on */

typedef struct {
    const char *name;
    double neutral;  /* in the roofline */
    double guess;    /* where a fit starts, and stays if the data are silent */
    double min, max; /* of a fit */
    const char *doc;
} pt_constant_info;
extern const pt_constant_info pt_constants[PT_CONSTANT_COUNT];

/* What can be measured, and so has an error band. */
typedef enum {
    PT_FIGURE_DECODE,
    PT_FIGURE_PREFILL,
    PT_FIGURE_REQUEST,
    PT_FIGURE_PER_TOKEN, /* this and the next under continuous batching */
    PT_FIGURE_FIRST_TOKEN,
    PT_FIGURE_COUNT
} pt_figure;
extern const char *const pt_figure_names[];

enum { PT_MAX_BAND = 1000 };

typedef struct {
    char id[64];
    const char *base; /* the built-in engine that it is, or that it refines */
    bool is_roofline;
    int devices_measured; /* of this class: what the constants were fitted to */
    bool ggml;            /* sums in f16, unpacks every quantised weight, has matrix-vector kernels */
    int chunk_tokens;     /* of prefill, unless the set-up says otherwise */
    double constants[PT_CONSTANT_COUNT];
    /* Refitted to continuous batching alone, which was measured on later releases than the rest. */
    double serving_constants[PT_CONSTANT_COUNT];
    double bands[PT_FIGURE_COUNT]; /* four in five measurements lie within this factor of the prediction */
} pt_engine;

/* "ideal": each op takes the larger of its compute and its memory time; or "additive": their sum. */
pt_engine pt_roofline(bool additive);
