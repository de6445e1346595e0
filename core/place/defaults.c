#include "place/defaults.h"

#include <math.h>
#include <string.h>

#include "place/driver.h"

/* For an engine with no allocator. */
enum { PLAIN_CHUNK_TOKENS = 8192, ROOFLINE_CHUNK_TOKENS = 2048 };
static const double PLAIN_FRACTION = 0.9;

static const pt_tier *tier_of(const pt_pool *pool) {
    const pt_allocator *a = pt_allocator_of(pool);
    const pt_tier *tier = a->tiers;
    if (a->lowest_tier_for && strstr(pool->hardware.name, a->lowest_tier_for)) return tier;
    while (tier + 1 < a->tiers + PT_MAX_TIERS && tier[1].chunk_tokens &&
           pool->hardware.memory_bytes >= tier[1].from_gib * PT_GIB)
        tier++;
    return tier;
}

static int tier_graph_batch(const pt_setup *setup, const pt_pool *pool) {
    const pt_tier *tier = tier_of(pool);
    return setup->degrees.tensor_parallel < 4 ? tier->graph_batch : tier->wide_graph_batch;
}

/* SGLang's rule. */
static double fraction_after_reserve(const pt_setup *setup, const pt_pool *pool, const pt_model *model) {
    double memory_mib = pool->hardware.memory_bytes / PT_MIB;
    double reserve_mib = 512 + 1.5 * fmax(setup->chunk_tokens, 2048) + 2.0 * tier_graph_batch(setup, pool) +
                         128.0 * pt_setup_devices(setup);
    if (memory_mib > 60 * 1024) reserve_mib = fmax(reserve_mib, 10 * 1024);
    double for_images = setup->multimodal && model->tower_parameters > 0 ? 0.95 : 1;
    return fmax(round(1000 * for_images * (1 - reserve_mib / memory_mib)), 1) / 1000;
}

double pt_plain_fraction(const pt_hardware *hardware) {
    return fmin(PLAIN_FRACTION, pt_driver_of(hardware).lent_share);
}

static double default_fraction(const pt_setup *setup, const pt_pool *pool, const pt_model *model) {
    const pt_allocator *a = pt_allocator_of(pool);
    if (pool->engine.traits->is_roofline) return PLAIN_FRACTION;
    if (!a) return pt_plain_fraction(&pool->hardware);
    double own = a->fraction > 0 ? a->fraction : fraction_after_reserve(setup, pool, model);
    return fmin(own, pt_driver_of(&pool->hardware).lent_share);
}

int pt_default_chunk(const pt_pool *pool) {
    if (pt_allocator_of(pool)) return tier_of(pool)->chunk_tokens;
    return pool->engine.traits->is_roofline ? ROOFLINE_CHUNK_TOKENS : PLAIN_CHUNK_TOKENS;
}

void pt_settle_defaults(pt_setup *setup, const pt_model *model) {
    if (setup->degrees.tensor_parallel == 1) setup->data_parallel_attention = false;
    if (!setup->chunk_tokens) setup->chunk_tokens = pt_default_chunk(pt_main_pool(setup));
    for (pt_pool *pool = setup->pools; pool < setup->pools + PT_MAX_POOLS; pool++)
        if (pool->engine.traits && pool->memory_fraction == 0)
            pool->memory_fraction = default_fraction(setup, pool, model);
}

int pt_started_sequences(const pt_setup *setup, const pt_pool *pool, int batch) {
    int own = (int)pt_min(tier_of(pool)->sequences, setup->chunk_tokens) * pt_attention_ranks(setup);
    return (int)pt_max(setup->max_sequences ? setup->max_sequences : own, batch);
}

int pt_step_tokens(const pt_setup *setup, const pt_pool *pool, int sequences) {
    if (pt_allocator_of(pool)->most_slots) return setup->chunk_tokens;
    int64_t checked =
        pt_ceil_div(sequences, pt_attention_ranks(setup)) * (1 + setup->speculation.draft_tokens);
    return (int)pt_max(setup->chunk_tokens, checked);
}

int pt_graph_batch(const pt_setup *setup, const pt_pool *pool, int sequences) {
    return (int)pt_min(tier_graph_batch(setup, pool), 2 * pt_ceil_div(sequences, pt_attention_ranks(setup)));
}
