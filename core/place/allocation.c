#include "place/allocation.h"

#include "place/defaults.h"
#include "place/driver.h"
#include "place/layout.h"
#include "place/offload.h"

enum { TOWER_BYTES = 2, SCORE_BYTES = 4 };

/* Copies of the residual stream that outlive the layers, and of a step's inputs when stages overlap. */
enum { STREAM_COPIES = 3, PIPELINED_INPUT_COPIES = 4 };

/* What PyTorch's engines take beside their tensors, from vLLM 0.19's logs on H100s. The collectives' buffers
 * are large only over NVLink. Graphs are as stated when all the usual sizes are captured. */
static const double LIBRARY_GIB = 0.25, FAST_COLLECTIVE_GIB = 1.85;
static const double GRAPH_GIB = 0.25, GRAPH_LAYER_GIB = 0.0195, EXPERT_GRAPH_FACTOR = 1.35;
enum { USUAL_GRAPH_BATCH = 512 };

/* One device, and the engine as it is started there. */
typedef struct {
    const pt_placement *p;
    const pt_pool *pool;
    const pt_allocator *a;
    pt_place place;
    int sequences;  /* that it is started for */
    int cached;     /* those that hold a cache */
    double context; /* of each, in whole blocks */
    double tokens;  /* of one rank's largest step */
} device;

/* The sums and the largest of each kind, over the parts on the device. */
typedef struct {
    double weight_bytes, kv_bytes, state_bytes;
    double forward_bytes, expert_bytes; /* a step's buffers; the experts' stay allocated */
    double upload_bytes;                /* copies of what the host holds, at their peak */
    double rotary_elements;
    int blocks;
    bool has_head, recurs, attends;
} tally;

/* It loads the towers, and runs what the host hands over. */
static bool is_first(const device *d) {
    return pt_same_devices(d->place, d->p->sites[0]);
}

/* A windowed layer also holds the chunk that is being read: in every slot, or else for one request. */
static double cached_tokens(const device *d, const pt_part *part) {
    double sequences = pt_part_sequences(part, d->cached), block = d->p->block_tokens;
    double window = part->held.window;
    if (window == 0) return sequences * d->context;
    double least = d->a->window_share * d->context;
    double reading = fmax(least, fmin(d->context, pt_round_up(window + d->tokens, block)));
    double decoding = fmax(least, fmin(d->context, pt_round_up(window, block) + block));
    return reading + (sequences - 1) * (d->a->most_slots ? reading : decoding);
}

static double attention_bytes(const device *d, const pt_part *part) {
    const pt_setup *setup = &d->p->setup;
    if (!pt_block_attends(part->block) || !pt_part_is_home(part)) return 0;
    if (!setup->flash_attention) {
        double window = part->held.window, keys = d->context;
        if (window > 0) keys = fmin(keys, pt_round_up(window + d->tokens, d->p->block_tokens));
        return SCORE_BYTES * d->tokens * keys * part->block->heads / pt_shards(part, PT_SPLIT_ROWS);
    }
    if (!d->a->widens_cache || !pt_format_is_quantised(setup->kv)) return 0;
    return PT_ACTIVATION_BYTES * cached_tokens(d, part) * pt_block_cache_elements(part->block) /
           pt_shards(part, PT_SPLIT_KV_HEADS);
}

static double cache_bytes(const device *d, const pt_part *part) {
    double near_bytes = part->held.key_bytes > 0 ? part->held.key_bytes * cached_tokens(d, part) : 0;
    return near_bytes + part->held.far_key_bytes * pt_part_sequences(part, d->cached) * d->context;
}

static double state_bytes(const device *d, const pt_part *part) {
    return part->held.state_bytes * pt_part_sequences(part, d->cached);
}

static void add_buffers(const device *d, const pt_part *part, tally *t) {
    const pt_block *b = part->block;
    t->attends |= part->held.key_bytes + part->held.far_key_bytes > 0;
    double working_bytes = part->working_bytes * d->tokens * pt_part_ranks(d->p, part);
    if (b->experts && d->a->runs_on_torch)
        t->expert_bytes = fmax(t->expert_bytes, working_bytes);
    else
        t->forward_bytes =
            fmax(t->forward_bytes, d->a->working_factor * working_bytes + attention_bytes(d, part));
}

/* Each matrix is copied just before its product, and a layer's cache whole. */
static void add_upload(const device *d, const pt_part *part, tally *t) {
    add_buffers(d, part, t);
    t->upload_bytes = fmax(t->upload_bytes, cache_bytes(d, part) + state_bytes(d, part));
    t->upload_bytes = fmax(t->upload_bytes, part->largest_matrix_bytes);
}

static void add_part(const device *d, const pt_part *part, tally *t) {
    const pt_block *b = part->block;
    t->weight_bytes += part->count * part->held.weight_bytes;
    t->kv_bytes += part->count * cache_bytes(d, part);
    t->state_bytes += part->count * state_bytes(d, part);
    t->recurs |= pt_block_recurs(b);
    add_buffers(d, part, t);
    if (pt_block_attends(b))
        t->rotary_elements =
            fmax(t->rotary_elements, b->kind == PT_BLOCK_ATTENTION ? b->head_dim : b->rope_dim);
    t->has_head |= b->kind == PT_BLOCK_HEAD;
    if (b->kind != PT_BLOCK_EMBEDDING && b->kind != PT_BLOCK_HEAD && pt_part_ranks(d->p, part) == 1)
        t->blocks += part->count * pt_block_passes(b);
}

static double mask_bytes(const device *d, const tally *t) {
    if (!d->a->builds_masks || !t->attends) return 0;
    const pt_setup *setup = &d->p->setup;
    double copies = d->p->overlappable_share > 0 ? PIPELINED_INPUT_COPIES : 1;
    return copies * d->tokens * d->context * (setup->flash_attention ? PT_ACTIVATION_BYTES : SCORE_BYTES);
}

static double peak_bytes(const device *d, const tally *t) {
    const pt_model *model = d->p->model;
    double sampled = !t->has_head ? 0 : d->a->rehearses ? d->sequences : d->cached;
    double word_bytes = d->a->logit_bytes + SCORE_BYTES * d->p->setup.speculation.draft_tokens;
    double sampling_bytes = ceil(sampled / pt_attention_ranks(&d->p->setup)) * model->vocab * word_bytes +
                            d->tokens * model->hidden * PT_ACTIVATION_BYTES * STREAM_COPIES;
    return fmax(t->forward_bytes + t->upload_bytes, sampling_bytes) + t->expert_bytes + mask_bytes(d, t);
}

/* The sizes captured are 1, 2 and 4, then every 8th up to 256, and every 16th beyond. */
static double graph_count(double batch) {
    return 3 + fmin(batch, 256) / 8 + fmax(batch - 256, 0) / 16;
}

static double graph_bytes(const device *d, const tally *t) {
    double layers = t->blocks / 2.0; /* as if each had a mixer and an MLP */
    double share =
        graph_count(pt_graph_batch(&d->p->setup, d->pool, d->sequences)) / graph_count(USUAL_GRAPH_BATCH);
    return (GRAPH_GIB + layers * GRAPH_LAYER_GIB) * PT_GIB * share *
           (t->expert_bytes > 0 ? EXPERT_GRAPH_FACTOR : 1);
}

static double library_bytes(const device *d, const pt_driver *driver) {
    bool has_fast_collectives =
        d->place.degrees.tensor_parallel > 1 && pt_link_is_fast(d->pool->hardware.link_bytes_per_s);
    return (LIBRARY_GIB + has_fast_collectives * FAST_COLLECTIVE_GIB) * PT_GIB + driver->torch_bytes;
}

static void add_weights(const device *d, const tally *t, pt_allocation *m) {
    const pt_model *model = d->p->model;
    bool has_rotary_table = !model->embedding.table_rows;
    m->weight_bytes =
        t->weight_bytes + has_rotary_table * t->rotary_elements * model->trained_context * d->a->rotary_bytes;
    if (d->place.pool == PT_HOST_POOL) m->weight_bytes += pt_host_weight_bytes(d->p);
    if (!is_first(d) || !d->p->setup.multimodal) return;
    double tower_bytes = TOWER_BYTES * model->tower_parameters;
    if (d->a->loads_towers_apart)
        m->overhead_bytes += tower_bytes;
    else
        m->weight_bytes += tower_bytes * pt_attention_ranks(&d->p->setup) / d->place.degrees.tensor_parallel;
}

/* Two pools in a fixed ratio must both be as large as the fuller one makes them. */
static void add_caches(const device *d, const tally *t, pt_allocation *m) {
    double ratio = d->a->state_pool_share;
    bool has_two_pools = ratio > 0 && t->recurs && t->kv_bytes > 0 && t->state_bytes > 0;
    m->kv_bytes = has_two_pools ? fmax(t->kv_bytes, t->state_bytes / ratio) : t->kv_bytes;
    m->state_bytes = has_two_pools ? ratio * m->kv_bytes : t->state_bytes;
}

/* The most that all the parts may come to. `graphs` is the part of the overhead that is taken last. */
static double budget_of(const device *d, const pt_driver *driver, const pt_allocation *m, double graphs) {
    double fraction = d->pool->memory_fraction, total = driver->total_bytes;
    double beside_static = m->activation_bytes + m->overhead_bytes,
           beside_cache = beside_static + m->weight_bytes;
    switch (d->a->fraction_means) {
    case PT_FRACTION_HOLDS_STATIC:
        return fmin(total, fraction * (total - (m->overhead_bytes - graphs)) + beside_static);
    case PT_FRACTION_HOLDS_CACHE_ALONE: return fmin(total, beside_cache + fraction * (total - beside_cache));
    default: return fraction * total;
    }
}

static pt_allocation allocate(const device *d, double least_activation_bytes) {
    tally t = {0};
    for (const pt_part *part = d->p->parts; part < d->p->parts + d->p->part_count; part++) {
        if (pt_same_devices(part->place, d->place)) add_part(d, part, &t);
        if (is_first(d) && pt_is_uploaded(&d->p->setup, part->block, part->place)) add_upload(d, part, &t);
    }

    pt_driver driver = pt_driver_of(&d->pool->hardware);
    pt_allocation m = {.activation_bytes = fmax(peak_bytes(d, &t), least_activation_bytes)};
    add_weights(d, &t, &m);
    add_caches(d, &t, &m);
    double graphs = d->a->runs_on_torch ? graph_bytes(d, &t) : 0;
    if (d->a->runs_on_torch) m.overhead_bytes += library_bytes(d, &driver) + graphs;
    if (d->a->fraction_means != PT_FRACTION_HOLDS_ALL_OWN) m.overhead_bytes += driver.context_bytes;
    return (pt_allocation){ceil(m.weight_bytes),   ceil(m.kv_bytes),
                           ceil(m.state_bytes),    ceil(m.activation_bytes),
                           ceil(m.overhead_bytes), floor(budget_of(d, &driver, &m, graphs))};
}

static device device_at(const pt_placement *p, const pt_workload *workload, pt_place place) {
    const pt_pool *pool = &p->setup.pools[place.pool];
    const pt_allocator *a = pt_allocator_of(pool);
    device d = {p, pool, a, place, .sequences = pt_started_sequences(&p->setup, pool, workload->batch)};
    d.cached = a->most_slots ? d.sequences : workload->batch;
    d.context = pt_round_up(pt_workload_context(workload), p->block_tokens);
    d.tokens = pt_step_tokens(&p->setup, pool, d.sequences);
    if (a->most_slots) d.tokens = fmin(d.tokens, d.cached * d.context);
    return d;
}

pt_allocation pt_allocation_at(const pt_placement *p, const pt_workload *workload, pt_place place) {
    const pt_pool *pool = &p->setup.pools[place.pool];
    if (!pt_allocator_of(pool)) {
        pt_need need = pt_need_at(p, workload, place);
        return (pt_allocation){need.weight_bytes, need.kv_bytes, need.state_bytes, need.activation_bytes,
                               .budget_bytes = floor(pool->memory_fraction * pool->hardware.memory_bytes)};
    }
    device d = device_at(p, workload, place);
    /* With no cache, a step is the whole sequence, however long. */
    return allocate(&d, p->setup.kv_cache ? 0 : pt_need_at(p, workload, place).activation_bytes);
}

double pt_part_bytes(const pt_placement *p, const pt_workload *workload, const pt_part *part) {
    if (!pt_allocator_of(&p->setup.pools[part->place.pool])) {
        pt_need need = pt_part_need(p, workload, part);
        return (need.weight_bytes + need.kv_bytes + need.state_bytes) / part->count;
    }
    device d = device_at(p, workload, part->place);
    return part->held.weight_bytes + cache_bytes(&d, part) + state_bytes(&d, part);
}

double pt_host_weight_bytes(const pt_placement *p) {
    double bytes = 0;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        bytes += part->count * part->held.host_bytes;
    return ceil(bytes);
}
