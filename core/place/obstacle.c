#include "place/obstacle.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "place/driver.h"

enum { USUAL_FP8_BLOCK = 128 };

/* Always true, for `return stop(...)`. The sentence opens with the engine's name. */
PT_PRINTF(2, 3) static bool stop(pt_placement *p, const char *format, ...) {
    int length =
        snprintf(p->obstacle, sizeof p->obstacle, "%s ", pt_main_pool(&p->setup)->engine.traits->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->obstacle + length, sizeof p->obstacle - (size_t)length, format, arguments);
    va_end(arguments);
    return true;
}

static bool stops_at_weights(pt_placement *p, const pt_engine_traits *traits) {
    pt_packing packing = pt_model_packing(p->model);
    if (traits->loads & 1U << packing) return false;
    if (packing == PT_PACKING_GGUF) return stop(p, "cannot load a GGUF file; set `weights` to int8 or int4");
    if (packing == PT_PACKING_OTHER)
        return stop(p, "cannot load weights that are packed for %s; set `weights` to int8 or int4",
                    pt_loader_names[p->model->loader]);
    char name[PT_FORMAT_NAME_BYTES];
    pt_format format = pt_model_total(p->model).main_format;
    format.group = 0;
    return stop(p, "cannot load weights in %s; set `weights` to a GGUF format, such as %s",
                pt_format_name(format, name), pt_format_bytes(format, 1, 256) >= 256 ? "q8_0" : "q4_k_m");
}

/* ggml's caches are stored in blocks, which only its fused attention reads. */
static bool stops_at_cache_blocks(pt_placement *p, const char *name) {
    int block = pt_type_group(p->setup.kv.type);
    for (const pt_part *part = p->parts; block && part < p->parts + p->part_count; part++) {
        const pt_block *b = part->block;
        if (!pt_block_attends(b)) continue;
        if (!p->setup.flash_attention)
            return stop(p,
                        "refuses a quantised V cache without flash attention; turn `flash_attention` on, or "
                        "set `kv` to f16");
        if (b->kind == PT_BLOCK_ATTENTION && (b->head_dim % block || b->v_dim % block))
            return stop(p, "cannot keep heads of %d in %s, whose blocks are of %d; set `kv` to f16",
                        b->head_dim % block ? b->head_dim : b->v_dim, name, block);
    }
    return false;
}

static bool stops_at_cache(pt_placement *p, const pt_engine_traits *traits) {
    if (!p->setup.kv_cache) return false;
    char name[PT_FORMAT_NAME_BYTES];
    pt_type kv = p->setup.kv.type;
    pt_format_name(p->setup.kv, name);
    if (!pt_engine_caches(traits, kv))
        return stop(p, "has no %s cache; set `kv` to %s", name,
                    pt_engine_caches(traits, PT_FP8)    ? "fp8 or f16"
                    : pt_engine_caches(traits, PT_Q8_0) ? "q8_0 or f16"
                                                        : "f16");
    if (traits->caches_as_it_computes && kv != PT_FP8 &&
        (kv == PT_F32) != (pt_model_total(p->model).main_format.type == PT_F32))
        return stop(p, "keeps the cache in f32 only with weights in f32, and then always; set `kv` to auto");
    return stops_at_cache_blocks(p, name);
}

/* The side of the square of weights that shares a scale; 0 if its scales are not by squares. */
static int fp8_block_side(pt_format format) {
    int side = (int)sqrt(fmax(format.group, 0));
    return format.type == PT_FP8 && side >= 32 && side * side == format.group ? side : 0;
}

static bool stops_at_width(pt_placement *p, const pt_part *part, pt_role role, int width, int ways) {
    int side = fp8_block_side(part->block->formats[role]);
    if (!(part->roles & PT_ROLE_BIT(role)) || !side || ways == 1 || width % (ways * side) == 0) return false;
    return stop(p, "cannot cut %s of width %d %d ways, since the fp8 scales are for blocks of %d; %s",
                pt_role_is_routed(role) ? "experts" : "an MLP", width, ways, side,
                pt_role_is_routed(role) ? "set `expert_parallel` to `tensor_parallel`"
                                        : "lower `tensor_parallel`, and add `pipeline_parallel`");
}

static bool stops_at_scales(pt_placement *p) {
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        const pt_block *b = part->block;
        int ways = part->place.degrees.tensor_parallel, groups = part->place.degrees.expert_parallel;
        if (b->kind == PT_BLOCK_MLP && stops_at_width(p, part, PT_ROLE_DOWN, b->width, ways)) return true;
        if (b->experts && (stops_at_width(p, part, PT_ROLE_EXPERT_DOWN, b->width, ways / groups) ||
                           stops_at_width(p, part, PT_ROLE_SHARED_DOWN, b->shared_width, ways)))
            return true;
    }
    return false;
}

static bool stops_at_draft(pt_placement *p, const pt_engine_traits *traits) {
    if (!p->draft) return false;
    if (p->draft->is_draft_head && !traits->drafts_with_heads)
        return stop(p, "drafts only with a whole model; name a small one as `draft_model`");
    if (!p->draft->is_draft_head && p->setup.data_parallel_attention &&
        traits->drafts_by_request_with_heads_only)
        return stop(
            p, "cannot draft with a whole model under `data_parallel_attention`; set `draft_model` to eagle");
    return pt_setup_stages(&p->setup) > 1 && !traits->drafts_in_pipelines &&
           stop(p, "does not speculate across pipeline stages; set `draft_tokens` to 0, or "
                   "`pipeline_parallel` to 1");
}

static bool stops_at_split(pt_placement *p, const pt_engine_traits *traits) {
    pt_degrees degrees = p->setup.degrees;
    if (p->setup.data_parallel_attention && !traits->splits_by_request)
        return stop(p, "does not split attention by request; turn `data_parallel_attention` off");
    if (p->setup.data_parallel_attention && !p->has_experts && !traits->splits_dense_by_request)
        return stop(p, "splits attention by request only beside experts; turn `data_parallel_attention` off, "
                       "and add `replicas`");
    if (traits->splits_by_layer && degrees.expert_parallel > 1)
        return stop(p, "does not split experts by number; set `expert_parallel` to 1");
    if (traits->splits_by_layer && degrees.tensor_parallel > 1 && p->setup.pipeline_parallel > 1)
        return stop(p, "splits either the layers or the tensors; set `tensor_parallel` to 1");
    if (traits->splits_by_layer && degrees.tensor_parallel > 1 &&
        (!p->setup.flash_attention || pt_format_is_quantised(p->setup.kv)))
        return stop(p, "splits tensors only with flash attention and a cache that is not quantised; use "
                       "`pipeline_parallel` in place of `tensor_parallel`");
    if (traits->splits_experts_wholly && degrees.expert_parallel > 1 &&
        degrees.expert_parallel < degrees.tensor_parallel)
        return stop(p,
                    "splits experts among all of the `tensor_parallel` devices or none; set "
                    "`expert_parallel` to 1 or %d",
                    degrees.tensor_parallel);
    return stops_at_scales(p);
}

static bool stops_at_limits(pt_placement *p, const pt_pool *pool) {
    const pt_allocator *a = pt_allocator_of(pool);
    if (!a) return false;
    if (a->most_slots && p->setup.max_sequences > a->most_slots)
        return stop(p, "has at most %d slots; lower `max_sequences`", a->most_slots);
    pt_driver driver = pt_driver_of(&pool->hardware);
    double most = 1 - driver.context_bytes / driver.total_bytes;
    if (a->fraction_means == PT_FRACTION_HOLDS_ALL_OWN && most > a->fraction && pool->memory_fraction > most)
        return stop(p,
                    "needs all of its `memory_fraction` free, beside the driver's context; lower it to %.3g",
                    floor(1000 * most) / 1000);
    return false;
}

void pt_find_obstacle(pt_placement *p) {
    const pt_pool *pool = pt_main_pool(&p->setup);
    const pt_engine_traits *traits = pool->engine.traits;
    if (traits->is_roofline || stops_at_weights(p, traits) || stops_at_cache(p, traits)) return;
    if (!stops_at_split(p, traits) && !stops_at_draft(p, traits)) stops_at_limits(p, pool);
}

bool pt_cuts_fp8_experts(const pt_model *model, int ways) {
    for (pt_walk at = {0}; ways > 1 && pt_walk_next(model, &at);) {
        pt_type type = at.block->formats[PT_ROLE_EXPERT_DOWN].type;
        if (at.block->experts && type == PT_FP8 && at.block->width % (ways * USUAL_FP8_BLOCK)) return true;
    }
    return false;
}
