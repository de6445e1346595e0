/* Model states follow Rajbhandari et al., "ZeRO" (2020). Activations follow Korthikanti et al., "Reducing
 * Activation Recomputation in Large Transformer Models" (2022), applied to each block's own tensors. */
#include <math.h>

#include "cost/training.h"

enum { MASK_BYTES = 1, F32_BYTES = 4 };

/* Of one part, on one device. */
typedef struct {
    double trained_parameters;
    double kept_bytes; /* for each token, from the forward pass until the backward */
} share;

static share share_of(const pt_placement *p, const pt_training *t, const pt_part *part) {
    const pt_block *block = part->block;
    double devices = part->place.degrees.tensor_parallel;
    double element = t->all_f32 ? F32_BYTES : PT_ACTIVATION_BYTES, hidden = p->model->hidden;
    /* Each norm's input, the block's own input, and dropout's mask; every device has these whole. */
    double whole = hidden * (element * (block->norms + 1) + t->dropout * MASK_BYTES), divided = 0;
    share s = {0};
    pt_tensors tensors;
    pt_part_tensors(p, part, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        pt_split split = pt_roles[tensor->role].split;
        double shards = pt_shards(part, split), rows = tensor->borrowed ? 0 : tensor->rows;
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
    /* Probabilities, and what dropout makes of them. */
    if (pt_block_attends(block) && !p->setup.flash_attention && !t->recompute)
        divided += (element + t->dropout * (MASK_BYTES + element)) * block->heads * t->sequence / devices;
    s.kept_bytes = pt_block_passes(block) * (divided + whole / (t->sequence_parallel ? devices : 1));
    if (block->kind == PT_BLOCK_EMBEDDING) s.kept_bytes = 0; /* a look-up keeps only its token */
    return s;
}

static pt_training_memory stage_memory(const pt_placement *p, const pt_training *t, pt_place place) {
    int stages = p->setup.pipeline_parallel;
    double weight_bytes = 0, trained = 0, in_layers = 0, in_head = 0;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        if (!pt_same_devices(part->place, place)) continue;
        share s = share_of(p, t, part);
        weight_bytes += part->count * part->weight_bytes;
        trained += part->count * s.trained_parameters;
        if (part->block->kind == PT_BLOCK_HEAD)
            in_head += part->count * s.kept_bytes;
        else
            in_layers += part->count * s.kept_bytes;
    }
    double element = t->all_f32 ? F32_BYTES : PT_ACTIVATION_BYTES,
           layers = (double)p->model->layer_count / stages;
    if (t->trained == PT_TRAIN_LORA) weight_bytes += element * trained;

    /* Under the 1F1B schedule a stage has a micro-batch in flight for itself and for each stage after it. */
    double in_flight = stages - place.stage, kept = in_flight * in_layers;
    if (t->recompute == PT_RECOMPUTE_FULL) {
        /* Each layer's input, and the one layer that is being computed again. */
        double input =
            element * p->model->hidden / (t->sequence_parallel ? place.degrees.tensor_parallel : 1);
        kept = in_flight * layers * input + in_layers / layers;
    }
    double ranks = place.degrees.data_parallel;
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

pt_training_memory pt_training_memory_of(const pt_placement *p, const pt_training *t) {
    pt_training_memory fullest = {0};
    for (int i = 0; i < p->site_count; i++) {
        pt_training_memory memory = stage_memory(p, t, p->sites[i]);
        if (memory.total_bytes > fullest.total_bytes) fullest = memory;
    }
    return fullest;
}
