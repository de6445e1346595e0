#include "cost/cost.h"

#include <math.h>
#include <string.h>

#include "cost/timing.h"

const char *const pt_bound_names[] = {"memory", "compute", "link", "latency", NULL};

static pt_work work_of(const pt_setup *setup, const pt_op *op, pt_run run) {
    pt_extent extent = pt_busiest_extent(&run, &op->scope);
    return pt_work_of(setup, op, &extent);
}

/* Its copies' mean, for counting; they all take as long as the busiest. */
static pt_work mean_work_of(const pt_setup *setup, const pt_op *op, pt_run run) {
    pt_extent extent = pt_extent_of(&run, &op->scope);
    return pt_work_of(setup, op, &extent);
}

/* `kinds` are those of the step's slices. */
static bool grows_with_length(const pt_op *op, unsigned kinds) {
    return kinds & 1U << PT_SLICE_RECOMPUTE || op->flops_per == PT_PER_PAIR || op->flops_per == PT_PER_KEY;
}

static bool compute_bound_at(const pt_setup *setup, const pt_op *op, pt_run run, int64_t step) {
    pt_work w = work_of(setup, op, pt_run_part(run, step, 1));
    return w.compute_seconds > w.memory_seconds;
}

/* The first step that is not bound as step 0 is, or the number of steps. An op's intensity only grows
 * with length, so its bound changes once at most. */
static int64_t crossover(const pt_setup *setup, const pt_op *op, pt_run run) {
    bool first = compute_bound_at(setup, op, run, 0);
    int64_t same = 0, different = run.steps - 1;
    if (compute_bound_at(setup, op, run, different) == first) return run.steps;
    while (different - same > 1) {
        int64_t middle = same + (different - same) / 2;
        if (compute_bound_at(setup, op, run, middle) == first)
            same = middle;
        else
            different = middle;
    }
    return different;
}

static pt_where where_of(const pt_setup *setup, const pt_op *op) {
    if (op->kind == PT_OP_LINK) return PT_ON_LINK;
    return setup->pools[op->pool].hardware.is_cpu ? PT_ON_HOST : PT_ON_GPU;
}

/* Adds the time of steps that share one bound. */
static void add_time(const pt_setup *setup, const pt_op *op, const pt_work *w, pt_cost *cost) {
    bool computing = w->compute_seconds > w->memory_seconds;
    double longer = computing ? w->compute_seconds : w->memory_seconds;
    double shorter = computing ? w->memory_seconds : w->compute_seconds;
    double busy = op->count * (longer + setup->pools[op->pool].engine.constants[PT_SERIAL_SHARE] * shorter);
    double fixed = op->count * w->fixed_seconds;
    cost->seconds += busy + fixed;
    cost->where_seconds[where_of(setup, op)] += busy + fixed;
    cost->launch_seconds += op->count * w->launch_seconds;

    /* Padding and unpacking are how an engine falls short of the memory's roof, not a bound of their own. */
    pt_bound bound = computing && w->is_intense ? PT_BOUND_COMPUTE : PT_BOUND_MEMORY;
    cost->bound_seconds[op->kind == PT_OP_LINK ? PT_BOUND_LINK : bound] += busy;
    cost->bound_seconds[PT_BOUND_LATENCY] += fixed;
    double stretch = w->memory_seconds > 0 ? busy / w->memory_seconds : 0;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) cost->traffic_seconds[i] += stretch * w->traffic_seconds[i];
}

/* Without a cache, an engine's chunks and experts make time curve with length; over short stretches it is
 * straight. */
static int64_t straight_steps(const pt_setup *setup, const pt_op *op, pt_run run) {
    if (setup->pools[op->pool].engine.traits->is_roofline) return run.steps;
    int64_t steps = run.steps;
    for (int i = 0; i < run.from.slice_count; i++) {
        pt_slice slice = pt_run_slice(&run, i);
        if (slice.kind == PT_SLICE_RECOMPUTE) steps = pt_min(steps, 1 + slice.tokens / 16);
    }
    return steps;
}

static void add_growing_time(const pt_setup *setup, const pt_op *op, pt_run run, pt_cost *cost) {
    while (run.steps) {
        int64_t count = crossover(setup, op, pt_run_part(run, 0, straight_steps(setup, op, run)));
        pt_work w = work_of(setup, op, pt_run_part(run, 0, count));
        add_time(setup, op, &w, cost);
        run = pt_run_part(run, count, run.steps - count);
    }
}

static void add_work(const pt_op *op, const pt_work *w, pt_cost *cost) {
    double uses = op->count * op->scope.copies;
    cost->flops += uses * (w->flops + w->softmax_flops);
    if (op->kind == PT_OP_LINEAR) cost->linear_flops += uses * w->flops;
    if (op->kind == PT_OP_ATTENTION) cost->attention_flops += uses * w->flops;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) cost->bytes[i] += rint(op->count * op->devices * w->bytes[i]);
}

static void accumulate(pt_cost *sum, const pt_cost *cost) {
    sum->flops += cost->flops;
    sum->linear_flops += cost->linear_flops;
    sum->attention_flops += cost->attention_flops;
    sum->seconds += cost->seconds;
    sum->launch_seconds += cost->launch_seconds;
    for (int i = 0; i < PT_BOUND_COUNT; i++) sum->bound_seconds[i] += cost->bound_seconds[i];
    for (int i = 0; i < PT_WHERE_COUNT; i++) sum->where_seconds[i] += cost->where_seconds[i];
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) {
        sum->bytes[i] += cost->bytes[i];
        sum->traffic_seconds[i] += cost->traffic_seconds[i];
    }
}

/* Most ops see the whole step, and so share one extent. */
static bool sees_whole_step(const pt_scope *scope, unsigned kinds) {
    return !(kinds & PT_ANY_SLICE & ~scope->kinds) && scope->copies == 1 && !scope->reach.limit &&
           !scope->reach.square && !scope->experts && !scope->drafts;
}

/* Of a prompt's micro-batches, all but one can be in different stages at once. A server that is also decoding
 * waits for each. */
static double share_after_overlap(const pt_deployment *d, unsigned kinds, double tokens) {
    const pt_placement *p = &d->placement;
    if (p->overlappable_share == 0 || (kinds & PT_ANY_SLICE) != 1U << PT_SLICE_PREFILL) return 1;
    double following = fmax(1 - (double)p->setup.chunk_tokens * pt_attention_ranks(&p->setup) / tokens, 0);
    return 1 - pt_engine_of(d)->constants[PT_STAGE_OVERLAP] * p->overlappable_share * following;
}

static void scale_time(pt_cost *cost, double share) {
    cost->seconds *= share;
    for (int i = 0; i < PT_BOUND_COUNT; i++) cost->bound_seconds[i] *= share;
    for (int i = 0; i < PT_WHERE_COUNT; i++) cost->where_seconds[i] *= share;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) cost->traffic_seconds[i] *= share;
}

static void share_out(pt_cost *cost, double tokens) {
    scale_time(cost, 1 / tokens);
    cost->launch_seconds /= tokens;
    cost->flops /= tokens;
    cost->linear_flops /= tokens;
    cost->attention_flops /= tokens;
    for (int i = 0; i < PT_TRAFFIC_COUNT; i++) cost->bytes[i] = rint(cost->bytes[i] / tokens);
}

/* Adds either the ops that grow with length or the others. */
static void add_ops(const pt_deployment *d, pt_run run, bool growing, pt_cost *total,
                    pt_breakdown *breakdown) {
    if (!run.steps) return;
    const pt_setup *setup = &d->placement.setup;
    unsigned kinds = pt_step_kinds(run.from);
    pt_extent whole = pt_extent_of(&run, &(pt_scope){.kinds = PT_ANY_SLICE, .copies = 1});
    double share = run.shares_stages ? 1 : share_after_overlap(d, kinds, whole.per[PT_PER_TOKEN]);
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++) {
        if (!pt_op_runs(op, kinds) || grows_with_length(op, kinds) != growing) continue;
        if (op->flops_per == PT_PER_OUTPUT && whole.per[PT_PER_OUTPUT] == 0) continue; /* no head to read */
        pt_work w =
            sees_whole_step(&op->scope, kinds) ? pt_work_of(setup, op, &whole) : work_of(setup, op, run);
        pt_cost cost = {0};
        if (op->scope.copies == 1) {
            add_work(op, &w, &cost);
        } else {
            pt_work mean = mean_work_of(setup, op, run);
            add_work(op, &mean, &cost);
        }
        if (growing && run.steps > 1)
            add_growing_time(setup, op, run, &cost);
        else
            add_time(setup, op, &w, &cost);
        if (share < 1) scale_time(&cost, share);
        if (run.yield > 0) share_out(&cost, run.yield);
        accumulate(total, &cost);
        if (!breakdown) continue;
        accumulate(&breakdown->rows[op->row], &cost);
        accumulate(&breakdown->groups[op->group], &cost);
    }
}

/* The host launches ops ahead of the device, which idles only if it is the faster. A run that recomputes ever
 * longer sequences is left without, so that it stays the sum of its steps. */
static void add_idling(const pt_deployment *d, pt_run run, pt_cost *total, pt_breakdown *breakdown) {
    double idle = total->launch_seconds - total->seconds;
    if (idle <= 0 || pt_step_kinds(run.from) & 1U << PT_SLICE_RECOMPUTE) return;
    pt_cost wait = {.seconds = idle, .bound_seconds[PT_BOUND_LATENCY] = idle};
    const pt_op *host = &d->ops.at[d->ops.count - 1];
    wait.where_seconds[where_of(&d->placement.setup, host)] = idle;
    accumulate(total, &wait);
    if (!breakdown) return;
    accumulate(&breakdown->rows[host->row], &wait);
    accumulate(&breakdown->groups[host->group], &wait);
}

pt_cost pt_cost_without_past(const pt_deployment *d, pt_run run) {
    pt_cost total = {0};
    add_ops(d, run, false, &total, NULL);
    return total;
}

pt_cost pt_cost_with_past(const pt_deployment *d, pt_run run, pt_cost without_past) {
    pt_cost total = without_past;
    add_ops(d, run, true, &total, NULL);
    add_idling(d, run, &total, NULL);
    return total;
}

pt_cost pt_run_cost(const pt_deployment *d, pt_run run, pt_breakdown *breakdown) {
    pt_cost total = {0};
    if (breakdown) memset(breakdown, 0, sizeof *breakdown);
    add_ops(d, run, false, &total, breakdown);
    add_ops(d, run, true, &total, breakdown);
    add_idling(d, run, &total, breakdown);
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
