/* One decode step as plain data: a list of nodes, each of which reads the outputs of earlier ones and writes
 * its own, f32 [token][width]. Nothing is overwritten, so after a timed step every node can be checked
 * against the very inputs that it had (check.h). The CPU and WebGPU run the same graph, and neither knows of
 * models. A graph holds no pointer, so it can go to another process as it is.
 *
 * An output is `parts` equal parts: heads, or the experts that a token chose. Tokens are numbered
 * [sequence][new token], and the last new token of each sequence sits at position kv_len - 1. */
#pragma once

#include "attention/problem.h"
#include "kernels/seeded.h"

enum { PT_MAX_STEP_TOKENS = 16, PT_MAX_PICKS = 32, PT_NO_NODE = -1, PT_NODE_NAME_BYTES = 24 };

#define PT_NORM_EPSILON 1e-5f

/* What is in brackets applies only if the node has it. */
typedef enum {
    /* out[t] = weights[t] (+ second[t]). The table is cut down to the rows that are read. */
    PT_NODE_LOOKUP,
    /* out[t][p] = input[t][p] / sqrt(its mean square + PT_NORM_EPSILON) * weights, which are one f32 row as
     * wide as a part. */
    PT_NODE_NORM,
    /* out[t][p] = scale * (weights[copy] . x (+ bias[copy])) (+ second[t][p]). The copy is p, or with `picks`
     * the slot of the token's pick p. x is input[t][p] if the input has such parts, and otherwise input[t].
     */
    PT_NODE_PRODUCT,
    /* out[t][p] = (second[t][p], followed by) input[t][p] with elements 2i and 2i + 1 turned by pt_rotation.
     */
    PT_NODE_ROTATE,
    /* Owns a cache of `shape`: `keys` and `values`, each [sequence and head][key][column].
     * With no values, they are the first v_dim columns of the keys. It stores input[t] (and second[t]) at the
     * tokens' positions, and its output is those as they were stored: all the keys (then all the values). */
    PT_NODE_APPEND,
    /* Attention of the queries input[t][head] over the cache of node `second`, with `shape` and `scale`. */
    PT_NODE_ATTEND,
    /* out[t][i] = silu(input[t][j]) (* second[t][i]). A narrower input gates runs: j = i / (width / its own).
     */
    PT_NODE_ACTIVATE,
    /* Picks each token's `parts` largest inputs, largest first and the earliest of equals. out[t] is their
     * slots, then the softmax over them. Only `slots` experts are held. If that is all of them, a slot is the
     * expert's number. Otherwise there is one for each pick of the step, and an expert has that of the first
     * pick to choose it, t * parts + p. So a step reads as many different experts as it would of them all. */
    PT_NODE_ROUTE,
    /* out[t] = input[t], or with `picks` the sum of its parts, each times its pick's weight; (+ second[t]).
     */
    PT_NODE_SUM,
} pt_node_kind;

typedef struct {
    pt_node_kind kind;
    char name[PT_NODE_NAME_BYTES]; /* nodes of one name share a row of the results */
    int input, second, picks;      /* earlier nodes, or PT_NO_NODE */
    int width, parts, slots;
    float scale;
    union {
        pt_seeded weights, keys;
    };
    union {
        pt_seeded bias, values; /* a bias is f32 [copies][1][rows] */
    };
    pt_attention_shape shape; /* its kv_len counts only the keys that a window keeps */
    int layer;                /* among those that are run; -1 for the embedding and the head */
    double repeats;           /* how much of the model it stands for; 1 if all of that is run */
} pt_node;

typedef struct {
    int batch, q_len, kv_len;
    int layers, model_layers; /* that are run, and that they stand for */
    bool may_be_cached;       /* they are too few to be sure of leaving a processor's caches */
    int node_count;
    pt_node nodes[];
} pt_graph;

static inline int pt_graph_tokens(const pt_graph *graph) {
    return graph->batch * graph->q_len;
}

static inline size_t pt_graph_bytes(const pt_graph *graph) {
    return sizeof *graph + (size_t)graph->node_count * sizeof(pt_node);
}

/* The memory that running it takes: weights, caches and outputs. */
double pt_node_held_bytes(const pt_graph *graph, const pt_node *node);
double pt_graph_held_bytes(const pt_graph *graph);

/* The least work of one run of a node: its weights or cache read once, and its products. Which experts are
 * read follows from `picks`, the output of its picks' node; with NULL, it is as many as can be. */
double pt_node_read_bytes(const pt_graph *graph, const pt_node *node, const float *picks);
double pt_node_flops(const pt_graph *graph, const pt_node *node);

/* Whether some node stands for more than itself. */
bool pt_graph_is_scaled(const pt_graph *graph);

/* A pair (a, b) becomes (a cosine - b sine, a sine + b cosine). Engines keep these in a table. */
typedef struct {
    float cosine, sine;
} pt_angle;
pt_angle pt_rotation(const pt_graph *graph, int token, int pair, int pairs);

pt_type pt_storage_type(pt_storage storage);

/* The problem of an attention node, with every stride set and no data. */
pt_attention pt_node_attention(const pt_graph *graph, const pt_node *node);
