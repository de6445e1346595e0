/* What a run of blocks asks of one device in training. It is a fold over their placed ops and tensors, and
 * every member is a plain sum, so that stages can be dealt again and again without placing the model again.
 */
#pragma once

#include "cost/deployment.h"
#include "train/run.h"

typedef struct {
    double bytes;            /* as they are stored */
    double packed;           /* parameters that are quantised, and widened for each use */
    double trained;          /* parameters */
    double in_matrices;      /* those of them that Muon takes */
    double orthogonal_flops; /* of Muon's update of those */
} pt_weight_tally;

typedef struct {
    /* For each token of a forward pass. */
    double product_flops, expert_flops, attention_flops, scan_flops;
    double head_flops, logits, head_kept_bytes;
    double moved_bytes;          /* activations that ops read and write */
    double adapted_bytes;        /* those that have a LoRA adapter to go through too */
    double score_bytes;          /* the same of unfused attention's scores */
    double reduced_bytes;        /* sent to the others that split the tensors */
    double expert_reduced_bytes; /* the same by blocks that have only routed experts, if those are split so */
    double kv_bytes;             /* keys and values, which context parallelism passes round */
    double routed_bytes;         /* one copy of what goes to experts */
    double kept_bytes, kept_score_bytes; /* until the backward pass */
    double kept_input_bytes;             /* of the first, what only products read */

    /* For each micro-batch. */
    double layers, ops, collectives, routings;

    /* The first are one device's. The second are whole, since their split is not the tensors'. */
    pt_weight_tally shared, experts;
    double end_bytes; /* of the first, the embedding's and the head's */
} pt_block_tally;

void pt_add_tally(pt_block_tally *sum, const pt_block_tally *more, double times);

/* A model whose tensors are split in one way, tallied layer by layer. */
typedef struct {
    pt_deployment deployment;
    pt_block_tally embedding, head;
    pt_block_tally lent_table; /* what a tied head holds besides, when it is not beside the embedding */
    pt_block_tally *layers;
    int experts, top_k; /* the most that a layer has */
} pt_trainee;

/* Reads what is learned, `tensor_parallel` and `sequence_parallel` of the run. The model is borrowed. Refuses
 * a split that its heads do not allow. Release it even then. */
bool pt_trainee_make(pt_trainee *trainee, const pt_model *model, const pt_hardware *device,
                     const pt_training *run, pt_error *error);
void pt_trainee_release(pt_trainee *trainee);

static inline const pt_model *pt_trainee_model(const pt_trainee *trainee) {
    return trainee->deployment.placement.model;
}

/* Of making one, in the units of cost/effort.h. */
double pt_placing_work(const pt_model *model);
