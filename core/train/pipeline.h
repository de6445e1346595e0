/* A trainee's layers, dealt to the stages of a pipeline. */
#pragma once

#include "train/cluster.h"
#include "train/tally.h"

/* Neighbouring stages that have the same to do. */
typedef struct {
    int first, count;
    pt_block_tally tally;
} pt_stages;

typedef struct {
    int count;
    pt_stages at[PT_MAX_STAGES];
    int top_k;
    double tied_parameters; /* that both the first stage and the last train */
    double stream_bytes;    /* that a device hands on for each token */
} pt_pipeline;

/* The most runs that the layers can be cut into. The embedding and the head may each have one to themselves.
 */
static inline int pt_most_chunks(const pt_model *model) {
    return model->layer_count + 2;
}

/* How many of so many runs are a layer shorter than the others. */
static inline int pt_short_chunks(const pt_model *model, int chunks) {
    return (chunks - model->layer_count % chunks) % chunks;
}

/* Reads `pipeline_parallel` and `virtual_stages` of the run, besides what the trainee was made with. */
void pt_deal_stages(const pt_trainee *trainee, const pt_cluster *cluster, const pt_training *run,
                    pt_pipeline *pipeline);

/* Makes a pipeline of just the stage with the most products. */
void pt_heaviest_stage(const pt_pipeline *pipeline, pt_pipeline *alone);

/* Experts are split by number, and also by width where that leaves some of the tensors' devices over. */
static inline int pt_expert_shards(const pt_training *run) {
    return run->tensor_parallel % run->expert_parallel ? run->expert_parallel : run->tensor_parallel;
}

/* Weights as one device has them, before ZeRO shards them. */
typedef struct {
    pt_weight_tally own;
    double copies; /* devices that have the same, and sum their gradients */
    int stride;    /* from one of those to the next */
} pt_weight_group;

enum { PT_WEIGHT_GROUPS = 2 };

/* A stage's routed experts, and all the rest. */
void pt_weight_groups(const pt_block_tally *stage, const pt_training *run,
                      pt_weight_group groups[PT_WEIGHT_GROUPS]);

/* A device's share of what ZeRO shards from that stage on. */
static inline double pt_sharded(const pt_training *run, int from_zero_stage, const pt_weight_group *group,
                                double amount) {
    return run->zero_stage >= from_zero_stage ? amount / group->copies : amount;
}

/* Whether gradients are summed over the replicas, and weights gathered, for each micro-batch. A pipeline
 * keeps both whole until the step's end instead. */
static inline bool pt_shards_each_round(const pt_training *run, int from_zero_stage) {
    return run->zero_stage >= from_zero_stage && run->pipeline_parallel == 1;
}

/* Where gradients are sharded, they go to an offloaded optimiser as soon as they are made. */
static inline bool pt_offloads_gradients(const pt_training *run) {
    return run->offload == PT_OFFLOAD_ALL || (run->offload == PT_OFFLOAD_OPTIMISER && run->zero_stage >= 2);
}

/* All that the optimiser keeps for those weights. */
double pt_optimiser_bytes(const pt_training *run, const pt_weight_tally *weights);
