#include "cost/step.h"

#include <math.h>
#include <string.h>

#include "cost/timing.h"

const char *const pt_bound_names[] = {"memory", "compute", "link", "latency", NULL};

static pt_work work_of(const pt_setup *setup, const pt_op *op, pt_span span) {
    pt_extent extent = pt_extent_of(span, op->reach, op->experts, op->top_k);
    return pt_work_of(setup, op, &extent);
}

/* Costs the same however long the past is. */
static bool is_level(const pt_op *op, const pt_span *span) {
    return !span->recomputes && op->flops_per != PT_PER_PAIR && op->flops_per != PT_PER_KEY;
}

static bool compute_bound_at(const pt_setup *setup, const pt_op *op, pt_span span, int64_t step) {
    pt_work w = work_of(setup, op, pt_span_part(span, step, 1));
    return w.compute_seconds > w.memory_seconds;
}

/* The first step that is not bound as step 0 is, or the number of steps. An op's intensity only grows
 * with length, so its bound changes once at most. */
static int64_t crossover(const pt_setup *setup, const pt_op *op, pt_span span) {
    bool first = compute_bound_at(setup, op, span, 0);
    int64_t same = 0, different = span.steps - 1;
    if (compute_bound_at(setup, op, span, different) == first) return span.steps;
    while (different - same > 1) {
        int64_t middle = same + (different - same) / 2;
        *(compute_bound_at(setup, op, span, middle) == first ? &same : &different) = middle;
    }
    return different;
}

/* Adds the time of steps that share one bound. */
static void add_time(const pt_setup *setup, const pt_op *op, const pt_work *w, pt_cost *cost) {
    bool computing = w->compute_seconds > w->memory_seconds;
    double serial = setup->engine.constants[PT_SERIAL_SHARE], fixed = op->count * w->fixed_seconds;
    double busy = op->count * (computing ? w->compute_seconds + serial * w->memory_seconds
                                         : w->memory_seconds + serial * w->compute_seconds);
    cost->seconds += busy + fixed;
    cost->bound_seconds[op->kind == PT_OP_LINK ? PT_BOUND_LINK
                        : computing            ? PT_BOUND_COMPUTE
                                               : PT_BOUND_MEMORY] += busy;
    cost->bound_seconds[PT_BOUND_LATENCY] += fixed;
    double stretch = w->memory_seconds > 0 ? busy / w->memory_seconds : 0;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) cost->traffic_seconds[i] += stretch * w->traffic_seconds[i];
}

/* Without a cache, an engine's chunks and experts make time curve with length; over short stretches it is
 * straight. */
static int64_t straight_steps(const pt_setup *setup, pt_span rest) {
    bool curves = rest.recomputes && !setup->engine.is_roofline;
    return curves ? pt_min(rest.steps, 1 + rest.tokens / 16) : rest.steps;
}

static void add_op(const pt_setup *setup, const pt_op *op, pt_span span, const pt_work *w, pt_cost *cost) {
    cost->flops += op->count * (w->flops + w->softmax_flops);
    if (op->kind == PT_OP_LINEAR) cost->linear_flops += op->count * w->flops;
    if (op->kind == PT_OP_ATTENTION) cost->attention_flops += op->count * w->flops;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++)
        cost->bytes[i] += rint(op->count * setup->tensor_parallel * w->bytes[i]);

    if (span.steps == 1 || is_level(op, &span)) {
        add_time(setup, op, w, cost);
        return;
    }
    for (int64_t done = 0, count; done < span.steps; done += count) {
        pt_span rest = pt_span_part(span, done, span.steps - done);
        count = crossover(setup, op, pt_span_part(rest, 0, straight_steps(setup, rest)));
        pt_work part = work_of(setup, op, pt_span_part(rest, 0, count));
        add_time(setup, op, &part, cost);
    }
}

static void accumulate(pt_cost *sum, const pt_cost *cost) {
    sum->flops += cost->flops;
    sum->linear_flops += cost->linear_flops;
    sum->attention_flops += cost->attention_flops;
    sum->seconds += cost->seconds;
    for (int i = 0; i < PT_BOUND_COUNT; i++) sum->bound_seconds[i] += cost->bound_seconds[i];
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) {
        sum->bytes[i] += cost->bytes[i];
        sum->traffic_seconds[i] += cost->traffic_seconds[i];
    }
}

/* Adds either the ops that are level or the others. */
static void add_ops(const pt_deployment *d, const pt_ops *ops, pt_span span, bool level, pt_cost *total,
                    pt_breakdown *breakdown) {
    pt_extent usual = pt_extent_of(span, (pt_reach){0}, 0, 0);
    for (const pt_op *op = ops->at; span.steps && op < ops->at + ops->count; op++) {
        if (is_level(op, &span) != level) continue;
        bool is_usual = !op->reach.limit && !op->reach.square && !op->experts;
        pt_work w = is_usual ? pt_work_of(&d->setup, op, &usual) : work_of(&d->setup, op, span);
        pt_cost cost = {0};
        add_op(&d->setup, op, span, &w, &cost);
        accumulate(total, &cost);
        if (!breakdown) continue;
        accumulate(&breakdown->rows[op->row], &cost);
        accumulate(&breakdown->groups[op->group], &cost);
    }
}

pt_cost pt_level_cost(const pt_deployment *d, const pt_ops *ops, pt_span span) {
    pt_cost level = {0};
    add_ops(d, ops, span, true, &level, NULL);
    return level;
}

pt_cost pt_span_cost_from(const pt_deployment *d, const pt_ops *ops, pt_span span, pt_cost level) {
    add_ops(d, ops, span, false, &level, NULL);
    return level;
}

pt_cost pt_span_cost(const pt_deployment *d, const pt_ops *ops, pt_span span, pt_breakdown *breakdown) {
    pt_cost total = {0};
    if (breakdown) memset(breakdown, 0, sizeof *breakdown);
    add_ops(d, ops, span, true, &total, breakdown);
    add_ops(d, ops, span, false, &total, breakdown);
    return total;
}

double pt_cost_bytes(const pt_cost *cost) {
    return cost->bytes[PT_TRAFFIC_WEIGHTS] + cost->bytes[PT_TRAFFIC_KV] + cost->bytes[PT_TRAFFIC_ACTIVATIONS];
}

pt_bound pt_cost_bound(const pt_cost *cost) {
    pt_bound most = PT_BOUND_MEMORY;
    for (pt_bound bound = most; bound < PT_BOUND_COUNT; bound++)
        if (cost->bound_seconds[bound] > cost->bound_seconds[most]) most = bound;
    return most;
}
