#include "api/explain.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api/remedies.h"
#include "base/marks.h"
#include "cost/timing.h"
#include "formats/words.h"

static void say_machine(pt_out *words, const pt_placement *p) {
    const pt_setup *setup = &p->setup;
    int alike = pt_setup_devices(setup) - setup->other_gpus;
    if (alike > 1) pt_out_format(words, "%d × ", alike);
    pt_out_text(words, pt_main_pool(setup)->hardware.name);
    for (int i = 0; i < setup->other_gpus; i++)
        pt_out_format(words, " + %s", setup->pools[setup->other_pools[i]].hardware.name);
    if (pt_works_on_host(p)) pt_out_text(words, " with its host");
}

static const char *subject_of(const pt_placement *p, const pt_memory *memory) {
    if (memory->place.pool == PT_HOST_POOL) return "the host";
    if (p->setup.other_gpus || p->setup.offload.share_count) return "the fullest card";
    if (pt_setup_devices(&p->setup) > 1) return "each device";
    return pt_works_on_host(p) ? "the card" : "it";
}

static void say_offload(pt_out *words, const pt_scenario *s) {
    const pt_placement *p = &s->deployment.placement;
    const pt_offload *o = &p->setup.offload;
    int layers = s->model->layer_count, whole = (int)pt_min(layers + 1 - o->gpu_layers, layers);
    char gib[PT_SPELT_BYTES];
    pt_out_format(words, " System memory holds %s GiB:",
                  pt_spell(pt_memory_at(p, &s->given.workload, pt_host_place()).total_bytes / PT_GIB, gib));
    if (whole) pt_out_format(words, " %d of the %d layers", whole, layers);
    if (whole && o->cpu_moe_layers > whole)
        pt_out_format(words, ", and the experts of %d more", o->cpu_moe_layers - whole);
    if (!whole) pt_out_format(words, " the experts of %d of the %d layers", o->cpu_moe_layers, layers);
    pt_out_text(words, ".");
}

static void say_memory(pt_out *words, const pt_scenario *s, const pt_memory *memory) {
    const pt_placement *p = &s->deployment.placement;
    const char *verdict = memory->obstacle        ? "does not start"
                          : !pt_is_judged(memory) ? "may or may not fit"
                          : memory->fits          ? "fits"
                                                  : "does not fit";
    pt_out_format(words, "%s %s on ", s->model->name, verdict);
    say_machine(words, p);
    if (memory->obstacle) { /* its remedy, after a semicolon, is among the warnings */
        char cause[PT_MESSAGE_BYTES];
        snprintf(cause, sizeof cause, "%.*s", (int)strcspn(memory->obstacle, ";"), memory->obstacle);
        pt_unmark(cause);
        pt_out_format(words, ": %s.", cause);
        return;
    }
    if (memory->is_tight) pt_out_text(words, memory->fits ? ", but it is tight" : ", though it is close");
    char total[PT_SPELT_BYTES], budget[PT_SPELT_BYTES];
    pt_out_format(words, ": %s needs %s GiB", subject_of(p, memory),
                  pt_spell(memory->total_bytes / PT_GIB, total));
    if (pt_is_judged(memory))
        pt_out_format(words, " and may use %s GiB.", pt_spell(memory->taken.budget_bytes / PT_GIB, budget));
    else
        pt_out_text(words, ", and the device's memory is not known.");
    if (memory->fits && pt_works_on_host(p)) say_offload(words, s);
}

static const char *limit_of(const pt_deployment *d, const pt_cost *decode) {
    if (pt_has_host(&d->placement.setup) && decode->where_seconds[PT_ON_HOST] > decode->seconds / 2)
        return "the host";
    const double *seconds = decode->traffic_seconds;
    switch (pt_cost_bound(decode)) {
    case PT_BOUND_COMPUTE: return "arithmetic";
    case PT_BOUND_LINK: return "the link between the devices";
    case PT_BOUND_LATENCY: return "the fixed costs of a step";
    default: break;
    }
    if (seconds[PT_TRAFFIC_ACTIVATIONS] > fmax(seconds[PT_TRAFFIC_KV], seconds[PT_TRAFFIC_WEIGHTS]))
        return "memory bandwidth, spent mostly on activations";
    return seconds[PT_TRAFFIC_KV] > seconds[PT_TRAFFIC_WEIGHTS]
               ? "memory bandwidth, spent mostly on the KV cache"
               : "memory bandwidth, spent mostly on the weights";
}

static void say_speed(pt_out *words, const pt_scenario *s, const pt_cost *decode, bool fits) {
    char context[PT_SPELT_BYTES], rate[PT_SPELT_BYTES], batch[PT_SPELT_BYTES];
    pt_out_format(words, " At a context of %s it %s %s%s tokens a second",
                  pt_spell(pt_workload_context(&s->given.workload), context),
                  fits ? "decodes" : "would decode",
                  pt_engine_of(&s->deployment)->traits->is_roofline ? "at best " : "about ",
                  pt_spell(1 / decode->seconds, rate));
    if (s->given.workload.batch > 1)
        pt_out_format(words, " for each of %s sequences", pt_spell(s->given.workload.batch, batch));
    int drafts = s->given.setup.speculation.draft_tokens;
    if (drafts) pt_out_format(words, ", drafting %d a step", drafts);
    pt_out_format(words, ", bound by %s.", limit_of(&s->deployment, decode));
}

static void say_crossover(pt_out *words, const pt_scenario *s, int crossover) {
    char number[PT_SPELT_BYTES];
    int trained = s->model->trained_context;
    if (!s->given.setup.kv_cache)
        pt_out_text(words, " With no cache, each step recomputes the whole sequence.");
    else if (!crossover)
        pt_out_text(words, " The cache never outweighs the weights.");
    else
        pt_out_format(words, " From %s tokens on%s, a step spends longer on the cache than on the weights.",
                      pt_spell(crossover, number),
                      trained && crossover > trained ? ", beyond the model's stated maximum" : "");
}

/* The arithmetic that most of the products' FLOPs run in. */
static pt_math main_math(const pt_ops *ops) {
    double flops[PT_MATH_COUNT] = {0};
    pt_math most = PT_MATH_F16;
    for (const pt_op *op = ops->at; op < ops->at + ops->count; op++) {
        if (op->kind != PT_OP_LINEAR || !pt_op_runs(op, PT_DECODES)) continue;
        flops[op->math] += op->count * op->flops;
        if (flops[op->math] > flops[most]) most = op->math;
    }
    return most;
}

static void write_peak(pt_out *out, const pt_hardware *hardware, int devices, pt_math math, double peak) {
    pt_out_object(out, NULL);
    pt_out_plain(out, "math", pt_math_names[math]);
    pt_out_number(out, "flops_per_s", devices * peak);
    pt_out_number(out, "ridge", peak / hardware->bytes_per_s);
    pt_out_end(out);
}

/* Stages work one after another, so only the devices of one stage add up. */
static void write_roofline(pt_out *out, const pt_deployment *d) {
    const pt_hardware *hardware = &pt_main_pool(&d->placement.setup)->hardware;
    int devices = pt_stage_devices(d->placement.setup.degrees);
    double peaks[PT_MATH_COUNT] = {0};
    for (const pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++) {
        if (op->kind != PT_OP_LINEAR && op->kind != PT_OP_ATTENTION) continue;
        pt_math math = pt_hardware_math(hardware, op->math);
        peaks[math] = fmax(peaks[math], pt_op_peak(hardware, op));
    }
    pt_math first = pt_hardware_math(hardware, main_math(&d->ops));
    pt_out_object(out, "roofline");
    pt_out_number(out, "bytes_per_s", devices * hardware->bytes_per_s);
    pt_out_array(out, "peaks");
    write_peak(out, hardware, devices, first, peaks[first]);
    for (pt_math math = 0; math < PT_MATH_COUNT; math++)
        if (peaks[math] > 0 && math != first) write_peak(out, hardware, devices, math, peaks[math]);
    pt_out_end(out);
    pt_out_end(out);
}

static void write_crossover(pt_out *out, const char *key, int context) {
    pt_out_number(out, key, context ? context : NAN);
}

bool pt_write_explanation(pt_out *out, const pt_scenario *s, const pt_cost *decode, pt_error *error) {
    int crossovers[PT_MEASURE_COUNT];
    for (pt_measure measure = 0; measure < PT_MEASURE_COUNT; measure++)
        crossovers[measure] = pt_crossover_context(&s->deployment, &s->given.workload, measure);
    pt_out words = {0};
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    say_memory(&words, s, &memory);
    bool may_run = memory.fits || (!memory.obstacle && !pt_is_judged(&memory));
    if (may_run) { /* else the speed is one that nobody can have */
        say_speed(&words, s, decode, memory.fits);
        say_crossover(&words, s, crossovers[PT_IN_SECONDS]);
    }
    out->failed |= words.failed;

    pt_out_object(out, "explanation");
    pt_out_string(out, "verdict", words.text);
    pt_out_number(out, "tokens_per_s", 1 / decode->seconds);
    write_crossover(out, "crossover_context", crossovers[PT_IN_BYTES]);
    pt_out_object(out, "crossovers");
    for (pt_measure measure = 0; measure < PT_MEASURE_COUNT; measure++)
        write_crossover(out, pt_measure_names[measure], crossovers[measure]);
    pt_out_end(out);
    write_roofline(out, &s->deployment);
    pt_out_release(&words);
    if (!pt_write_remedies(out, s, error)) return false;
    pt_out_end(out);
    return true;
}
