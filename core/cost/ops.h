/* The ops that a placed model expands to. Every FLOP and byte formula of the product is in ops.c. An op holds
 * no rates: timing takes those from its pool. */
#pragma once

#include "cost/extent.h"
#include "place/placement.h"

typedef enum {
    PT_GROUP_EMBEDDINGS,
    PT_GROUP_ATTENTION,
    PT_GROUP_RECURRENT,
    PT_GROUP_FEED_FORWARD,
    PT_GROUP_NORMS,
    PT_GROUP_HEAD,
    PT_GROUP_COMMUNICATION,
    PT_GROUP_DRAFT,
    PT_GROUP_COUNT
} pt_op_group;
extern const char *const pt_group_names[];

typedef enum { PT_OP_OTHER, PT_OP_LINEAR, PT_OP_ATTENTION, PT_OP_LINK, PT_OP_HOST } pt_op_kind;

/* Who sends to whom in a link op. */
typedef enum { PT_TO_NEIGHBOUR, PT_AROUND_RING, PT_TO_ALL } pt_pattern;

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
    pt_op_group group;
    int row;      /* ops of one name share a row of the results */
    double count; /* how often the model has it, over all stages */
    pt_scope scope;
    unsigned idle_in; /* the size of step in which a twin on other devices does its work; or 0 */

    int pool, devices;  /* that run it together */
    int far_pool, span; /* a link's other end, and how many neighbouring devices it spans */
    pt_pattern pattern;
    int ranks;         /* of data-parallel attention that each send it a chunk of prefill */
    int expert_groups; /* that split its experts by number; or 0 */

    /* FLOPs are the product of the factors for each `flops_per`; the formula shown is this very list. */
    pt_factor factors[5];
    pt_per flops_per;
    double flops;
    double softmax_flops;   /* that fused attention does besides */
    double devices_sharing; /* that divide the FLOPs among them; the others repeat them */
    pt_math math;
    bool may_sum_in_f16; /* its operands are f16, or ggml's blocks */
    bool quantised;      /* its weights */
    bool drafts;         /* it is the draft's */
    bool routes;         /* it sorts tokens among experts */
    bool uploads;        /* a link op that copies the host's operands for each micro-batch */

    double bytes[PT_TRAFFIC_COUNT][PT_PER_COUNT]; /* on one device */
} pt_op;

enum { PT_MAX_ROWS = 72 };

typedef struct {
    int count, capacity;
    pt_op *at;
    int row_count;
    const char *row_names[PT_MAX_ROWS];
} pt_ops;

/* An engine's own work, `host`, is the last op. False when out of memory. The caller frees `ops->at` either
 * way. */
bool pt_expand(const pt_placement *placement, pt_ops *ops);

/* The row of the results that ops of this name share. */
int pt_row_of(pt_ops *ops, const char *name);

/* Whether it has anything to do in a step with these kinds of slice. */
static inline bool pt_op_runs(const pt_op *op, unsigned kinds) {
    return op->scope.kinds & kinds && !(op->idle_in & kinds);
}
