/* What is kept for the backward pass follows Korthikanti et al., "Reducing Activation Recomputation in Large
 * Transformer Models" (2022), applied to each block's own tensors. */
#include "train/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cost/effort.h"
#include "model/quantise.h"
#include "train/flops.h"

enum { MASK_BYTES = 1, NEWTON_SCHULZ_STEPS = 5 };

enum { ADAPTER_OPS = 3 }; /* two thin products and a sum */

void pt_add_tally(pt_block_tally *sum, const pt_block_tally *more, double times) {
    double ours[sizeof *sum / sizeof(double)], theirs[PT_COUNT(ours)];
    memcpy(ours, sum, sizeof ours);
    memcpy(theirs, more, sizeof theirs);
    for (size_t i = 0; i < PT_COUNT(ours); i++) ours[i] += times * theirs[i];
    memcpy(sum, ours, sizeof ours);
}

/* Of a block that is being tallied. */
typedef struct {
    const pt_placement *placement;
    const pt_training *run;
    const pt_part *part;
    double element;
    double unsplit_share; /* that a device does of the work between the split products */
} subject;

static double per_token(const double bytes[PT_PER_COUNT]) {
    return bytes[PT_PER_TOKEN] + bytes[PT_PER_KEY] + bytes[PT_PER_OUTPUT];
}

/* A kernel computes the pairs that it must, however the user counts them. */
static double keys_of(const subject *s, const pt_op *op) {
    pt_training computed = *s->run;
    computed.attention = op->scope.reach.square ? PT_PAIRS_FULL : PT_PAIRS_CAUSAL;
    if (op->scope.reach.square) computed.document_tokens = 0;
    return pt_training_keys(s->placement->model, &computed, op->scope.reach);
}

static void add_op(pt_block_tally *t, const subject *s, const pt_op *op) {
    const double *bytes = op->bytes[PT_TRAFFIC_ACTIVATIONS];
    double widening = s->element / PT_ACTIVATION_BYTES, flops = op->flops / op->devices_sharing;
    bool in_head = op->block->kind == PT_BLOCK_HEAD;
    if (op->kind == PT_OP_LINK) {
        /* The loss is taken where the logits are, so the head gathers none. */
        bool is_routed = op->block->experts && !op->block->shared_width;
        *(is_routed ? &t->expert_reduced_bytes : &t->reduced_bytes) +=
            in_head ? 0 : widening * per_token(bytes);
        t->collectives++;
        return;
    }
    t->ops++;
    t->routings += op->routes;
    if (op->kind == PT_OP_LINEAR && in_head) {
        t->head_flops += s->placement->model->headless ? 0 : flops;
        return;
    }
    t->moved_bytes += widening * per_token(bytes) * (op->group == PT_GROUP_NORMS ? s->unsplit_share : 1);
    if (op->flops_per == PT_PER_PAIR) {
        t->attention_flops += flops * keys_of(s, op);
        if (op->scope.reach.square) t->score_bytes += widening * bytes[PT_PER_PAIR] * keys_of(s, op);
    } else if (op->kind == PT_OP_LINEAR) {
        *(op->scope.experts ? &t->expert_flops : &t->product_flops) += flops;
    } else if (op->group == PT_GROUP_RECURRENT) {
        t->scan_flops += flops;
    }
}

static void add_adapter(pt_block_tally *t, const subject *s, const pt_tensor *tensor) {
    double parameters = pt_adapter_parameters(s->run, tensor);
    if (parameters == 0) return;
    double shards = pt_shards(s->part, pt_roles[tensor->role].split);
    t->ops += ADAPTER_OPS;
    t->product_flops += 3 * parameters / shards; /* three passes of 2, timed with the frozen weights' two */
    t->adapted_bytes += s->element * (tensor->columns + tensor->rows) / shards;
}

/* Each of Muon's steps squares the matrix along its shorter side, squares that, and multiplies it by the sum.
 */
static double orthogonal_flops(const pt_tensor *tensor) {
    double shorter = fmin(tensor->rows, tensor->columns), longer = fmax(tensor->rows, tensor->columns);
    return tensor->copies * NEWTON_SCHULZ_STEPS * 2 * shorter * shorter * (2 * longer + shorter);
}

static void add_weights(pt_block_tally *t, const subject *s, pt_tensor tensor) {
    bool is_routed = pt_role_is_routed(tensor.role), learns = s->run->trained == PT_TRAIN_ALL;
    bool is_matrix = pt_role_is_quantised(tensor.role);
    double shards = is_routed ? 1 : pt_shards(s->part, pt_roles[tensor.role].split);
    if (tensor.borrowed) tensor.rows = 0; /* its bias is its own */
    double parameters = tensor.copies * (tensor.rows * tensor.columns + tensor.bias_elements) / shards;
    double adapted = pt_adapter_parameters(s->run, &tensor) / shards, trained = learns ? parameters : adapted;
    double bytes = pt_tensor_bytes(s->part->block, &tensor) / shards + s->element * adapted;

    pt_weight_tally *w = is_routed ? &t->experts : &t->shared;
    w->bytes += bytes;
    w->trained += trained;
    if (pt_format_is_quantised(s->part->block->formats[tensor.role])) w->packed += parameters;
    if (is_matrix) w->in_matrices += trained;
    if (is_matrix && learns) w->orthogonal_flops += orthogonal_flops(&tensor) / shards;
    int kind = s->part->block->kind;
    if (kind == PT_BLOCK_EMBEDDING || kind == PT_BLOCK_HEAD) t->end_bytes += bytes;
}

static void add_kept(pt_block_tally *t, const subject *s, const pt_tensors *tensors) {
    const pt_block *block = s->part->block;
    const pt_training *run = s->run;
    if (block->kind == PT_BLOCK_EMBEDDING) return; /* a look-up keeps only its token */

    /* Each norm's input, the block's own input, and dropout's mask; every device has these whole. */
    double whole =
        s->placement->model->hidden * (s->element * (block->norms + 1) + run->dropout * MASK_BYTES);
    for (const pt_tensor *tensor = tensors->at; tensor < tensors->at + tensors->count; tensor++) {
        if (pt_roles[tensor->role].use != PT_USE_PRODUCT) continue;
        pt_split split = pt_roles[tensor->role].split;
        double width = tensor->copies_used * (split == PT_SPLIT_COLUMNS ? tensor->columns : tensor->rows);
        if (tensor->role == PT_ROLE_HEAD)
            t->logits += s->placement->model->headless ? 0 : width / pt_shards(s->part, split);
        else if (split == PT_SPLIT_NONE)
            whole += s->element * width;
        else
            t->kept_bytes += s->element * width / pt_shards(s->part, split);
        if (split == PT_SPLIT_COLUMNS && !pt_block_attends(block))
            t->kept_input_bytes += s->element * width / pt_shards(s->part, split);
    }
    if (block->kind == PT_BLOCK_HEAD) {
        t->head_kept_bytes += whole * s->unsplit_share;
        return;
    }
    t->kept_bytes += whole * s->unsplit_share;
    t->kept_input_bytes += s->element * s->placement->model->hidden * s->unsplit_share;

    /* Probabilities, and what dropout makes of them. */
    if (pt_block_attends(block) && !run->flash_attention)
        t->kept_score_bytes += (s->element + run->dropout * (MASK_BYTES + s->element)) * block->heads *
                               run->sequence / run->tensor_parallel;
}

static void add_sent(pt_block_tally *t, const subject *s) {
    const pt_block *b = s->part->block;
    double devices = s->run->tensor_parallel;
    if (b->kind == PT_BLOCK_LATENT) /* it is trained with its keys and values expanded */
        t->kv_bytes += s->element * b->heads * (b->head_dim + b->v_dim) / devices;
    else if (pt_block_attends(b))
        t->kv_bytes += s->element * pt_block_cache_elements(b) / pt_shards(s->part, PT_SPLIT_KV_HEADS);
    if (b->experts)
        t->routed_bytes +=
            s->element * (b->latent_width ? b->latent_width : s->placement->model->hidden) / devices;
}

static subject subject_of(const pt_deployment *d, const pt_training *run, const pt_part *part) {
    return (subject){&d->placement, run, part, pt_training_element(run),
                     run->sequence_parallel ? 1.0 / run->tensor_parallel : 1};
}

static pt_block_tally tally_of(const pt_deployment *d, const pt_training *run, const pt_part *part) {
    subject s = subject_of(d, run, part);
    pt_tensors tensors;
    pt_part_tensors(s.placement, part, &tensors);
    pt_block_tally pass = {0}, whole = {0};
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++)
        if (op->block == part->block && pt_op_runs(op, PT_PREFILLS)) add_op(&pass, &s, op);
    add_kept(&pass, &s, &tensors);
    add_sent(&pass, &s);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        add_adapter(&pass, &s, tensor);
        add_weights(&whole, &s, *tensor);
    }
    if (part->block->kind == PT_BLOCK_EMBEDDING) whole.shared.bytes += s.placement->model->extra_bytes;
    pt_add_tally(&whole, &pass, pt_block_passes(part->block));
    return whole;
}

static pt_block_tally lent_table(const pt_deployment *d, const pt_training *run, const pt_part *head) {
    subject s = subject_of(d, run, head);
    pt_tensors tensors;
    pt_part_tensors(s.placement, head, &tensors);
    pt_block_tally table = {0};
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++)
        if (tensor->borrowed)
            add_weights(&table, &s, (pt_tensor){tensor->role, tensor->rows, tensor->columns, .copies = 1});
    return table;
}

/* A multi-token-prediction layer is one more of the last layer, and another use of the head. */
static void add_predictors(pt_trainee *t, const pt_training *run) {
    pt_block_tally use = {.head_flops = t->head.head_flops, .logits = t->head.logits};
    pt_add_tally(&use, &t->layers[pt_trainee_model(t)->layer_count - 1], 1);
    pt_add_tally(&t->head, &use, run->mtp_layers);
}

static void tally_layers(pt_trainee *t, const pt_training *run, pt_block_tally *of_parts) {
    const pt_placement *p = &t->deployment.placement;
    for (int i = 0; i < p->part_count; i++) of_parts[i] = tally_of(&t->deployment, run, &p->parts[i]);
    for (pt_walk at = {0}; pt_walk_next(p->model, &at);) {
        const pt_part *part = pt_home_part(p, &at);
        pt_block_tally *sum = &t->layers[at.layer];
        sum->layers = 1;
        if (at.block->kind == PT_BLOCK_EMBEDDING) sum = &t->embedding;
        if (at.block->kind == PT_BLOCK_HEAD)
            sum = &t->head, t->lent_table = lent_table(&t->deployment, run, part);
        pt_add_tally(sum, &of_parts[part - p->parts], 1);
        t->experts = (int)pt_max(t->experts, at.block->experts);
        t->top_k = (int)pt_max(t->top_k, at.block->top_k);
    }
    add_predictors(t, run);
}

bool pt_trainee_make(pt_trainee *t, const pt_model *model, const pt_hardware *device, const pt_training *run,
                     pt_error *error) {
    *t = (pt_trainee){0};
    pt_setup one_stage = {
        .pools = {{.hardware = *device, .engine = pt_ideal_engine()}},
        .offload = {.gpu_layers = PT_OPEN, .cpu_moe_layers = PT_OPEN},
        .pipeline_parallel = 1,
        .degrees = {run->tensor_parallel, 1, 1},
        .kv = {.type = PT_F16},
        .flash_attention = run->flash_attention,
    };
    if (!pt_deploy(&t->deployment, model, &one_stage, error)) return false;
    t->layers = calloc((size_t)model->layer_count, sizeof *t->layers);
    pt_block_tally *of_parts = calloc((size_t)t->deployment.placement.part_count, sizeof *of_parts);
    bool ok = t->layers && of_parts;
    if (ok) tally_layers(t, run, of_parts);
    free(of_parts);
    return ok || pt_fail_memory(error);
}

void pt_trainee_release(pt_trainee *t) {
    pt_deployment_release(&t->deployment);
    free(t->layers);
    t->layers = NULL;
}

double pt_placing_work(const pt_model *model) {
    pt_model_bulk bulk = pt_bulk_of(model);
    return bulk.distinct_tensors * (1 + bulk.distinct_blocks / 200) +
           bulk.blocks * (0.3 + bulk.distinct_blocks / 100);
}
