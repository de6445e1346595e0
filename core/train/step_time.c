#include "train/step_time.h"

#include "train/flops.h"
#include "train/memory.h"

const char *const pt_spending_names[] = {"forward",        "backward",
                                         "recompute",      "optimiser",
                                         "tensor_traffic", "context_traffic",
                                         "expert_traffic", "pipeline_traffic",
                                         "data_traffic",   "offload",
                                         "bubble",         "launch",
                                         "stragglers",     NULL};

/* Fused attention's backward pass computes the scores again: five products to the forward's two. */
static const double FUSED_BACKWARD = 2.5;

/* The loss widens the logits, reads them for their sum, and writes their gradient. */
enum { LOGIT_TRAFFIC_BYTES = 16 };

/* A stage that is being timed. */
typedef struct {
    const pt_pipeline *pipeline;
    const pt_cluster *cluster;
    const pt_training *run;
    const pt_hardware *device;
    const double *k; /* the framework's constants */
    const pt_tally *tally;
    pt_weight_group groups[PT_WEIGHT_GROUPS];
    double tokens; /* of a micro-batch */
    pt_repeated repeated;
    double product_seconds, attention_seconds; /* of its layers' forward pass */
} stage;

static double total(const double spent[PT_SPENT_COUNT]) {
    double sum = 0;
    for (int i = 0; i < PT_SPENT_COUNT; i++) sum += spent[i];
    return sum;
}

/* Two things at once take as long as the longer, and somewhat more when they are close. */
static double together(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

/* What is left of some traffic that runs beside other work. */
static double exposed(const stage *s, pt_training_constant overlap, double seconds, double beside) {
    double hidden = s->k[overlap] * seconds;
    return seconds > 0 ? seconds - hidden + fmax(together(hidden, beside) - beside, 0) : 0;
}

/* ---- On the device ---- */

/* Tensor cores have outgrown the memory that feeds them, so newer devices reach less of their peak. */
static double seconds_per_flop(const stage *s, pt_math wanted, pt_training_constant intensity) {
    pt_math math = pt_hardware_math(s->device, wanted);
    double narrowing = math == PT_MATH_FP4 ? 4 : math == PT_MATH_FP8 ? 2 : 1;
    return 1 / (s->device->flops_per_s[math] * s->k[PT_TRAIN_PRODUCT_COMPUTE]) +
           1 / (s->device->bytes_per_s * s->k[intensity] * narrowing);
}

/* Attention and the head stay in 16 bits when the layers' products are narrower. */
static pt_math wide_math(const pt_training *run) {
    return pt_training_math(run) == PT_MATH_F32 ? PT_MATH_F32 : PT_MATH_F16;
}

static double memory_seconds(const stage *s, double bytes, pt_training_constant share) {
    return bytes / (s->device->bytes_per_s * s->k[share]);
}

static double product_seconds(const stage *s) {
    const pt_tally *t = s->tally;
    double flops = s->tokens * (t->product_flops + t->expert_flops / s->k[PT_TRAIN_EXPERT_COMPUTE]),
           bytes = 0;
    for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++)
        bytes += g->own.bytes + 2 * pt_training_element(s->run) * g->own.packed;
    return flops * seconds_per_flop(s, pt_training_math(s->run), PT_TRAIN_PRODUCT_INTENSITY) +
           memory_seconds(s, bytes, PT_TRAIN_STATE_BANDWIDTH);
}

static double attention_seconds(const stage *s) {
    pt_training_constant intensity =
        s->run->flash_attention ? PT_TRAIN_ATTENTION_INTENSITY : PT_TRAIN_PRODUCT_INTENSITY;
    return s->tokens * (s->tally->attention_flops * seconds_per_flop(s, wide_math(s->run), intensity) +
                        memory_seconds(s, s->tally->score_bytes, PT_TRAIN_SCORE_BANDWIDTH));
}

/* All that is neither a product nor attention. Tokens are copied out to their experts, and back. */
static double rest_seconds(const stage *s) {
    const pt_tally *t = s->tally;
    double passes = 1 + (s->run->kernels == PT_KERNELS_EAGER ? s->k[PT_TRAIN_EAGER_PASSES] : 0) +
                    (pt_casts(s->cluster, s->run) ? s->k[PT_TRAIN_CAST_PASSES] : 0);
    double bytes = passes * t->moved_bytes + s->k[PT_TRAIN_ADAPTER_PASSES] * t->adapted_bytes +
                   2 * s->pipeline->top_k * t->routed_bytes;
    return s->tokens * (memory_seconds(s, bytes, PT_TRAIN_ACTIVATION_BANDWIDTH) +
                        t->scan_flops * seconds_per_flop(s, wide_math(s->run), PT_TRAIN_SCAN_INTENSITY));
}

static void add_passes(const stage *s, double spent[PT_SPENT_COUNT]) {
    const pt_tally *t = s->tally;
    double products = s->product_seconds, attention = s->attention_seconds, rest = rest_seconds(s);
    double head =
        s->tokens * t->head_flops * seconds_per_flop(s, wide_math(s->run), PT_TRAIN_PRODUCT_INTENSITY);
    double loss = s->tokens * t->logits * LOGIT_TRAFFIC_BYTES / s->device->bytes_per_s;

    spent[PT_SPENT_FORWARD] = products + head + attention + rest + loss;
    spent[PT_SPENT_BACKWARD] = (pt_product_passes(s->run) - 1) * (products + head) +
                               (s->run->flash_attention ? FUSED_BACKWARD : 2) * attention + 2 * rest;
    spent[PT_SPENT_RECOMPUTE] =
        s->repeated.products * products + s->repeated.attention * attention + s->repeated.rest * rest;
}

/* Every state is read and written, and so are the weights and their gradients. */
static double update_bytes(const stage *s, const pt_weight_group *g) {
    double bytes =
        2 * (pt_optimiser_bytes(s->run, &g->own) + 2 * pt_training_element(s->run) * g->own.trained);
    return s->run->zero_stage >= 1 ? bytes / g->copies : bytes;
}

static double host_bytes_per_s(const stage *s) {
    return s->k[PT_TRAIN_HOST_BANDWIDTH] * s->cluster->host.bytes_per_s / pt_host_devices(s->cluster, s->run);
}

static double update_seconds(const stage *s, const pt_weight_group *g) {
    double flops = s->run->optimiser == PT_MUON ? g->own.orthogonal_flops : 0;
    if (s->run->zero_stage >= 1) flops /= g->copies;
    double bytes = update_bytes(s, g);
    return flops * seconds_per_flop(s, PT_MATH_F16, PT_TRAIN_PRODUCT_INTENSITY) +
           (s->run->offload ? bytes / host_bytes_per_s(s)
                            : memory_seconds(s, bytes, PT_TRAIN_STATE_BANDWIDTH));
}

/* ---- Between devices ---- */

static bool pipeline_crosses_nodes(const stage *s) {
    return s->run->pipeline_parallel > 1 && s->run->devices > pt_hardware_node_devices(s->device);
}

/* Of the layers, in both directions and in recomputation. */
static double passes(const stage *s) {
    return 2 + s->repeated.products;
}

static double latency(const stage *s, double ranks) {
    return s->k[PT_TRAIN_LINK_SECONDS] * log2(ranks);
}

/* Sequence parallelism makes each sum a scatter and a gather, which move as much. */
static double tensor_seconds(const stage *s) {
    int ranks = s->run->tensor_parallel;
    if (ranks == 1) return 0;
    double rate = pt_ring_link(s->device, ranks) * s->k[PT_TRAIN_LINK_BANDWIDTH];
    double sending = s->tokens * s->tally->reduced_bytes / rate;
    return passes(s) * (exposed(s, PT_TRAIN_TENSOR_OVERLAP, sending, s->product_seconds) +
                        s->tally->collectives * latency(s, ranks));
}

/* Keys and values go round a ring while attention runs. On the way back their gradients go with them. */
static double context_seconds(const stage *s) {
    int ranks = s->run->context_parallel;
    if (ranks == 1) return 0;
    double rate =
        pt_spaced_ring_link(s->device, ranks, s->run->tensor_parallel) * s->k[PT_TRAIN_DATA_BANDWIDTH];
    double trip = (ranks - 1) * (s->tokens * s->tally->kv_bytes / rate + s->tally->layers * latency(s, 2));
    return (3 + s->repeated.attention) * exposed(s, PT_TRAIN_DATA_OVERLAP, trip, s->attention_seconds);
}

/* A token goes once to every other device that has an expert of its choice, and its sums come back. */
static double expert_seconds(const stage *s) {
    int ranks = s->run->expert_parallel, top_k = s->pipeline->top_k;
    if (ranks == 1) return 0;
    double rate = pt_scatter_link(s->device, ranks, top_k, true) * s->k[PT_TRAIN_LINK_BANDWIDTH];
    double sending = 2 * s->tokens * s->tally->routed_bytes * pt_others_chosen(ranks, top_k) / rate;
    return passes(s) *
           (exposed(s, PT_TRAIN_EXCHANGE_OVERLAP, sending, s->product_seconds + s->attention_seconds) +
            2 * s->tally->routings * latency(s, ranks));
}

/* Each chunk hands its output on, and its input's gradient back. */
static double handover_seconds(const stage *s, double beside) {
    if (s->run->pipeline_parallel == 1) return 0;
    double rate = pt_hardware_link(s->device, s->run->devices) * s->k[PT_TRAIN_DATA_BANDWIDTH];
    double each = s->tokens * s->pipeline->stream_bytes / rate + latency(s, 2);
    return exposed(s, PT_TRAIN_DATA_OVERLAP, 2 * s->run->virtual_stages * each, beside);
}

/* A scatter of gradients, or a gather of weights, a layer at a time. A plain sum is one of each. */
static double ring_seconds(const stage *s, const pt_weight_group *g, double bytes) {
    if (g->copies == 1 || bytes == 0) return 0;
    double rate = pt_spaced_ring_link(s->device, (int)g->copies, g->stride) * s->k[PT_TRAIN_DATA_BANDWIDTH];
    return bytes * (1 - 1 / g->copies) / rate + s->tally->layers * latency(s, g->copies);
}

static double gradient_bytes(const stage *s, const pt_weight_group *g) {
    return g->own.trained * fmax(pt_traits_of(s->cluster)->reduced_bytes, pt_training_element(s->run));
}

static double sharing_each_round(const stage *s, const pt_weight_group *g) {
    return (pt_shards_each_round(s->run, 2) ? ring_seconds(s, g, gradient_bytes(s, g)) : 0) +
           (pt_shards_each_round(s->run, 3) ? 2 * ring_seconds(s, g, g->own.bytes) : 0);
}

static double sharing_each_step(const stage *s, const pt_weight_group *g) {
    const pt_training *run = s->run;
    if (pt_shards_each_round(run, 3)) return 0;
    double gathered = run->zero_stage == 0   ? gradient_bytes(s, g)
                      : run->zero_stage == 3 ? g->own.bytes
                                             : pt_training_element(run) * g->own.trained;
    return ring_seconds(s, g, gathered) +
           (pt_shards_each_round(run, 2) ? 0 : ring_seconds(s, g, gradient_bytes(s, g)));
}

/* ---- On the host ---- */

static double copy_seconds(const stage *s, double bytes) {
    double link = s->k[PT_TRAIN_HOST_BANDWIDTH] * pt_host_link(&s->cluster->host, s->device);
    return bytes > 0 ? bytes / fmin(link, host_bytes_per_s(s)) : 0;
}

/* Offloaded weights come up for each pass, and their gradients go down. */
static double offload_each_round(const stage *s) {
    const pt_training *run = s->run;
    double bytes = run->offload_activations ? 2 * pt_kept_bytes(s->pipeline, s->cluster, s->tally, run) : 0;
    if (run->offload == PT_OFFLOAD_ALL)
        for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++)
            bytes += (2 * g->own.bytes + gradient_bytes(s, g)) / (run->zero_stage == 3 ? g->copies : 1);
    return copy_seconds(s, bytes);
}

/* Gradients go down to an offloaded optimiser, and new weights come up. Nothing hides that. */
static double offload_each_step(const stage *s, const pt_weight_group *g) {
    if (s->run->offload != PT_OFFLOAD_OPTIMISER) return 0;
    return copy_seconds(s, 2 * pt_training_element(s->run) * g->own.trained /
                               (s->run->zero_stage ? g->copies : 1));
}

static double launch_seconds(const stage *s) {
    const pt_tally *t = s->tally;
    bool meets = pt_traits_of(s->cluster)->meets_ranks && pipeline_crosses_nodes(s);
    double meeting = meets ? s->run->tensor_parallel * s->k[PT_TRAIN_RANK_SECONDS] : 0;
    return (pt_product_passes(s->run) + s->repeated.rest) *
           (t->ops * s->k[PT_TRAIN_LAUNCH_SECONDS] + t->routings * s->k[PT_TRAIN_ROUTING_SECONDS] +
            t->collectives * meeting);
}

/* ---- A step ---- */

/* One micro-batch, forward and back. */
static void time_round(const stage *s, double spent[PT_SPENT_COUNT]) {
    add_passes(s, spent);
    spent[PT_SPENT_TENSOR] = tensor_seconds(s);
    spent[PT_SPENT_CONTEXT] = context_seconds(s);
    spent[PT_SPENT_EXPERT] = expert_seconds(s);
    double busy = total(spent);
    spent[PT_SPENT_LAUNCH] = fmax(together(busy, launch_seconds(s)) - busy, 0);
    busy += spent[PT_SPENT_LAUNCH];
    spent[PT_SPENT_PIPELINE] = handover_seconds(s, busy);
    spent[PT_SPENT_DATA] =
        exposed(s, PT_TRAIN_DATA_OVERLAP,
                sharing_each_round(s, &s->groups[0]) + sharing_each_round(s, &s->groups[1]), busy);
    spent[PT_SPENT_OFFLOAD] = exposed(s, PT_TRAIN_DATA_OVERLAP, offload_each_round(s), busy);
}

/* What follows the last micro-batch. Only that one's work can hide the traffic. */
static void time_update(const stage *s, double round_seconds, double spent[PT_SPENT_COUNT]) {
    double sharing = 0;
    for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++) {
        sharing += sharing_each_step(s, g);
        spent[PT_SPENT_OPTIMISER] += update_seconds(s, g);
        spent[PT_SPENT_OFFLOAD] += offload_each_step(s, g);
    }
    spent[PT_SPENT_DATA] = exposed(s, PT_TRAIN_DATA_OVERLAP, sharing, round_seconds);
}

/* The slowest stage does every micro-batch. Before and after, it waits for one chunk of each of the others.
 */
pt_step_time pt_step_time_of(const pt_pipeline *p, const pt_cluster *cluster, const pt_training *run) {
    stage s = {p,
               cluster,
               run,
               &cluster->device,
               cluster->framework.constants,
               .tokens = pt_micro_tokens(run),
               .repeated = pt_repeated_of(run)};
    pt_step_time slowest = {0}, longest_update = {0};
    double all_stages = 0;
    for (const pt_stages *alike = p->at; alike < p->at + p->count; alike++) {
        s.tally = &alike->tally;
        pt_weight_groups(s.tally, run, s.groups);
        s.product_seconds = product_seconds(&s);
        s.attention_seconds = attention_seconds(&s);
        pt_step_time round = {0}, update = {0};
        time_round(&s, round.spent);
        round.seconds = total(round.spent);
        time_update(&s, round.seconds - round.spent[PT_SPENT_DATA], update.spent);
        update.seconds = total(update.spent);
        all_stages += alike->count * round.seconds;
        if (round.seconds > slowest.seconds) slowest = round;
        if (update.seconds > longest_update.seconds) longest_update = update;
    }
    pt_step_time step = longest_update;
    double rounds = (double)pt_micro_batches(run);
    for (int i = 0; i < PT_SPENT_COUNT; i++) step.spent[i] += rounds * slowest.spent[i];
    step.spent[PT_SPENT_BUBBLE] = (all_stages - slowest.seconds) / run->virtual_stages;
    double nodes = fmax((double)run->devices / pt_hardware_node_devices(s.device), 1);
    step.spent[PT_SPENT_STRAGGLERS] = s.k[PT_TRAIN_STRAGGLING] * log2(nodes) * total(step.spent);
    step.seconds = total(step.spent);
    return step;
}
