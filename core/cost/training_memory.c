/* Model states follow Rajbhandari et al., "ZeRO" (2020). Activations follow Korthikanti et al., "Reducing
 * Activation Recomputation in Large Transformer Models" (2022), applied to each block's own tensors. */
#include <math.h>

#include "cost/training.h"

enum { MASK_BYTES = 1, F32_BYTES = 4 };

/* Of one block, on one device. */
typedef struct {
    double trained_parameters;
    double kept_bytes; /* for each token, from the forward pass until the backward */
} share;

static share share_of(const pt_deployment *d, const pt_training *t, const pt_block *block) {
    const pt_setup *setup = &d->setup;
    double element = t->all_f32 ? F32_BYTES : PT_ACTIVATION_BYTES, hidden = d->model->hidden;
    /* Each norm's input, the block's own input, and dropout's mask; every device has these whole. */
    double whole = hidden * (element * (block->norms + 1) + t->dropout * MASK_BYTES), divided = 0;
    share s = {0};
    pt_tensors tensors;
    pt_block_tensors(d->model, block, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        pt_split split = pt_roles[tensor->role].split;
        double shards = pt_shards(setup, block, split),
               rows = tensor->borrowed && setup->pipeline_parallel == 1 ? 0 : tensor->rows;
        double parameters = tensor->copies * (rows * tensor->columns + tensor->bias_elements);
        s.trained_parameters +=
            (t->trained == PT_TRAIN_ALL ? parameters : pt_adapter_parameters(t, tensor)) / shards;
        if (pt_roles[tensor->role].use != PT_USE_PRODUCT) continue;
        double width = tensor->copies_used * (split == PT_SPLIT_COLUMNS ? tensor->columns : tensor->rows);
        if (split == PT_SPLIT_NONE)
            whole += element * width;
        else
            divided += (tensor->role == PT_ROLE_HEAD ? F32_BYTES : element) * width / shards;
    }
    if (pt_block_attends(block) && !setup->flash_attention &&
        !t->recompute) /* probabilities, and what dropout makes of them */
        divided += (element + t->dropout * (MASK_BYTES + element)) * block->heads * t->sequence /
                   setup->tensor_parallel;
    s.kept_bytes = divided + whole / (t->sequence_parallel ? setup->tensor_parallel : 1);
    if (block->kind == PT_BLOCK_EMBEDDING) s.kept_bytes = 0; /* a look-up keeps only its token */
    return s;
}

static pt_training_memory stage_memory(const pt_deployment *d, const pt_training *t, int stage) {
    int stages = d->setup.pipeline_parallel;
    double weight_bytes = 0, trained = 0, in_layers = 0, in_head = 0;
    for (const pt_distinct_block *part = d->parts; part < d->parts + d->part_count; part++) {
        share s = share_of(d, t, part->block);
        double count = part->stage_counts[stage];
        weight_bytes += count * part->weight_bytes;
        trained += count * s.trained_parameters;
        *(part->block->kind == PT_BLOCK_HEAD ? &in_head : &in_layers) += count * s.kept_bytes;
    }
    double element = t->all_f32 ? F32_BYTES : PT_ACTIVATION_BYTES,
           layers = (double)d->model->layer_count / stages;
    if (t->trained == PT_TRAIN_LORA) weight_bytes += element * trained;

    /* Under the 1F1B schedule a stage has a micro-batch in flight for itself and for each stage after it. */
    double in_flight = stages - stage, kept = in_flight * in_layers;
    if (t->recompute ==
        PT_RECOMPUTE_FULL) { /* each layer's input, and the one layer that is being computed again */
        double input = element * d->model->hidden / (t->sequence_parallel ? d->setup.tensor_parallel : 1);
        kept = in_flight * layers * input + in_layers / layers;
    }
    double ranks = t->data_parallel;
    pt_training_memory m = {
        .weight_bytes = ceil(weight_bytes / (t->zero_stage >= 3 ? ranks : 1)),
        .gradient_bytes = ceil(element * trained / (t->zero_stage >= 2 ? ranks : 1)),
        .optimiser_bytes =
            ceil((t->all_f32 ? 2 : 3) * F32_BYTES * trained / (t->zero_stage >= 1 ? ranks : 1)),
        .activation_bytes = ceil((kept + in_head) * t->sequence * t->micro_batch),
    };
    m.total_bytes = m.weight_bytes + m.gradient_bytes + m.optimiser_bytes + m.activation_bytes;
    return m;
}

pt_training_memory pt_training_memory_of(const pt_deployment *d, const pt_training *t) {
    pt_training_memory fullest = {0};
    for (int stage = 0; stage < d->setup.pipeline_parallel; stage++) {
        pt_training_memory memory = stage_memory(d, t, stage);
        if (memory.total_bytes > fullest.total_bytes) fullest = memory;
    }
    return fullest;
}
