/* Where a model meets the kernels: one of its decode steps, as a graph of seeded weights in its own shapes
 * and formats.
 *
 * Plain functions stand in for those that cost the same: every norm is an RMS norm, every activation SiLU,
 * and every router a softmax. Sinks, soft-capping and sampling are left out. Every step chooses the same
 * experts, so a cache that held a whole step's weights would flatter a routed model. */
#pragma once

#include "kernels/graph.h"
#include "model/model.h"

typedef struct {
    int batch, q_len, kv_len; /* at most PT_MAX_STEP_TOKENS new tokens, which kv_len includes */
    pt_storage kv;
    int layers; /* that are run; 0: all if they fit, and otherwise as many as make up `cold_bytes` */
} pt_token_case;

/* What a device offers a step. */
typedef struct {
    double whole_bytes; /* up to which the whole model is run */
    double most_bytes;  /* that even a few layers may take */
    double cold_bytes;  /* that must be read in a step for none of it to be found in a cache */
} pt_token_room;

/* Refuses, by name, a block or a format that no kernel runs. Warns of what runs in a simpler form. */
bool pt_token_check_model(const pt_model *model, pt_warnings *warnings, pt_error *error);

/* Of a model that passed that. The caller frees it. NULL if the case is malformed or has no room. */
pt_graph *pt_token_graph(const pt_model *model, const pt_token_case *token, pt_token_room room,
                         pt_error *error);
