/* A model laid out on devices: its distinct blocks, the ops that they expand to and what each pipeline
 * stage holds. It is made once, then costed at any batch and length. */
#pragma once

#include "cost/engine.h"
#include "cost/extent.h"
#include "cost/hardware.h"
#include "model/tensors.h"

enum { PT_ACTIVATION_BYTES = 2, PT_STATE_BYTES = 4, PT_MAX_TENSOR_PARALLEL = 1024, PT_MAX_STAGES = 128 };

typedef struct {
    pt_hardware hardware;
    pt_engine engine;
    pt_format kv;
    bool flash_attention, kv_cache;
    int tensor_parallel, pipeline_parallel, expert_parallel;
    int chunk_tokens; /* 0: the engine's */
    double memory_fraction;
} pt_setup;

/* Prefill goes through the model this many tokens at a time. */
static inline int pt_chunk_tokens(const pt_setup *setup) {
    return setup->chunk_tokens ? setup->chunk_tokens : setup->engine.chunk_tokens;
}

typedef enum {
    PT_GROUP_EMBEDDINGS,
    PT_GROUP_ATTENTION,
    PT_GROUP_RECURRENT,
    PT_GROUP_FEED_FORWARD,
    PT_GROUP_NORMS,
    PT_GROUP_HEAD,
    PT_GROUP_COMMUNICATION,
    PT_GROUP_COUNT
} pt_group;
extern const char *const pt_group_names[];

typedef enum { PT_OP_OTHER, PT_OP_LINEAR, PT_OP_ATTENTION, PT_OP_LINK, PT_OP_HOST } pt_op_kind;

typedef enum { PT_TRAFFIC_WEIGHTS, PT_TRAFFIC_KV, PT_TRAFFIC_ACTIVATIONS, PT_TRAFFIC_COUNT } pt_traffic;

typedef struct {
    double value;
    const char *label; /* NULL ends a list */
} pt_factor;

/* One op of a block, as coefficients of a pt_extent. */
typedef struct {
    const char *name;
    const pt_block *block;
    pt_op_kind kind;
    pt_group group;
    int row;      /* ops of one name share a row of the results */
    double count; /* how often the model has it */

    /* FLOPs are the product of the factors for each `flops_per`; the formula shown is this very list. */
    pt_factor factors[5];
    pt_per flops_per;
    double flops;
    double softmax_flops;   /* that fused attention does besides */
    double devices_sharing; /* that divide the FLOPs among them; the others repeat them */
    pt_math math;
    bool quantised;     /* its weights */
    bool routes;        /* it sorts tokens among experts */
    double link_rounds; /* of latency, on a fast link */

    double bytes[PT_TRAFFIC_COUNT][PT_PER_COUNT]; /* on one device */
    double flops_per_s, bytes_per_s;

    pt_reach reach;
    int experts, top_k;
} pt_op;

typedef struct {
    int count, capacity;
    pt_op *at;
} pt_ops;

/* Equal blocks are costed once. Bytes are for one device. */
typedef struct {
    const pt_block *block;
    int count;
    double weight_bytes;
    double key_bytes, index_key_bytes; /* cached for each token */
    double state_bytes;                /* for each sequence */
    double working_bytes;              /* for each token in flight */
    short stage_counts[PT_MAX_STAGES];
} pt_distinct_block;

enum { PT_MAX_ROWS = 56, PT_MAX_PARTS = 512 };

typedef struct {
    const pt_model *model; /* borrowed */
    pt_setup setup;
    int part_count;
    pt_distinct_block *parts;
    pt_ops decode, prefill; /* they differ in latent attention */
    int row_count;
    const char *row_names[PT_MAX_ROWS];
} pt_deployment;

/* Refuses a split that the model's heads, experts or layers do not allow. Release it even then. */
bool pt_deploy(pt_deployment *deployment, const pt_model *model, const pt_setup *setup, pt_warnings *warnings,
               pt_error *error);
void pt_deployment_release(pt_deployment *deployment);

/* Into how many different pieces tensor parallelism cuts a tensor, or a block's cache. */
double pt_shards(const pt_setup *setup, const pt_block *block, pt_split split);
