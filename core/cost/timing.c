#include "cost/timing.h"

#include <math.h>

#include "place/driver.h"

/* Tensor cores are about this many times as fast as the vector units, where a profile gives only their peak.
 */
enum { TENSOR_SPEEDUP = 8 };

enum { ATTENTION_TILE_QUERIES = 128 };

/* A prefill of a few tokens runs as decode does. By this many it has kernels of its own. */
static const double FULL_PREFILL_TOKENS = 128;

/* A round over PCIe or a network takes about six times as long as one over NVLink. */
static const double SLOW_LINK_LATENCIES = 6, SLOW_EXCHANGE_LATENCIES = 3;

/* An op, and what its pool offers it. */
typedef struct {
    const pt_op *op;
    const pt_hardware *hardware;
    const pt_engine *engine;
    const pt_engine_traits *traits;
    const double *k; /* the engine's constants */
    pt_math math;    /* that the device really runs */
    bool on_dots;    /* a CPU's product of ggml's blocks */
    double datasheet_peak, bytes_per_s;
} timing;

static double dot(const double *each, const double *n) {
    _Static_assert(PT_PER_COUNT == 7, "the sum is written out, so that its additions overlap");
    return (each[0] * n[0] + each[1] * n[1]) + (each[2] * n[2] + each[3] * n[3]) +
           (each[4] * n[4] + each[5] * n[5] + each[6] * n[6]);
}

/* Decode sends each token straight to its experts, which is quicker for a few; prefill spares the network. */
static double bytes_per_s_of(const pt_setup *setup, const pt_op *op, bool decoding) {
    const pt_hardware *near = &setup->pools[op->pool].hardware, *far = &setup->pools[op->far_pool].hardware;
    if (op->kind != PT_OP_LINK) return near->bytes_per_s;
    if (op->pool == PT_HOST_POOL) return pt_host_link(near, far);
    if (op->pattern == PT_AROUND_RING) return pt_ring_link(near, op->span);
    if (op->pattern == PT_TO_ALL) return pt_scatter_link(near, op->span, op->block->top_k, !decoding);
    return fmin(pt_hardware_link(near, op->span), pt_hardware_link(far, op->span));
}

/* Its weights are ggml's blocks, which a CPU multiplies as 8-bit integers. */
static bool runs_on_dots(const pt_hardware *hardware, const pt_op *op) {
    return hardware->dot_flops_per_s > 0 && op->quantised && op->may_sum_in_f16;
}

double pt_op_peak(const pt_hardware *hardware, const pt_op *op) {
    if (runs_on_dots(hardware, op)) return hardware->dot_flops_per_s;
    double peak = hardware->flops_per_s[pt_hardware_math(hardware, op->math)];
    return op->may_sum_in_f16 ? fmax(peak, hardware->f16_acc16_flops_per_s) : peak;
}

/* What an engine's shares are of. */
static double peak_of(const timing *t) {
    const pt_hardware *hardware = t->hardware;
    if (t->on_dots) return hardware->dot_flops_per_s;
    if (!t->traits->sums_in_f16 || t->op->math == PT_MATH_F32) return hardware->flops_per_s[t->math];
    return fmax(hardware->f16_acc16_flops_per_s,
                hardware->flops_per_s[pt_hardware_math(hardware, PT_MATH_F16)]);
}

/* What a probe would read from the device's memory. A CPU's cores or its channels limit that, whichever are
 * fewer, and the knee between the two is soft. */
static double readable_bytes_per_s(const timing *t) {
    const pt_hardware *hardware = t->hardware;
    if (!hardware->cores) return hardware->bytes_per_s;
    double channels = t->k[PT_DRAM_SHARE] * hardware->bytes_per_s;
    double ratio = channels / (hardware->cores * t->k[PT_CORE_BYTES_PER_S]), square = ratio * ratio;
    return channels / sqrt(sqrt(1 + square * square));
}

/* No arithmetic takes the weights as they are stored. */
static bool unpacks(const timing *t) {
    return t->op->quantised && (t->traits->unpacks_all || t->math == PT_MATH_F16);
}

/* A server multiplies all of a layer's experts in one grouped kernel, which is less efficient than a dense
 * one. */
static double grouped_share(const timing *t, pt_constant share) {
    return t->op->scope.experts && !t->traits->has_vector_kernels ? t->k[share] : 1;
}

static double product_share(const timing *t) {
    if (unpacks(t)) return t->k[PT_UNPACKED_COMPUTE];
    return t->k[t->op->quantised ? PT_NARROW_COMPUTE : PT_WIDE_COMPUTE];
}

/* Decode fills a tensor core's tile only where many heads, or many drafts, read each key. */
static double decode_attention_share(const timing *t) {
    const pt_op *op = t->op;
    double least = t->k[PT_DECODE_ATTENTION_COMPUTE];
    if (op->kind != PT_OP_ATTENTION || t->traits->has_vector_kernels) return least;
    double kv_heads = op->block->kind == PT_BLOCK_ATTENTION ? op->block->kv_heads : 1;
    double queries = op->block->heads / fmax(kv_heads, op->devices_sharing) * (1 + op->scope.drafts);
    return fmax(least, t->k[PT_FULL_ATTENTION_COMPUTE] * fmin(queries / ATTENTION_TILE_QUERIES, 1));
}

/* Decoded tokens are as slow beside a prompt as alone, so that no prompt makes a step faster. */
static double thin_share(const timing *t, const pt_extent *run) {
    return 1 / (1 + run->decoded_share * (1 / t->k[PT_DECODE_COMPUTE] - 1));
}

static double compute_share(const timing *t, const pt_extent *run) {
    if (t->op->kind == PT_OP_LINEAR)
        return product_share(t) * grouped_share(t, PT_EXPERT_COMPUTE) * thin_share(t, run);
    if (t->op->flops_per != PT_PER_PAIR) return t->k[PT_WIDE_COMPUTE];
    if (t->op->scope.reach.square) return t->k[PT_UNFUSED_COMPUTE];
    return run->decoding ? decode_attention_share(t) : t->k[PT_PREFILL_ATTENTION_COMPUTE];
}

/* Each micro-batch copies all that it reads, so a last, short one counts in full; the host keeps a tiny one.
 */
static double uploads_of(double tokens, double chunk_tokens) {
    double whole = floor(tokens / chunk_tokens);
    return whole + fmin((tokens - whole * chunk_tokens) / PT_UPLOAD_TOKENS, 1);
}

/* The extent as the engine runs it: in chunks, each of which reads the weights and the cache again. */
static pt_extent as_run(const timing *t, const pt_extent *extent, double chunk_tokens) {
    const pt_scope *scope = &t->op->scope;
    pt_extent run = *extent;
    double tokens = run.per[PT_PER_TOKEN];
    bool follows_last_chunk = t->op->flops_per == PT_PER_OUTPUT || t->op->kind == PT_OP_HOST;
    if (!run.decoding && !follows_last_chunk) {
        double chunks = t->op->uploads ? uploads_of(tokens, chunk_tokens) : tokens / chunk_tokens;
        run.per[PT_PER_STEP] = fmax(run.per[PT_PER_STEP], chunks);
        run.per[PT_PER_KEY] = fmax(run.per[PT_PER_KEY], run.per[PT_PER_PAIR] / chunk_tokens);
    }
    if (scope->experts) {
        double spread = t->k[t->op->uploads ? PT_UPLOAD_SPREAD : PT_ROUTING_SPREAD];
        double distinct = pow(tokens / run.per[PT_PER_STEP], spread);
        double untouched = pow(1 - (double)scope->top_k / scope->experts, distinct);
        run.per[PT_PER_EXPERT] = run.per[PT_PER_STEP] * scope->experts * (1 - untouched);
    }
    return run;
}

static double vector_rate(const timing *t) {
    double rate = t->hardware->flops_per_s[PT_MATH_F32];
    return rate > 0 ? rate : t->hardware->flops_per_s[t->math] / TENSOR_SPEEDUP;
}

/* A CPU's kernel goes through the blocks as they are stored, and has the first token's product when it is
 * through. That follows the bytes; only further tokens are arithmetic at the rate of a prefill. */
static void time_dots(const timing *t, double reads, double uses, pt_work *w) {
    const pt_op *op = t->op;
    double stored = op->bytes[PT_TRAFFIC_WEIGHTS][op->scope.experts ? PT_PER_EXPERT : PT_PER_STEP];
    w->compute_seconds *= fmax(0, 1 - reads / uses);
    w->compute_seconds += reads * stored * t->k[PT_UNPACK_FLOPS] / vector_rate(t);
}

/* Each read of a matrix is padded to a tile of tokens. Unpacking and scaling it fall to the vector units. */
static void add_product_waste(const timing *t, const pt_extent *run, double rate, pt_work *w) {
    const pt_op *op = t->op;
    bool is_routed = op->scope.experts;
    double chosen = is_routed ? op->scope.top_k : 1;
    double reads = run->per[is_routed ? PT_PER_EXPERT : PT_PER_STEP], uses = chosen * run->per[op->flops_per];
    if (t->on_dots) {
        time_dots(t, reads, uses, w);
        return;
    }
    double elements = op->flops / (2 * chosen * op->devices_sharing);
    double padding = reads * t->k[PT_TILE_TOKENS] * fmax(0, 1 - reads / uses); /* none for a single token */
    if (!is_routed && !t->traits->has_vector_kernels)
        padding = fmax(padding, reads * t->k[PT_LEAST_TOKENS] - uses);
    w->compute_seconds += 2 * elements * padding / rate;
    if (!unpacks(t)) return;
    w->compute_seconds +=
        elements * (reads * t->k[PT_UNPACK_FLOPS] + uses * t->k[PT_SCALE_FLOPS]) / vector_rate(t);
}

/* Tensor cores cannot read ggml's blocks. Prefill widens the cache once; decode has a kernel that takes one
 * query head at a time. A CPU's attention is as slow on any cache, and nothing is known of a Mac's. */
static bool unpacks_cache(const pt_setup *setup, const timing *t, const pt_extent *run) {
    return t->op->kind == PT_OP_ATTENTION && run->decoding && !t->hardware->is_cpu &&
           pt_format_is_quantised(setup->kv) && pt_type_is_ggml(setup->kv.type) &&
           t->op->block->kind == PT_BLOCK_ATTENTION && !pt_is_mac(t->hardware);
}

/* From 0 in decode to 1 in a prefill of some size that is not replayed from a graph. */
static double prefill_share(const timing *t, const pt_extent *run) {
    if (run->decoding) return 0;
    double graphed = t->engine->has_no_prefill_graphs ? 0 : t->traits->graphed_prefill_tokens;
    double beyond = fmax(run->per[PT_PER_TOKEN] / run->per[PT_PER_STEP] - 1 - graphed, 0);
    return fmin(beyond / (FULL_PREFILL_TOKENS - 1), 1);
}

/* A collective takes a round for each doubling of its devices; those beyond a node are slow ones. */
static double link_latency(const timing *t) {
    const pt_op *op = t->op;
    bool is_fast = pt_link_is_fast(op->pattern ? pt_hardware_link(t->hardware, op->span) : t->bytes_per_s);
    double slowness = is_fast ? 1 : SLOW_LINK_LATENCIES;
    if (op->pattern == PT_TO_ALL) return t->k[PT_EXCHANGE_SECONDS] * (is_fast ? 1 : SLOW_EXCHANGE_LATENCIES);
    if (op->pattern == PT_TO_NEIGHBOUR) return slowness * t->k[PT_LINK_SECONDS] * log2(op->span);
    bool has_fast_nodes = pt_link_is_fast(pt_hardware_link(t->hardware, 1));
    double near = has_fast_nodes ? fmin(op->span, pt_hardware_node_devices(t->hardware)) : 1;
    return (log2(near) + slowness * log2(op->span / near)) * t->k[PT_LINK_SECONDS];
}

static double fixed_seconds(const timing *t, const pt_extent *run, bool has_workers) {
    const double *k = t->k;
    double steps = run->per[PT_PER_STEP];
    if (t->op->kind == PT_OP_HOST && t->op->drafts) return steps * k[PT_DRAFT_SECONDS];
    if (t->op->kind == PT_OP_HOST)
        return steps * (k[PT_STEP_SECONDS] + has_workers * k[PT_WORKERS_SECONDS]) +
               run->per[PT_PER_SEQUENCE] * k[PT_SEQUENCE_SECONDS];
    if (t->op->kind == PT_OP_LINK) return steps * link_latency(t);
    double beyond_decode = prefill_share(t, run) * fmax(k[PT_PREFILL_OP_SECONDS] - k[PT_OP_SECONDS], 0);
    return steps * (k[PT_OP_SECONDS] + beyond_decode + (t->op->routes ? k[PT_ROUTING_SECONDS] : 0));
}

static double launch_seconds(const timing *t, const pt_extent *run) {
    if (!t->traits->launches_from_python || t->op->kind == PT_OP_HOST) return 0;
    double each = fmax(prefill_share(t, run) * t->k[PT_LAUNCH_SECONDS], t->engine->decode_launch_seconds);
    return run->per[PT_PER_STEP] * each;
}

/* Turns each kind of traffic's bytes into seconds. */
static void divide_by_rates(const timing *t, double *traffic) {
    const double *k = t->k;
    double readable = readable_bytes_per_s(t);
    if (t->op->kind == PT_OP_LINK) {
        /* An upload is first read from the host's memory, into a buffer that the card can reach. */
        double share = k[t->op->pattern == PT_TO_ALL ? PT_DIRECT_BANDWIDTH : PT_LINK_BANDWIDTH];
        double each = 1 / (t->bytes_per_s * share) + (t->op->uploads ? 1 / readable : 0);
        if (t->op->pattern == PT_TO_ALL) each *= 1 - k[PT_EXCHANGE_OVERLAP];
        for (int i = 0; i < PT_TRAFFIC_COUNT; i++) traffic[i] *= each;
        return;
    }
    traffic[PT_TRAFFIC_WEIGHTS] /= readable * k[PT_WEIGHT_BANDWIDTH] * grouped_share(t, PT_EXPERT_BANDWIDTH);
    traffic[PT_TRAFFIC_KV] /=
        readable * k[t->op->scope.reach.square ? PT_UNFUSED_BANDWIDTH : PT_KV_BANDWIDTH];
    traffic[PT_TRAFFIC_ACTIVATIONS] /= readable * k[PT_ACTIVATION_BANDWIDTH];
}

/* Some experts are more popular than others, by about this share of the mean. */
static const double POPULARITY_SPREAD = 0.5;

/* Every device waits for the one whose experts have most to do. The most of n like counts lies about
 * sqrt(2 ln n) deviations above their mean. */
static void add_uneven_load(const timing *t, const pt_extent *run, pt_work *w) {
    const pt_scope *scope = &t->op->scope;
    double groups = t->op->expert_groups, steps = run->per[PT_PER_STEP], own = scope->experts / groups;
    double deviations = t->k[PT_UNEVEN_LOAD] * sqrt(2 * log(groups));
    double touched = run->per[PT_PER_EXPERT] / steps / groups;
    double choices = run->per[PT_PER_TOKEN] / steps * scope->top_k / groups;
    double reads = 1 + deviations * sqrt(fmax(1 / touched - 1 / own, 0));
    double uses = 1 + deviations * sqrt(1 / choices + POPULARITY_SPREAD * POPULARITY_SPREAD / own);
    w->traffic_seconds[PT_TRAFFIC_WEIGHTS] *= fmin(reads, fmin(own / touched, groups));
    w->traffic_seconds[PT_TRAFFIC_ACTIVATIONS] *= fmin(uses, groups);
    w->compute_seconds *= fmin(uses, groups);
}

static void time_on_engine(const pt_setup *setup, const timing *t, const pt_extent *extent, pt_work *w) {
    const pt_op *op = t->op;
    pt_extent run = as_run(t, extent, (double)setup->chunk_tokens * op->ranks);
    double rate = fmin(peak_of(t) * compute_share(t, &run), t->datasheet_peak);
    w->compute_seconds = (w->flops + w->softmax_flops) / (op->devices_sharing * rate);
    if (op->kind == PT_OP_LINEAR) add_product_waste(t, &run, rate, w);
    if (unpacks_cache(setup, t, &run))
        w->compute_seconds +=
            w->flops / 2 * t->k[PT_CACHE_UNPACK_FLOPS] / (op->devices_sharing * vector_rate(t));

    double *seconds = w->traffic_seconds;
    seconds[PT_TRAFFIC_WEIGHTS] = dot(op->bytes[PT_TRAFFIC_WEIGHTS], run.per);
    seconds[PT_TRAFFIC_KV] = dot(op->bytes[PT_TRAFFIC_KV], run.per);
    seconds[PT_TRAFFIC_ACTIVATIONS] = w->bytes[PT_TRAFFIC_ACTIVATIONS];
    divide_by_rates(t, seconds);
    if (op->expert_groups > 1) add_uneven_load(t, &run, w);
    w->is_intense |= t->hardware->is_cpu; /* where arithmetic is the longer, more cores would help */
    w->fixed_seconds = fixed_seconds(t, &run, pt_setup_devices(setup) > 1);
    w->launch_seconds = launch_seconds(t, &run);
}

pt_work pt_work_of(const pt_setup *setup, const pt_op *op, const pt_extent *extent) {
    const pt_pool *pool = &setup->pools[op->pool];
    timing t = {
        .op = op,
        .hardware = &pool->hardware,
        .engine = &pool->engine,
        .traits = pool->engine.traits,
        .k = pool->engine.constants,
        .math = pt_hardware_math(&pool->hardware, op->math),
        .on_dots = runs_on_dots(&pool->hardware, op) && !pool->engine.has_no_dots,
        .datasheet_peak = pt_op_peak(&pool->hardware, op),
        .bytes_per_s = bytes_per_s_of(setup, op, extent->decoding),
    };
    double units = extent->per[op->flops_per], seconds_per_byte = 1 / t.bytes_per_s;
    pt_work w = {.flops = op->flops * units, .softmax_flops = op->softmax_flops * units};
    for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++) {
        w.bytes[traffic] = dot(op->bytes[traffic], extent->per);
        w.traffic_seconds[traffic] = w.bytes[traffic] * seconds_per_byte;
    }
    const double *seconds = w.traffic_seconds;
    w.compute_seconds = (w.flops + w.softmax_flops) / (op->devices_sharing * t.datasheet_peak);
    w.is_intense = w.compute_seconds >
                   seconds[PT_TRAFFIC_WEIGHTS] + seconds[PT_TRAFFIC_KV] + seconds[PT_TRAFFIC_ACTIVATIONS];
    if (!t.traits->is_roofline) time_on_engine(setup, &t, extent, &w);
    for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++)
        w.memory_seconds += w.traffic_seconds[traffic];
    return w;
}
