#include "train/flops.h"

#include <string.h>

static double pairs_of(const pt_model *model, const pt_training *run, pt_reach reach, int length) {
    double square = (double)length * length;
    if (run->attention == PT_PAIRS_NONE || length == 0) return 0;
    if (run->attention == PT_PAIRS_HALF) return square / 2;
    if (run->attention == PT_PAIRS_FULL || model->use == PT_ENCODER) return square;
    reach.square = false;
    pt_slice document = {PT_SLICE_PREFILL, .sequences = 1, .tokens = length};
    pt_run step = pt_one_step(&document, 1);
    return pt_extent_of(&step, &(pt_scope){PT_PREFILLS, .copies = 1, .reach = reach}).per[PT_PER_PAIR];
}

double pt_training_keys(const pt_model *model, const pt_training *run, pt_reach reach) {
    int length = run->document_tokens ? (int)pt_min(run->document_tokens, run->sequence) : run->sequence;
    int documents = run->sequence / length;
    double pairs =
        documents * pairs_of(model, run, reach, length) + pairs_of(model, run, reach, run->sequence % length);
    return pairs / run->sequence;
}

pt_repeated pt_repeated_of(const pt_training *run) {
    const pt_repeated shares[] = {
        [PT_RECOMPUTE_NONE] = {0},
        [PT_RECOMPUTE_SELECTIVE] = {.attention = 1},
        [PT_RECOMPUTE_HALF] = {.attention = !run->flash_attention, .products = 0.5, .rest = 1},
        [PT_RECOMPUTE_FULL] = {1, 1, 1},
    };
    return shares[run->recompute];
}

/* Only products count, as in every published MFU. */
static double forward_flops(const pt_model *model, const pt_training *run, const pt_op *op) {
    if (op->kind == PT_OP_ATTENTION) return op->flops * pt_training_keys(model, run, op->scope.reach);
    bool is_absent = model->headless && op->block->kind == PT_BLOCK_HEAD;
    return op->kind == PT_OP_LINEAR && !is_absent ? op->flops : 0;
}

/* A multi-token-prediction layer is one more of the model's last layer, and another use of its head. */
static bool is_in_mtp_layer(const pt_model *model, const pt_block *block) {
    const pt_layer *last = &model->layers[model->layer_count - 1];
    for (int i = 0; i < last->count; i++)
        if (memcmp(&last->blocks[i], block, sizeof *block) == 0) return true;
    return block->kind == PT_BLOCK_HEAD;
}

static double adapter_parameters(const pt_placement *p, const pt_training *run, const pt_part *part) {
    pt_tensors tensors;
    pt_part_tensors(p, part, &tensors);
    double sum = 0;
    for (int i = 0; i < tensors.count; i++) sum += pt_adapter_parameters(run, &tensors.at[i]);
    return sum;
}

pt_training_flops pt_training_flops_of(const pt_deployment *d, const pt_training *run) {
    const pt_placement *p = &d->placement;
    double passes = pt_product_passes(run), again = 0;
    pt_repeated repeated = pt_repeated_of(run);
    pt_training_flops flops = {.mtp = run->mtp_layers * passes * 4 * p->model->hidden * p->model->hidden};
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++) {
        if (!pt_op_runs(op, PT_PREFILLS)) continue;
        bool attends = op->kind == PT_OP_ATTENTION; /* and so has two inputs, and no weights */
        double forward = forward_flops(p->model, run, op), whole = forward * (attends ? 3 : passes);
        double extra_uses = is_in_mtp_layer(p->model, op->block) ? run->mtp_layers : 0;
        flops.rows[op->row] += op->count * whole;
        flops.mtp += extra_uses * whole;
        bool in_layer = op->block->kind != PT_BLOCK_HEAD && op->block->kind != PT_BLOCK_EMBEDDING;
        if (in_layer)
            again += (attends ? repeated.attention : repeated.products) * (op->count + extra_uses) * forward;
    }
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        flops.adapters += 6 * adapter_parameters(p, run, part) * part->count;

    flops.model = flops.adapters + flops.mtp;
    for (int row = 0; row < d->ops.row_count; row++) flops.model += flops.rows[row];
    flops.hardware = flops.model + again + repeated.products * flops.adapters / 3;
    return flops;
}
