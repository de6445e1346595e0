#include "cost/timing.h"

#include <math.h>

/* Tensor cores are about this many times as fast as the vector units, where a profile gives only their peak.
 */
enum { TENSOR_SPEEDUP = 8 };

static double dot(const double *each, const double *n) {
    _Static_assert(PT_PER_COUNT == 6, "the sum is written out, so that its additions overlap");
    return (each[0] * n[0] + each[1] * n[1]) + (each[2] * n[2] + each[3] * n[3]) +
           (each[4] * n[4] + each[5] * n[5]);
}

static double peak_of(const pt_setup *setup, const pt_op *op) {
    const pt_hardware *hardware = &setup->hardware;
    if (!setup->engine.ggml || op->math == PT_MATH_F32) return op->flops_per_s;
    return fmax(hardware->f16_acc16_flops_per_s,
                hardware->flops_per_s[pt_hardware_math(hardware, PT_MATH_F16)]);
}

/* No arithmetic takes the weights as they are stored. */
static bool unpacks(const pt_setup *setup, const pt_op *op) {
    return op->quantised &&
           (setup->engine.ggml || pt_hardware_math(&setup->hardware, op->math) == PT_MATH_F16);
}

static double compute_share(const pt_setup *setup, const pt_op *op, bool decoding) {
    const double *k = setup->engine.constants;
    if (op->kind == PT_OP_LINEAR)
        return k[unpacks(setup, op) ? PT_UNPACKED_COMPUTE
                 : op->quantised    ? PT_NARROW_COMPUTE
                                    : PT_WIDE_COMPUTE] *
               (decoding ? k[PT_DECODE_COMPUTE] : 1);
    if (op->flops_per != PT_PER_PAIR) return k[PT_WIDE_COMPUTE];
    if (op->reach.square) return k[PT_UNFUSED_COMPUTE];
    return k[decoding ? PT_DECODE_ATTENTION_COMPUTE : PT_PREFILL_ATTENTION_COMPUTE];
}

/* The extent as the engine runs it: in chunks, each of which reads the weights and the cache again. */
static pt_extent as_run(const pt_setup *setup, const pt_op *op, const pt_extent *extent, bool decoding) {
    pt_extent run = *extent;
    double tokens = run.per[PT_PER_TOKEN];
    if (!decoding && op->flops_per != PT_PER_SEQUENCE) {
        double chunk = pt_chunk_tokens(setup);
        run.per[PT_PER_STEP] = fmax(run.per[PT_PER_STEP], tokens / chunk);
        run.per[PT_PER_KEY] = fmax(run.per[PT_PER_KEY], run.per[PT_PER_PAIR] / chunk);
    }
    if (op->experts) {
        double distinct = pow(tokens / run.per[PT_PER_STEP], setup->engine.constants[PT_ROUTING_SPREAD]);
        double untouched = pow(1 - (double)op->top_k / op->experts, distinct);
        run.per[PT_PER_EXPERT] = run.per[PT_PER_STEP] * op->experts * (1 - untouched);
    }
    return run;
}

/* Each read of a matrix is padded to a tile of tokens. Unpacking and scaling it fall to the vector units. */
static void add_product_waste(const pt_setup *setup, const pt_op *op, const pt_extent *run, double rate,
                              pt_work *w) {
    const double *k = setup->engine.constants;
    double chosen = op->experts ? op->top_k : 1, reads = run->per[op->experts ? PT_PER_EXPERT : PT_PER_STEP];
    double elements = op->flops / (2 * chosen * op->devices_sharing), uses = chosen * run->per[op->flops_per];
    double padding = reads * k[PT_TILE_TOKENS] * fmax(0, 1 - reads / uses); /* none for a single token */
    if (!op->experts && !setup->engine.ggml) padding = fmax(padding, reads * k[PT_LEAST_TOKENS] - uses);
    w->compute_seconds += 2 * elements * padding / rate;
    if (!unpacks(setup, op)) return;
    double vector_rate = setup->hardware.flops_per_s[PT_MATH_F32];
    w->compute_seconds += elements * (reads * k[PT_UNPACK_FLOPS] + uses * k[PT_SCALE_FLOPS]) /
                          (vector_rate > 0 ? vector_rate : op->flops_per_s / TENSOR_SPEEDUP);
}

static double fixed_seconds(const pt_setup *setup, const pt_op *op, const pt_extent *run, bool decoding) {
    const double *k = setup->engine.constants;
    bool has_workers = setup->tensor_parallel * setup->pipeline_parallel > 1;
    double steps = run->per[PT_PER_STEP];
    if (op->kind == PT_OP_HOST)
        return steps * (k[PT_STEP_SECONDS] + has_workers * k[PT_WORKERS_SECONDS]) +
               run->per[PT_PER_SEQUENCE] * k[PT_SEQUENCE_SECONDS];
    if (op->kind == PT_OP_LINK) return steps * op->link_rounds * k[PT_LINK_SECONDS];
    return steps *
           (k[decoding ? PT_OP_SECONDS : PT_PREFILL_OP_SECONDS] + (op->routes ? k[PT_ROUTING_SECONDS] : 0));
}

static void time_on_engine(const pt_setup *setup, const pt_op *op, const pt_extent *extent, pt_work *w) {
    const double *k = setup->engine.constants;
    bool decoding = setup->kv_cache && extent->per[PT_PER_TOKEN] == extent->per[PT_PER_SEQUENCE];
    pt_extent run = as_run(setup, op, extent, decoding);
    double rate = peak_of(setup, op) * compute_share(setup, op, decoding);
    w->compute_seconds = (w->flops + w->softmax_flops) / (op->devices_sharing * rate);
    if (op->kind == PT_OP_LINEAR) add_product_waste(setup, op, &run, rate, w);

    double *seconds = w->traffic_seconds;
    seconds[PT_TRAFFIC_WEIGHTS] =
        dot(op->bytes[PT_TRAFFIC_WEIGHTS], run.per) / (op->bytes_per_s * k[PT_WEIGHT_BANDWIDTH]);
    seconds[PT_TRAFFIC_KV] = dot(op->bytes[PT_TRAFFIC_KV], run.per) /
                             (op->bytes_per_s * k[op->reach.square ? PT_UNFUSED_BANDWIDTH : PT_KV_BANDWIDTH]);
    seconds[PT_TRAFFIC_ACTIVATIONS] /=
        k[op->kind == PT_OP_LINK ? PT_LINK_BANDWIDTH : PT_ACTIVATION_BANDWIDTH];
    w->fixed_seconds = fixed_seconds(setup, op, &run, decoding);
}

pt_work pt_work_of(const pt_setup *setup, const pt_op *op, const pt_extent *extent) {
    double units = extent->per[op->flops_per], seconds_per_byte = 1 / op->bytes_per_s;
    pt_work w = {.flops = op->flops * units, .softmax_flops = op->softmax_flops * units};
    for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++) {
        w.bytes[traffic] = dot(op->bytes[traffic], extent->per);
        w.traffic_seconds[traffic] = w.bytes[traffic] * seconds_per_byte;
    }
    if (setup->engine.is_roofline)
        w.compute_seconds = (w.flops + w.softmax_flops) / (op->devices_sharing * op->flops_per_s);
    else
        time_on_engine(setup, op, extent, &w);
    for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++)
        w.memory_seconds += w.traffic_seconds[traffic];
    return w;
}
