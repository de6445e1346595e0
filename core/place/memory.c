#include "place/memory.h"

#include <math.h>

enum { LOGIT_BYTES = 4 };

/* Those of one data-parallel copy. */
static double sequences_of(const pt_part *part, const pt_workload *workload) {
    return ceil((double)workload->batch / part->place.degrees.data_parallel);
}

/* The larger of a decode step and a chunk of prefill, within one block. */
static double activation_bytes(const pt_placement *p, const pt_part *part, const pt_workload *workload) {
    const pt_setup *setup = &p->setup;
    const pt_block *block = part->block;
    double sequences = sequences_of(part, workload), context = pt_workload_context(workload);
    double decode_tokens = setup->kv_cache ? sequences : sequences * context;
    double chunk_tokens = fmin(sequences * workload->prompt_tokens, pt_chunk_tokens(setup));
    double bytes = part->working_bytes * fmax(decode_tokens, chunk_tokens);

    if (block->kind == PT_BLOCK_HEAD && part->roles & PT_ROLE_BIT(PT_ROLE_HEAD))
        bytes += sequences * p->model->vocab * LOGIT_BYTES;
    if (!setup->flash_attention && pt_block_attends(block) && pt_part_is_home(part)) {
        double decode_keys = block->window && setup->kv_cache ? fmin(context, block->window) : context;
        double pairs = fmax(decode_tokens * decode_keys,
                            chunk_tokens * (workload->cached_tokens + workload->prompt_tokens));
        /* Scores and probabilities. */
        bytes += 2 * PT_ACTIVATION_BYTES * pairs * block->heads / pt_shards(part, PT_SPLIT_ROWS);
    }
    return bytes;
}

static void add_part(const pt_placement *p, const pt_part *part, const pt_workload *workload, pt_memory *m) {
    double context = pt_workload_context(workload), caches = part->count * sequences_of(part, workload);
    double kept = part->block->window ? fmin(context, part->block->window) : context;
    m->weight_bytes += part->count * part->weight_bytes;
    m->kv_bytes += caches * (kept * part->key_bytes + context * part->index_key_bytes);
    m->kv_reserved_bytes += caches * context * (part->key_bytes + part->index_key_bytes);
    m->state_bytes += caches * part->state_bytes;
    m->activation_bytes = fmax(m->activation_bytes, activation_bytes(p, part, workload));
}

pt_memory pt_memory_at(const pt_placement *p, const pt_workload *workload, pt_place place) {
    pt_memory m = {.budget_bytes = floor(pt_budget_bytes(&p->setup.pools[place.pool]))};
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (pt_same_devices(part->place, place)) add_part(p, part, workload, &m);
    m.weight_bytes = ceil(m.weight_bytes);
    m.kv_bytes = ceil(m.kv_bytes);
    m.kv_reserved_bytes = ceil(m.kv_reserved_bytes);
    m.state_bytes = ceil(m.state_bytes);
    m.activation_bytes = ceil(m.activation_bytes);
    m.total_bytes = m.weight_bytes + m.kv_bytes + m.state_bytes + m.activation_bytes;
    m.fits = m.total_bytes <= m.budget_bytes;
    return m;
}

pt_memory pt_memory_of(const pt_placement *p, const pt_workload *workload) {
    pt_memory fullest = pt_memory_at(p, workload, p->parts[0].place);
    for (const pt_part *part = p->parts + 1; part < p->parts + p->part_count; part++) {
        if (!part->is_first_there) continue;
        pt_memory memory = pt_memory_at(p, workload, part->place);
        if (memory.total_bytes / memory.budget_bytes > fullest.total_bytes / fullest.budget_bytes)
            fullest = memory;
    }
    return fullest;
}

static const char *culprit(const pt_memory *m) {
    if (m->weight_bytes > m->budget_bytes) return "weights";
    if (m->kv_bytes >= m->state_bytes && m->kv_bytes >= m->activation_bytes) return "kv";
    return m->state_bytes >= m->activation_bytes ? "state" : "activations";
}

/* Memory never falls as `*size`, a member of `trial`, grows. */
static pt_capacity largest_fitting(const pt_placement *p, pt_workload *trial, int *size, int limit) {
    pt_capacity found = {0, "none"};
    for (int too_many = limit + 1; too_many - found.most > 1;) {
        *size = found.most + (too_many - found.most) / 2;
        pt_memory memory = pt_memory_of(p, trial);
        if (memory.fits) {
            found.most = *size;
        } else {
            too_many = *size;
            found.limited_by = culprit(&memory);
        }
    }
    return found;
}

pt_capacity pt_max_batch(const pt_placement *p, const pt_workload *workload) {
    pt_workload trial = *workload;
    return largest_fitting(p, &trial, &trial.batch, PT_MAX_SEQUENCES);
}

pt_capacity pt_max_context(const pt_placement *p, const pt_workload *workload) {
    pt_workload trial = *workload;
    return largest_fitting(p, &trial, &trial.context, PT_MAX_CONTEXT);
}
