/* The cost of a run of steps: a fold over a deployment's ops.
 *
 * A step goes through a pipeline's stages in turn, so they gain speed only where batches or a prompt's chunks
 * overlap in them. No timing of that is known, so 70% of the possible overlap is assumed. */
#pragma once

#include "cost/deployment.h"

typedef enum { PT_BOUND_MEMORY, PT_BOUND_COMPUTE, PT_BOUND_LINK, PT_BOUND_LATENCY, PT_BOUND_COUNT } pt_bound;
extern const char *const pt_bound_names[];

/* Where an op's time is spent. */
typedef enum { PT_ON_GPU, PT_ON_LINK, PT_ON_HOST, PT_WHERE_COUNT } pt_where;

/* FLOPs and bytes are totals over the batch, the layers and the devices. */
typedef struct {
    double flops, linear_flops, attention_flops;
    double bytes[PT_TRAFFIC_COUNT];
    double seconds;
    double launch_seconds;                /* the host's, in launching ops; a step takes at least this long */
    double bound_seconds[PT_BOUND_COUNT]; /* `seconds`, by what limits the ops that take them */
    double traffic_seconds[PT_TRAFFIC_COUNT]; /* `seconds` less fixed costs, shared out by traffic */
    double where_seconds[PT_WHERE_COUNT];     /* `seconds`, by that */
} pt_cost;

typedef struct {
    pt_cost rows[PT_MAX_ROWS], groups[PT_GROUP_COUNT];
} pt_breakdown;

/* `breakdown` may be NULL. */
pt_cost pt_run_cost(const pt_deployment *deployment, pt_run run, pt_breakdown *breakdown);

/* The same total in two parts, for a sweep of the context: most ops cost the same however long the past is,
 * and need be costed only once. */
pt_cost pt_cost_without_past(const pt_deployment *deployment, pt_run run);
pt_cost pt_cost_with_past(const pt_deployment *deployment, pt_run run, pt_cost without_past);

double pt_cost_bytes(const pt_cost *cost);
pt_bound pt_cost_bound(const pt_cost *cost);
