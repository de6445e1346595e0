/* A training run, as its user describes it. */
#pragma once

#include "base/format.h"
#include "model/tensors.h"

/* Which pairs of query and key are counted. Tools disagree, which is most of why their MFUs do. */
typedef enum { PT_PAIRS_CAUSAL, PT_PAIRS_HALF, PT_PAIRS_FULL, PT_PAIRS_NONE, PT_PAIRS_COUNT } pt_pairs;
typedef enum { PT_TRAIN_ALL, PT_TRAIN_LORA, PT_TRAIN_FROZEN } pt_trained;
typedef enum { PT_RECOMPUTE_NONE, PT_RECOMPUTE_SELECTIVE, PT_RECOMPUTE_HALF, PT_RECOMPUTE_FULL } pt_recompute;
typedef enum { PT_KERNELS_USUAL, PT_KERNELS_FUSED, PT_KERNELS_EAGER } pt_training_kernels;
typedef enum { PT_ADAM, PT_ADAM_8BIT, PT_MUON } pt_optimiser;
typedef enum { PT_OFFLOAD_NONE, PT_OFFLOAD_OPTIMISER, PT_OFFLOAD_ALL } pt_offloaded;
extern const char *const pt_pairs_names[],
    *const pt_trained_names[], *const pt_recompute_names[], *const pt_optimiser_names[],
                                                                *const pt_offloaded_names[],
                                                                    *const pt_precision_names[],
                                                                        *const pt_training_kernels_names[];

enum { PT_MAX_TRAINING_DEVICES = 1 << 24, PT_LOSS_CHUNK_TOKENS = 1024 };

typedef struct {
    /* What is learned. */
    int sequence;
    int document_tokens; /* a sequence packs documents this long, which do not see each other; 0: it is one */
    int attention;       /* pt_pairs; only for counting */
    int trained, lora_rank;
    int mtp_layers;
    int precision; /* a place in pt_precision_names */
    int optimiser;
    bool master_weights; /* the optimiser is in f32, with a copy of the weights; else all is 16 bits */
    bool dropout, flash_attention;
    int kernels; /* pt_training_kernels, for the small ops between products */

    /* How the devices share it. Those that no other degree takes are data-parallel. */
    int devices;
    int tensor_parallel, context_parallel, pipeline_parallel;
    int virtual_stages;  /* runs of layers in each stage */
    int expert_parallel; /* so many of a stage's devices split the experts by number */
    int global_batch;    /* 0: a usual one */
    int micro_batch;
    bool sequence_parallel;

    /* What is done to save memory. */
    int zero_stage, recompute, offload;
    bool chunked_loss, offload_activations;
} pt_training;

pt_math pt_training_math(const pt_training *run);

/* The bytes of a weight that is trained, of its gradient, and of an activation. */
double pt_training_element(const pt_training *run);

static inline int64_t pt_replica_devices(const pt_training *run) {
    return (int64_t)run->tensor_parallel * run->context_parallel * run->pipeline_parallel;
}

/* One replica's devices, or as few replicas' as the experts can be dealt to. */
int64_t pt_least_devices(const pt_training *run);

static inline int pt_training_replicas(const pt_training *run) {
    return (int)(run->devices / pt_replica_devices(run));
}

/* The sequences that all the replicas have in hand at once. A batch is a whole number of these rounds. */
static inline int64_t pt_round_sequences(const pt_training *run) {
    return (int64_t)pt_training_replicas(run) * run->micro_batch;
}

/* Of a micro-batch, on the devices that split its layers. */
static inline double pt_micro_tokens(const pt_training *run) {
    return (double)run->micro_batch * run->sequence / run->context_parallel;
}

/* A batch of the size that people use on so many devices, whatever their layout. */
int64_t pt_usual_batch(const pt_training *run);

/* The least batch, from that one up, that gives every stage of every replica as much to do. */
int64_t pt_whole_batch(const pt_training *run, int64_t least);

/* The run's own, or else a usual one that is whole. */
int64_t pt_batch_of(const pt_training *run);

static inline double pt_tokens_per_s(const pt_training *run, double step_seconds) {
    return (double)pt_batch_of(run) * run->sequence / step_seconds;
}

/* In a step of the busiest replica. */
int64_t pt_micro_batches(const pt_training *run);

/* The most of a step that a stage can work, when all stages are equal. */
double pt_pipeline_ceiling(const pt_training *run);

/* The parameters of LoRA's two factors beside a tensor; 0 if it has none. */
double pt_adapter_parameters(const pt_training *run, const pt_tensor *tensor);
