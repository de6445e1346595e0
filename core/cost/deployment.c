#include "cost/deployment.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_NODE_DEVICES = 8 };

static void widen_bands(pt_placement *p) {
    double *bands = p->setup.pools[0].engine.bands;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        for (pt_figure figure = 0; part->place.pool && figure < PT_FIGURE_COUNT; figure++)
            bands[figure] = fmax(bands[figure], p->setup.pools[part->place.pool].engine.bands[figure]);
}

bool pt_deploy(pt_deployment *d, const pt_model *model, const pt_setup *setup, pt_error *error) {
    d->ops = (pt_ops){0};
    d->asked = NULL;
    if (!pt_place_model(&d->placement, model, setup, error)) return false;
    widen_bands(&d->placement);
    return pt_expand(&d->placement, &d->ops) || pt_fail_memory(error);
}

void pt_deployment_release(pt_deployment *d) {
    pt_placement_release(&d->placement);
    free(d->ops.at);
    d->ops = (pt_ops){0};
}

/* The model's own token always counts, and each draft only if all before it were accepted. */
double pt_step_yield(const pt_deployment *d) {
    const pt_speculation *s = &d->placement.setup.speculation;
    if (!s->draft_tokens) return 1;
    if (s->acceptance_length > 0) return s->acceptance_length;
    double rate = pt_engine_of(d)->constants[PT_ACCEPTANCE_RATE];
    return (1 - pow(rate, 1 + s->draft_tokens)) / (1 - rate);
}

static void warn_of_missing_math(const pt_deployment *d, int pool, pt_warnings *warnings) {
    const pt_pool *own = &d->placement.setup.pools[pool];
    unsigned wanted = 0;
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++)
        if (op->pool == pool && op->flops > 0 && !own->engine.traits->unpacks_all) wanted |= 1U << op->math;
    for (pt_math math = 0; math < PT_MATH_COUNT; math++) {
        pt_math used = pt_hardware_math(&own->hardware, math);
        if (wanted >> math & 1 && used != math)
            pt_warn(warnings, "The device has no %s peak, so that arithmetic is timed at its %s rate.",
                    pt_math_names[math], pt_math_names[used]);
    }
}

static void warn_of_windows(const pt_placement *p, pt_warnings *warnings) {
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        const pt_pool *pool = &p->setup.pools[part->place.pool];
        const pt_allocator *allocator = pt_allocator_of(pool);
        if (allocator && allocator->forgets_window && part->block->window && !part->held.window)
            pt_warn(warnings,
                    "In %s, %s ignores a window that every layer has: it keeps and reads the whole context.",
                    p->model->name, pool->engine.traits->name);
    }
}

static void warn_of_redundancy(const pt_placement *p, pt_warnings *warnings) {
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (pt_redundant_experts(part))
            pt_warn(warnings,
                    "%d experts do not divide among %d devices, so each layer has %d redundant copies.",
                    part->block->experts, part->place.degrees.expert_parallel, pt_redundant_experts(part));
}

/* Split by head, each of many devices keeps the same few heads' cache, and they all sum every layer's output.
 */
static void warn_of_wide_heads(const pt_placement *p, pt_warnings *warnings) {
    const pt_setup *setup = &p->setup;
    if (setup->degrees.tensor_parallel > USUAL_NODE_DEVICES && p->has_experts &&
        !setup->data_parallel_attention && pt_main_pool(setup)->engine.traits->splits_by_request)
        pt_warn(warnings,
                "A mixture on this many devices usually serves far more with `data_parallel_attention`, and "
                "`expert_parallel` equal to `tensor_parallel`.");
}

static void warn_of_order(const pt_setup *setup, pt_warnings *warnings) {
    const pt_hardware *first = &pt_main_pool(setup)->hardware, *host = &setup->pools[PT_HOST_POOL].hardware;
    for (int i = 0; i < setup->other_gpus; i++) {
        const pt_hardware *card = &setup->pools[setup->other_pools[i]].hardware;
        if (pt_host_link(host, card) > pt_host_link(host, first))
            pt_warn(warnings,
                    "The host's weights are uploaded to the first card. Prefill would be faster with %s as "
                    "`hardware`.",
                    card->name);
    }
}

void pt_deployment_warn(const pt_deployment *d, pt_warnings *warnings) {
    const pt_pool *pools = d->placement.setup.pools;
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++) {
        if (op->kind != PT_OP_LINK) continue;
        if (op->uploads) pt_warn_of_host_link(&pools[PT_HOST_POOL].hardware, warnings);
        if (op->pool == PT_HOST_POOL) continue;
        pt_hardware_warn_of_link(&pools[op->pool].hardware, op->span, warnings);
        pt_hardware_warn_of_link(&pools[op->far_pool].hardware, op->span, warnings);
    }
    for (int pool = 0; pool < PT_MAX_POOLS; pool++) warn_of_missing_math(d, pool, warnings);
    if (pt_works_on_host(&d->placement)) warn_of_order(&d->placement.setup, warnings);
    const pt_hardware *cpu = &pools[pt_works_on_host(&d->placement) ? PT_HOST_POOL : 0].hardware;
    if (cpu->assumes_cores)
        pt_warn(warnings, "The host's cores are not given; %d are assumed from its bandwidth.", cpu->cores);
    warn_of_windows(&d->placement, warnings);
    warn_of_redundancy(&d->placement, warnings);
    warn_of_wide_heads(&d->placement, warnings);
}
