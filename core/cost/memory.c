#include "cost/memory.h"

#include <math.h>

enum { LOGIT_BYTES = 4 };

/* The larger of a decode step and a chunk of prefill, within one block. */
static double activation_bytes(const pt_deployment *d, const pt_distinct_block *part,
                               const pt_workload *workload) {
    const pt_setup *setup = &d->setup;
    const pt_block *block = part->block;
    double batch = workload->batch, context = pt_workload_context(workload);
    double decode_tokens = setup->kv_cache ? batch : batch * context;
    double chunk_tokens = fmin(batch * workload->prompt_tokens, pt_chunk_tokens(setup));
    double bytes = part->working_bytes * fmax(decode_tokens, chunk_tokens);

    if (block->kind == PT_BLOCK_HEAD) bytes += batch * d->model->vocab * LOGIT_BYTES;
    if (pt_block_attends(block) && !setup->flash_attention) { /* scores and probabilities */
        double decode_keys = block->window && setup->kv_cache ? fmin(context, block->window) : context;
        double pairs = fmax(decode_tokens * decode_keys,
                            chunk_tokens * (workload->cached_tokens + workload->prompt_tokens));
        bytes += 2 * PT_ACTIVATION_BYTES * pairs * block->heads / setup->tensor_parallel;
    }
    return bytes;
}

static pt_memory stage_memory(const pt_deployment *d, const pt_workload *workload, int stage) {
    double batch = workload->batch, context = pt_workload_context(workload);
    pt_memory m = {0};
    for (const pt_distinct_block *part = d->parts; part < d->parts + d->part_count; part++) {
        double count = part->stage_counts[stage];
        if (count == 0) continue;
        double kept = part->block->window ? fmin(context, part->block->window) : context;
        m.weight_bytes += count * part->weight_bytes;
        m.kv_bytes += count * batch * (kept * part->key_bytes + context * part->index_key_bytes);
        m.kv_reserved_bytes += count * batch * context * (part->key_bytes + part->index_key_bytes);
        m.state_bytes += count * batch * part->state_bytes;
        m.activation_bytes = fmax(m.activation_bytes, activation_bytes(d, part, workload));
    }
    m.kv_reserved_bytes = ceil(m.kv_reserved_bytes);
    double *kinds[] = {&m.weight_bytes, &m.kv_bytes, &m.state_bytes, &m.activation_bytes};
    for (size_t i = 0; i < PT_COUNT(kinds); i++) m.total_bytes += *kinds[i] = ceil(*kinds[i]);
    return m;
}

pt_memory pt_memory_of(const pt_deployment *d, const pt_workload *workload) {
    pt_memory fullest = {0};
    for (int stage = 0; stage < d->setup.pipeline_parallel; stage++) {
        pt_memory memory = stage_memory(d, workload, stage);
        if (memory.total_bytes > fullest.total_bytes) fullest = memory;
    }
    fullest.budget_bytes = floor(d->setup.hardware.memory_bytes * d->setup.memory_fraction);
    fullest.fits = fullest.total_bytes <= fullest.budget_bytes;
    return fullest;
}

static const char *culprit(const pt_memory *m) {
    if (m->weight_bytes > m->budget_bytes) return "weights";
    if (m->kv_bytes >= m->state_bytes && m->kv_bytes >= m->activation_bytes) return "kv";
    return m->state_bytes >= m->activation_bytes ? "state" : "activations";
}

/* Memory never falls as `*size`, a member of `trial`, grows. */
static pt_capacity largest_fitting(const pt_deployment *d, pt_workload *trial, int *size, int limit) {
    pt_capacity found = {0, "none"};
    for (int too_many = limit + 1; too_many - found.most > 1;) {
        *size = found.most + (too_many - found.most) / 2;
        pt_memory memory = pt_memory_of(d, trial);
        if (memory.fits) {
            found.most = *size;
        } else {
            too_many = *size;
            found.limited_by = culprit(&memory);
        }
    }
    return found;
}

pt_capacity pt_max_batch(const pt_deployment *d, const pt_workload *workload) {
    pt_workload trial = *workload;
    return largest_fitting(d, &trial, &trial.batch, PT_MAX_SEQUENCES);
}

pt_capacity pt_max_context(const pt_deployment *d, const pt_workload *workload) {
    pt_workload trial = *workload;
    return largest_fitting(d, &trial, &trial.context, PT_MAX_CONTEXT);
}
