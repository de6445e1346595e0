#include "api/explain.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/marks.h"
#include "cost/timing.h"

enum { NUMBER_BYTES = 32 };

/* 12,345, or three digits of a small number. */
static const char *spell(double value, char text[NUMBER_BYTES]) {
    char digits[NUMBER_BYTES];
    if (value < 100 || value >= 1e15) {
        snprintf(text, NUMBER_BYTES, "%.3g", value);
        return text;
    }
    char *end = text;
    for (int count = snprintf(digits, sizeof digits, "%.0f", value), i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return text;
}

static void say_memory(pt_out *words, const pt_scenario *s, const pt_memory *memory) {
    int devices = pt_setup_devices(&s->given.setup);
    const char *verdict = memory->obstacle        ? "does not start"
                          : !pt_is_judged(memory) ? "may or may not fit"
                          : memory->fits          ? "fits"
                                                  : "does not fit";
    pt_out_format(words, "%s %s on ", s->model->name, verdict);
    if (devices > 1) pt_out_format(words, "%d × ", devices);
    pt_out_text(words, pt_main_pool(&s->given.setup)->hardware.name);
    if (memory->obstacle) { /* its remedy, after a semicolon, is among the warnings */
        char cause[PT_MESSAGE_BYTES];
        snprintf(cause, sizeof cause, "%.*s", (int)strcspn(memory->obstacle, ";"), memory->obstacle);
        pt_unmark(cause);
        pt_out_format(words, ": %s. ", cause);
        return;
    }
    if (memory->is_tight) pt_out_text(words, memory->fits ? ", but it is tight" : ", though it is close");
    char total[NUMBER_BYTES], budget[NUMBER_BYTES];
    pt_out_format(words, ": %s %s GiB", devices > 1 ? "each device needs" : "it needs",
                  spell(memory->total_bytes / PT_GIB, total));
    if (pt_is_judged(memory))
        pt_out_format(words, " and may use %s GiB. ", spell(memory->taken.budget_bytes / PT_GIB, budget));
    else
        pt_out_text(words, ", and the device's memory is not known. ");
}

static const char *limit_of(const pt_cost *decode) {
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
    char context[NUMBER_BYTES], rate[NUMBER_BYTES], batch[NUMBER_BYTES];
    pt_out_format(words, "At a context of %s it %s %s%s tokens a second",
                  spell(pt_workload_context(&s->given.workload), context), fits ? "decodes" : "would decode",
                  pt_engine_of(&s->deployment)->traits->is_roofline ? "at best " : "about ",
                  spell(1 / decode->seconds, rate));
    if (s->given.workload.batch > 1)
        pt_out_format(words, " for each of %s sequences", spell(s->given.workload.batch, batch));
    pt_out_format(words, ", bound by %s.", limit_of(decode));
}

static void say_crossover(pt_out *words, const pt_scenario *s, int crossover) {
    char number[NUMBER_BYTES];
    int trained = s->model->trained_context;
    if (!s->given.setup.kv_cache)
        pt_out_text(words, " With no cache, each step recomputes the whole sequence.");
    else if (!crossover)
        pt_out_text(words, " The cache never outweighs the weights.");
    else
        pt_out_format(words, " From %s tokens on%s, a step spends longer on the cache than on the weights.",
                      spell(crossover, number),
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

void pt_write_explanation(pt_out *out, const pt_scenario *s, const pt_cost *decode) {
    int crossovers[PT_MEASURE_COUNT];
    for (pt_measure measure = 0; measure < PT_MEASURE_COUNT; measure++)
        crossovers[measure] = pt_crossover_context(&s->deployment, &s->given.workload, measure);
    pt_out words = {0};
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    say_memory(&words, s, &memory);
    say_speed(&words, s, decode, memory.fits);
    say_crossover(&words, s, crossovers[PT_IN_SECONDS]);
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
    pt_out_end(out);
    pt_out_release(&words);
}
