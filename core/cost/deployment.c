#include "cost/deployment.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cost/ops.h"

const char *const pt_group_names[] = {"embeddings", "attention", "recurrent",     "feed-forward",
                                      "norms",      "head",      "communication", NULL};

double pt_shards(const pt_setup *setup, const pt_block *block, pt_split split) {
    if (split == PT_SPLIT_NONE) return 1;
    if (split != PT_SPLIT_KV_HEADS) return setup->tensor_parallel;
    return block->kind == PT_BLOCK_LATENT ? 1 : (double)pt_min(block->kv_heads, setup->tensor_parallel);
}

static bool check_block_split(const pt_block *block, const pt_setup *setup, pt_error *error) {
    int devices = setup->tensor_parallel;
    if (block->heads % devices)
        return pt_fail(error, PT_INVALID, "tensor_parallel is %d; it must divide the model's %d %s heads",
                       devices, block->heads, pt_block_kind_names[block->kind]);
    if (block->kind == PT_BLOCK_ATTENTION && block->kv_heads % devices && devices % block->kv_heads)
        return pt_fail(
            error, PT_INVALID,
            "tensor_parallel is %d; it must divide the model's %d KV heads or be a multiple of them", devices,
            block->kv_heads);
    if (block->experts % setup->expert_parallel)
        return pt_fail(error, PT_INVALID, "expert_parallel is %d; it must divide the model's %d experts",
                       setup->expert_parallel, block->experts);
    return true;
}

static bool check_split(const pt_deployment *d, pt_error *error) {
    const pt_setup *setup = &d->setup;
    if (setup->tensor_parallel % setup->expert_parallel)
        return pt_fail(error, PT_INVALID,
                       "expert_parallel is %d; it must divide tensor_parallel, which is %d",
                       setup->expert_parallel, setup->tensor_parallel);
    if (setup->pipeline_parallel > d->model->layer_count)
        return pt_fail(error, PT_INVALID, "pipeline_parallel is %d; it can be at most the model's %d layers",
                       setup->pipeline_parallel, d->model->layer_count);
    bool has_experts = false;
    for (int i = 0; i < d->part_count; i++) {
        if (!check_block_split(d->parts[i].block, setup, error)) return false;
        has_experts |= d->parts[i].block->experts > 0;
    }
    if (setup->expert_parallel > 1 && !has_experts)
        return pt_fail(error, PT_INVALID, "expert_parallel is %d, but the model has no experts; it must be 1",
                       setup->expert_parallel);
    return true;
}

static pt_distinct_block sized_part(const pt_deployment *d, const pt_block *block) {
    const pt_setup *setup = &d->setup;
    pt_distinct_block part = {.block = block, .working_bytes = 2.0 * d->model->hidden * PT_ACTIVATION_BYTES};
    pt_tensors tensors;
    pt_block_tensors(d->model, block, &tensors);
    for (pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        pt_split split = pt_roles[tensor->role].split;
        double shards = pt_shards(setup, block, split);
        if (pt_roles[tensor->role].use == PT_USE_PRODUCT && tensor->role != PT_ROLE_HEAD)
            part.working_bytes += PT_ACTIVATION_BYTES * tensor->rows * tensor->copies_used /
                                  (split == PT_SPLIT_COLUMNS ? 1 : shards);
        /* Stages cannot share a tensor, so the last keeps its own copy of a tied head. */
        if (tensor->borrowed && setup->pipeline_parallel == 1) tensor->rows = 0;
        part.weight_bytes += pt_tensor_bytes(block, tensor) / shards;
    }
    if (block->kind == PT_BLOCK_EMBEDDING) part.weight_bytes += d->model->extra_bytes;
    if (!setup->kv_cache) return part;

    if (pt_block_attends(block) && !block->shares_kv)
        part.key_bytes = pt_format_bytes(setup->kv, 1, pt_block_cache_elements(block)) /
                         pt_shards(setup, block, PT_SPLIT_KV_HEADS);
    if (block->index_heads) part.index_key_bytes = pt_format_bytes(setup->kv, 1, block->index_dim);
    part.state_bytes =
        (pt_block_state_elements(block) + pt_block_conv_channels(block) * (block->conv_kernel - 1)) *
        PT_STATE_BYTES / setup->tensor_parallel;
    return part;
}

static bool add_part(pt_deployment *d, const pt_block *block, pt_error *error) {
    if (d->part_count == PT_MAX_PARTS)
        return pt_fail(error, PT_INVALID, "the model has more than the limit of %d different blocks",
                       PT_MAX_PARTS);
    pt_distinct_block *parts = realloc(d->parts, ((size_t)d->part_count + 1) * sizeof *parts);
    if (!parts) return pt_fail_memory(error);
    d->parts = parts;
    parts[d->part_count++] = sized_part(d, block);
    return true;
}

static bool gather_parts(pt_deployment *d, pt_error *error) {
    for (pt_walk at = {0}; pt_walk_next(d->model, &at);) {
        int i = d->part_count - 1;
        while (i >= 0 && memcmp(d->parts[i].block, at.block, sizeof *at.block) != 0) i--;
        if (i < 0) i = d->part_count;
        if (i == d->part_count && !add_part(d, at.block, error)) return false;
        d->parts[i].count++;
        /* The first stages take the spare layers: the last already has the head and the logits. */
        d->parts[i].stage_counts[at.layer * d->setup.pipeline_parallel / d->model->layer_count]++;
    }
    return true;
}

static void assign_rows(pt_deployment *d, pt_ops *ops) {
    for (pt_op *op = ops->at; op < ops->at + ops->count; op++) {
        while (op->row < d->row_count && strcmp(d->row_names[op->row], op->name) != 0) op->row++;
        if (op->row < d->row_count) continue;
        assert(d->row_count < PT_MAX_ROWS);
        d->row_names[d->row_count++] = op->name;
    }
}

static void warn_of_missing_math(const pt_deployment *d, pt_warnings *warnings) {
    unsigned wanted = 0;
    for (int i = 0; i < d->decode.count; i++)
        if (d->decode.at[i].flops > 0) wanted |= 1U << d->decode.at[i].math;
    for (pt_math math = 0; math < PT_MATH_COUNT; math++) {
        pt_math used = pt_hardware_math(&d->setup.hardware, math);
        if (wanted >> math & 1 && used != math)
            pt_warn(warnings, "The device has no %s peak, so that arithmetic is timed at its %s rate.",
                    pt_math_names[math], pt_math_names[used]);
    }
}

bool pt_deploy(pt_deployment *d, const pt_model *model, const pt_setup *setup, pt_warnings *warnings,
               pt_error *error) {
    *d = (pt_deployment){.model = model, .setup = *setup};
    if (!gather_parts(d, error) || !check_split(d, error)) return false;
    if (!pt_expand(d, !setup->kv_cache, &d->decode, warnings) || !pt_expand(d, true, &d->prefill, warnings))
        return pt_fail_memory(error);
    assign_rows(d, &d->decode);
    assign_rows(d, &d->prefill);
    if (!setup->engine.ggml) warn_of_missing_math(d, warnings);
    return true;
}

void pt_deployment_release(pt_deployment *d) {
    free(d->parts);
    free(d->decode.at);
    free(d->prefill.at);
    *d = (pt_deployment){0};
}
