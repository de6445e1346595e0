/* What a training run holds at its peak. */
#pragma once

#include "train/pipeline.h"

/* Of the fullest device. The total is what the framework's allocator would report as reserved. */
typedef struct {
    double weight_bytes, gradient_bytes, optimiser_bytes;
    double activation_bytes; /* the least that must be kept for the backward pass */
    double gathered_bytes;   /* whole copies of sharded or offloaded weights, and their gradients */
    double buffer_bytes;     /* wider gradients, the loss's copies, and what ops keep beyond the least */
    double overhead_bytes;   /* the framework's own */
    double total_bytes;
    double host_bytes; /* that the devices of one host leave there */
} pt_training_memory;

pt_training_memory pt_training_memory_of(const pt_pipeline *pipeline, const pt_cluster *cluster,
                                         const pt_training *run);

/* The most that a stage keeps for the backward pass of one micro-batch, less its logits. */
double pt_kept_bytes(const pt_pipeline *pipeline, const pt_cluster *cluster, const pt_block_tally *stage,
                     const pt_training *run);
