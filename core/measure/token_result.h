/* What every back end makes of a timed step: it is checked, scaled up to the whole model, and told by op. */
#pragma once

#include "kernels/graph.h"
#include "measure/bench.h"

enum { PT_MAX_TOKEN_OPS = 40 };

/* Over the whole model. Names are those of the predicted ops, and for what the prediction counts as free,
 * "rotary", "cache_append", "activation", "routing" and "residual". */
typedef struct {
    char name[PT_NODE_NAME_BYTES];
    double seconds, bytes, flops;
    double int8_flops; /* those among them that were products of integers */
} pt_token_op;

typedef struct {
    pt_bench_result step;     /* of the whole model; its error is a share of each node's typical output */
    double bytes, flops;      /* likewise */
    double timed_seconds;     /* the median of what was really run */
    double timed_bytes;       /* that this read */
    int layers, model_layers; /* as in the graph */
    bool is_scaled, may_be_cached;
    int op_count;
    pt_token_op ops[PT_MAX_TOKEN_OPS]; /* in order of first use; their times add up to the median */
} pt_token_result;

/* What a back end saw of a graph. */
typedef struct {
    pt_bench_result step;        /* all but its error */
    const double *node_seconds;  /* [node], in any unit: only their proportions count */
    const float *const *outputs; /* of the last step that was timed, as pt_graph_check takes them */
    bool rounds_inputs;
} pt_token_run;

/* A wrong output is a failure. */
bool pt_token_conclude(const pt_graph *graph, const pt_token_run *run, pt_token_result *result,
                       pt_error *error);
