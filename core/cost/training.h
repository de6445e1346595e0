/* The cost of training: a fold over the same ops as prefill, with the head at every position and a backward
 * pass. */
#pragma once

#include "cost/deployment.h"

/* Which pairs of query and key are counted. Tools disagree, which is most of why their MFUs do. */
typedef enum { PT_PAIRS_CAUSAL, PT_PAIRS_HALF, PT_PAIRS_FULL, PT_PAIRS_NONE, PT_PAIRS_COUNT } pt_pairs;
typedef enum { PT_TRAIN_ALL, PT_TRAIN_LORA, PT_TRAIN_FROZEN } pt_trained;
typedef enum { PT_RECOMPUTE_NONE, PT_RECOMPUTE_SELECTIVE, PT_RECOMPUTE_FULL } pt_recompute;
extern const char *const pt_pairs_names[], *const pt_trained_names[], *const pt_recompute_names[];

typedef struct {
    int sequence;
    int document_tokens; /* a sequence packs documents this long, which do not see each other; 0: it is one */
    int attention;       /* pt_pairs */
    int trained, lora_rank;
    int recompute;
    int mtp_layers;

    int micro_batch, zero_stage;
    bool sequence_parallel, dropout;
    bool all_f32; /* else mixed precision: 16-bit weights and gradients, with an f32 copy for the optimiser */
} pt_training;

/* For each token. Rows are the deployment's. */
typedef struct {
    double rows[PT_MAX_ROWS], adapters, mtp;
    double model;    /* their sum: what MFU counts */
    double hardware; /* with recomputation: what HFU counts */
} pt_training_flops;

pt_training_flops pt_training_flops_of(const pt_deployment *deployment, const pt_training *training);

/* Of the fullest device, with Adam. */
typedef struct {
    double weight_bytes, gradient_bytes, optimiser_bytes, activation_bytes, total_bytes;
} pt_training_memory;

/* The placed model holds the weights as they are stored: 16 bits, f32, or quantised if they are frozen. */
pt_training_memory pt_training_memory_of(const pt_placement *placement, const pt_training *training);

/* The parameters of LoRA's two factors beside a tensor; 0 if it has none. */
double pt_adapter_parameters(const pt_training *training, const pt_tensor *tensor);
