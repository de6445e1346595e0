#include "place/layout.h"

/* The tiles of the MXFP4 kernels: an expert's input, and its width on one device. */
enum { MXFP4_INPUT_TILE = 256, MXFP4_WIDTH_TILE = 128 };

/* Sparse attention's fp8 entries have a scale for each so many elements. */
enum { SPARSE_GROUP = 128, SPARSE_SCALE_BYTES = 4 };

typedef enum { FULL, WINDOWED, RECURRENT, CACHE_KIND_COUNT, NO_CACHE = CACHE_KIND_COUNT } cache_kind;

static const pt_allocator *allocator_at(const pt_placement *p, const pt_part *part) {
    return pt_allocator_of(&p->setup.pools[part->place.pool]);
}

static double expert_padding(const pt_part *part) {
    const pt_block *b = part->block;
    pt_degrees degrees = part->place.degrees;
    double input = b->latent_width ? b->latent_width : part->model->hidden;
    double width = (double)b->width * degrees.expert_parallel / degrees.tensor_parallel;
    return pt_round_up(input, MXFP4_INPUT_TILE) / input * pt_round_up(width, MXFP4_WIDTH_TILE) / width;
}

static void lay_out_weights(const pt_placement *p, const pt_allocator *a, pt_part *part) {
    part->held.weight_bytes = part->weight_bytes;
    bool leaves_tables = a->keeps_tables_on_host && !part->model->is_draft_head &&
                         !p->setup.pools[part->place.pool].hardware.is_cpu;
    pt_tensors tensors;
    pt_part_tensors(p, part, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        const pt_role_info *role = &pt_roles[tensor->role];
        double whole = pt_tensor_bytes(part->block, tensor), own = whole / pt_shards(part, role->split);
        if (leaves_tables && role->use == PT_USE_LOOKUP) {
            part->held.weight_bytes -= own;
            part->held.host_bytes += whole;
        }
        if (leaves_tables && tensor->borrowed) part->held.weight_bytes += own;
        if (a->pads_mxfp4_experts && pt_role_is_routed(tensor->role) &&
            part->block->formats[tensor->role].type == PT_MXFP4)
            part->held.weight_bytes += own * (expert_padding(part) - 1);
    }
}

static double scaled_fp8_bytes(int elements) {
    return elements + SPARSE_SCALE_BYTES * ceil((double)elements / SPARSE_GROUP);
}

/* The indexer's keys are always in fp8, and the rotary part of a latent vector never is. */
static void pack_sparse(const pt_placement *p, pt_part *part) {
    const pt_block *b = part->block;
    double passes = pt_block_passes(b), far_entries = pt_block_far_entries(b);
    int unturned = (int)pt_block_cache_elements(b) - b->rope_dim;
    if (p->setup.kv.type == PT_FP8)
        part->held.key_bytes = passes * (scaled_fp8_bytes(unturned) + PT_ACTIVATION_BYTES * b->rope_dim);
    part->held.far_key_bytes = b->index_heads ? passes * scaled_fp8_bytes(b->index_dim) : 0;
    if (far_entries > 0)
        part->held.far_key_bytes = far_entries * (part->held.far_key_bytes + part->held.key_bytes);
}

/* Pooled attention reaches the whole context. */
static cache_kind kind_of(const pt_part *part) {
    if (pt_block_recurs(part->block)) return part->state_bytes > 0 ? RECURRENT : NO_CACHE;
    if (part->key_bytes <= 0) return NO_CACHE;
    return part->block->window && part->block->kind != PT_BLOCK_POOLED ? WINDOWED : FULL;
}

/* Each kind of layer is padded to whole groups. A group is as large as the rarest kind, or as the commonest
 * if that is nearly as rare. */
static double group_padding(const int *counts, cache_kind kind) {
    int least = counts[kind], most = least;
    for (cache_kind other = 0; other < CACHE_KIND_COUNT; other++) {
        if (counts[other]) least = (int)pt_min(least, counts[other]);
        most = (int)pt_max(most, counts[other]);
    }
    return pt_round_up(counts[kind], most < 1.25 * least ? most : least) / counts[kind];
}

static void lay_out_cache(const pt_placement *p, const pt_allocator *a, const int *counts, pt_part *part) {
    const pt_block *b = part->block;
    cache_kind kind = kind_of(part);
    part->held.window = a->needs_a_full_layer && counts[WINDOWED] && !counts[FULL] ? 0 : b->window;
    if (kind == NO_CACHE) return;
    part->held.key_bytes = part->key_bytes;
    part->held.far_key_bytes = part->far_key_bytes;
    if (a->packs_sparse && (b->kind == PT_BLOCK_POOLED || (b->kind == PT_BLOCK_LATENT && b->index_top_k)))
        pack_sparse(p, part);
    double padding = a->pools_layers ? group_padding(counts, kind) : 1;
    part->held.key_bytes *= padding;
    part->held.far_key_bytes *= padding;
    part->held.state_bytes = padding * (kind == RECURRENT ? a->state_copies : 1) * part->state_bytes;
}

/* Where pages are equal, a block of attention grows until it is as large as a recurrent state. */
static int block_tokens_of(const pt_placement *p, const pt_allocator *a) {
    double key_bytes = 0, state_bytes = 0;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        key_bytes = fmax(key_bytes, part->key_bytes);
        if (kind_of(part) == RECURRENT) state_bytes = fmax(state_bytes, part->state_bytes);
    }
    if (!a->pools_layers || key_bytes == 0 || state_bytes == 0) return a->block_tokens;
    return (int)fmin(pt_round_up(state_bytes / key_bytes, a->block_tokens), PT_MAX_CONTEXT);
}

void pt_lay_out(pt_placement *p) {
    int counts[CACHE_KIND_COUNT + 1] = {0};
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        counts[kind_of(part)] += part->count;
    p->block_tokens = 1;
    for (pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        const pt_allocator *a = allocator_at(p, part);
        if (!a) continue;
        lay_out_weights(p, a, part);
        lay_out_cache(p, a, counts, part);
        if (part == p->parts) p->block_tokens = block_tokens_of(p, a);
    }
}
