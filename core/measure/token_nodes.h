/* The nodes that one block of a model becomes. */
#pragma once

#include "measure/token_graph.h"

enum { PT_MAX_BLOCK_NODES = 32 };

/* Set all but `block`, and leave room in the graph. */
typedef struct {
    pt_graph *graph;
    const pt_model *model;
    const pt_block *block;
    pt_storage kv;
    int layer;
    double repeats;
    int normed; /* the last block's input; at first the embedding */
} pt_node_writer;

/* Each takes the node that holds the residual stream, and returns the one that holds it afterwards. */
int pt_write_embedding(pt_node_writer *writer);
int pt_write_layer(pt_node_writer *writer, const pt_layer *layer, int stream);

/* Its last node is the head's product, with no more rows than make up `most_bytes`. */
void pt_write_head(pt_node_writer *writer, int stream, double most_bytes);
