#include "train/memory.h"
#include "train/stage.h"

/* What is left of some traffic that runs beside other work. */
static double exposed(const pt_timed_stage *s, pt_training_constant overlap, double seconds, double beside) {
    double hidden = s->k[overlap] * seconds;
    return seconds > 0 ? seconds - hidden + fmax(pt_together(hidden, beside) - beside, 0) : 0;
}

/* ---- Within a layer ---- */

/* Of the layers, in both directions and in recomputation. */
static double passes(const pt_timed_stage *s) {
    return 2 + s->repeated.products;
}

static double latency(const pt_timed_stage *s, double ranks) {
    return s->k[PT_TRAIN_LINK_SECONDS] * log2(ranks);
}

/* Sequence parallelism makes each sum a scatter and a gather, which move as much. */
static double tensor_seconds(const pt_timed_stage *s) {
    int ranks = s->run->tensor_parallel;
    if (ranks == 1) return 0;
    double rate = pt_ring_link(s->device, ranks) * s->k[PT_TRAIN_LINK_BANDWIDTH];
    bool splits_experts = pt_expert_shards(s->run) > s->run->expert_parallel;
    double sending =
        s->tokens * (s->tally->reduced_bytes + (splits_experts ? s->tally->expert_reduced_bytes : 0)) / rate;
    return passes(s) * (exposed(s, PT_TRAIN_TENSOR_OVERLAP, sending, s->product_seconds) +
                        s->tally->collectives * latency(s, ranks));
}

/* Keys and values go round a ring while attention runs. On the way back their gradients go with them. */
static double context_seconds(const pt_timed_stage *s) {
    int ranks = s->run->context_parallel;
    if (ranks == 1) return 0;
    double rate =
        pt_spaced_ring_link(s->device, ranks, s->run->tensor_parallel) * s->k[PT_TRAIN_DATA_BANDWIDTH];
    double trip = (ranks - 1) * (s->tokens * s->tally->kv_bytes / rate + s->tally->layers * latency(s, 2));
    return (3 + s->repeated.attention) * exposed(s, PT_TRAIN_DATA_OVERLAP, trip, s->attention_seconds);
}

/* A token goes once to every other device that has an expert of its choice, and its sums come back. */
static double expert_seconds(const pt_timed_stage *s) {
    int ranks = s->run->expert_parallel, top_k = s->pipeline->top_k;
    if (ranks == 1) return 0;
    double rate = pt_scatter_link(s->device, ranks, top_k, true) * s->k[PT_TRAIN_LINK_BANDWIDTH];
    double sending = 2 * s->tokens * s->tally->routed_bytes * pt_others_chosen(ranks, top_k) / rate;
    return passes(s) *
           (exposed(s, PT_TRAIN_EXCHANGE_OVERLAP, sending, s->product_seconds + s->attention_seconds) +
            2 * s->tally->routings * latency(s, ranks));
}

void pt_time_layer_traffic(const pt_timed_stage *s, double spent[PT_SPENT_COUNT]) {
    spent[PT_SPENT_TENSOR] = tensor_seconds(s);
    spent[PT_SPENT_CONTEXT] = context_seconds(s);
    spent[PT_SPENT_EXPERT] = expert_seconds(s);
}

/* ---- Between stages, replicas and the host ---- */

static double handover_seconds(const pt_timed_stage *s, double bytes) {
    return bytes / (pt_hardware_link(s->device, s->run->devices) * s->k[PT_TRAIN_DATA_BANDWIDTH]) +
           latency(s, 2);
}

/* A scatter of gradients, or a gather of weights, a layer at a time. A plain sum is one of each. */
static double ring_seconds(const pt_timed_stage *s, const pt_weight_group *g, double bytes) {
    if (g->copies == 1 || bytes == 0) return 0;
    double rate = pt_spaced_ring_link(s->device, (int)g->copies, g->stride) * s->k[PT_TRAIN_DATA_BANDWIDTH];
    return bytes * (1 - 1 / g->copies) / rate + s->tally->layers * latency(s, g->copies);
}

static double gradient_bytes(const pt_timed_stage *s, double parameters) {
    return parameters * fmax(pt_traits_of(s->cluster)->reduced_bytes, pt_training_element(s->run));
}

static double copy_seconds(const pt_timed_stage *s, double bytes) {
    double link = s->k[PT_TRAIN_HOST_BANDWIDTH] * pt_host_link(&s->cluster->host, s->device);
    return bytes > 0 ? bytes / fmin(link, pt_host_bytes_per_s(s)) : 0;
}

/* Weights must come before they are used, and gradients can go only once they are made. */
static double exposed_in_halves(const pt_timed_stage *s, pt_pass_seconds traffic, pt_pass_seconds busy) {
    return exposed(s, PT_TRAIN_DATA_OVERLAP, traffic.forward, busy.forward) +
           exposed(s, PT_TRAIN_DATA_OVERLAP, traffic.backward, busy.backward);
}

void pt_time_round_traffic(const pt_timed_stage *s, pt_pass_seconds busy, double spent[PT_SPENT_COUNT]) {
    const pt_training *run = s->run;
    double kept = run->offload_activations ? pt_kept_bytes(s->pipeline, s->cluster, s->tally, run) : 0;
    pt_pass_seconds shared = {0}, copied = {copy_seconds(s, kept), copy_seconds(s, kept)};
    for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++) {
        double gradients = gradient_bytes(s, g->own.trained);
        double gather = pt_shards_each_round(run, 3) ? ring_seconds(s, g, g->own.bytes) : 0;
        shared.forward += gather;
        shared.backward += gather + (pt_shards_each_round(run, 2) ? ring_seconds(s, g, gradients) : 0);
        double upload = run->offload == PT_OFFLOAD_ALL ? pt_sharded(run, 3, g, g->own.bytes) : 0;
        double download = pt_offloads_gradients(run) ? pt_sharded(run, 2, g, gradients) : 0;
        copied.forward += copy_seconds(s, upload);
        copied.backward += copy_seconds(s, upload + download);
    }
    spent[PT_SPENT_DATA] = exposed_in_halves(s, shared, busy);
    spent[PT_SPENT_OFFLOAD] = exposed_in_halves(s, copied, busy);
    if (run->pipeline_parallel == 1) return;

    /* Each chunk hands its output on, and its input's gradient back. */
    double handovers = run->virtual_stages * handover_seconds(s, s->tokens * s->pipeline->stream_bytes);
    spent[PT_SPENT_PIPELINE] = exposed_in_halves(s, (pt_pass_seconds){handovers, handovers}, busy);
}

/* Only the last micro-batch can hide the gradients, and only the next step's first the new weights. Nothing
 * hides the trip to an offloaded optimiser and back, or the sum of a tied table's two gradients. */
void pt_time_step_traffic(const pt_timed_stage *s, pt_pass_seconds busy, double spent[PT_SPENT_COUNT]) {
    const pt_training *run = s->run;
    pt_pass_seconds shared = {0};
    for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++) {
        double scatter = ring_seconds(s, g, gradient_bytes(s, g->own.trained));
        double updated = pt_training_element(run) * g->own.trained;
        if (!pt_shards_each_round(run, 2)) shared.backward += scatter;
        if (run->zero_stage == 0)
            shared.backward += scatter;
        else if (!pt_shards_each_round(run, 3))
            shared.forward += ring_seconds(s, g, run->zero_stage == 3 ? g->own.bytes : updated);
        if (run->offload == PT_OFFLOAD_OPTIMISER)
            spent[PT_SPENT_OFFLOAD] +=
                (pt_offloads_gradients(run) ? 1 : 2) * copy_seconds(s, pt_sharded(run, 1, g, updated));
    }
    spent[PT_SPENT_DATA] = exposed_in_halves(s, shared, busy);
    if (s->pipeline->tied_parameters > 0)
        spent[PT_SPENT_PIPELINE] = handover_seconds(s, gradient_bytes(s, s->pipeline->tied_parameters));
}
