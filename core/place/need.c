#include "place/need.h"

#include <math.h>

enum { LOGIT_BYTES = 4 };

/* The larger of a decode step and a chunk of prefill, within one block. */
static double activation_bytes(const pt_placement *p, const pt_part *part, const pt_workload *workload) {
    const pt_setup *setup = &p->setup;
    const pt_block *block = part->block;
    double sequences = pt_part_sequences(part, workload->batch), context = pt_workload_context(workload);
    double checked = sequences * (1 + setup->speculation.draft_tokens);
    double decode_tokens = setup->kv_cache ? checked : sequences * context;
    double chunk_tokens =
        fmin(sequences * workload->prompt_tokens, (double)setup->chunk_tokens * pt_part_ranks(p, part));
    double bytes = part->working_bytes * fmax(decode_tokens, chunk_tokens);

    if (block->kind == PT_BLOCK_HEAD && part->roles & PT_ROLE_BIT(PT_ROLE_HEAD))
        bytes += checked * part->model->vocab * LOGIT_BYTES;
    if (!setup->flash_attention && pt_block_attends(block) && pt_part_is_home(part)) {
        double decode_keys = block->window && setup->kv_cache ? fmin(context, block->window) : context;
        double pairs = fmax(decode_tokens * decode_keys,
                            chunk_tokens * (workload->cached_tokens + workload->prompt_tokens));
        /* Scores and probabilities. */
        bytes += 2 * PT_ACTIVATION_BYTES * pairs * block->heads / pt_shards(part, PT_SPLIT_ROWS);
    }
    return bytes;
}

static void add_part(const pt_placement *p, const pt_part *part, const pt_workload *workload, pt_need *m) {
    double context = pt_workload_context(workload),
           caches = (double)part->count * pt_part_sequences(part, workload->batch);
    double kept = part->block->window ? fmin(context, part->block->window) : context;
    m->weight_bytes += part->count * part->weight_bytes;
    m->kv_bytes += caches * (kept * part->key_bytes + context * part->far_key_bytes);
    m->kv_reserved_bytes += caches * context * (part->key_bytes + part->far_key_bytes);
    m->state_bytes += caches * part->state_bytes;
    m->activation_bytes = fmax(m->activation_bytes, activation_bytes(p, part, workload));
}

pt_need pt_part_need(const pt_placement *p, const pt_workload *workload, const pt_part *part) {
    pt_need m = {0};
    add_part(p, part, workload, &m);
    return m;
}

static pt_need in_whole_bytes(pt_need m) {
    return (pt_need){ceil(m.weight_bytes), ceil(m.kv_bytes), ceil(m.state_bytes), ceil(m.activation_bytes),
                     ceil(m.kv_reserved_bytes)};
}

pt_need pt_draft_need(const pt_placement *p, const pt_workload *workload) {
    pt_need m = {0};
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (pt_part_drafts(p, part)) add_part(p, part, workload, &m);
    return in_whole_bytes(m);
}

pt_need pt_need_at(const pt_placement *p, const pt_workload *workload, pt_place place) {
    pt_need m = {0};
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (pt_same_devices(part->place, place)) add_part(p, part, workload, &m);
    return in_whole_bytes(m);
}
