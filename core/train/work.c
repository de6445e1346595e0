#include "train/stage.h"

/* Fused attention's backward pass computes the scores again: five products to the forward's two. */
static const double FUSED_BACKWARD = 2.5;

/* The loss widens the logits, reads them for their sum, and writes their gradient. */
enum { LOGIT_TRAFFIC_BYTES = 16 };

/* Tensor cores have outgrown the memory that feeds them, so newer devices reach less of their peak. */
static double seconds_per_flop(const pt_timed_stage *s, pt_math wanted, pt_training_constant intensity) {
    pt_math math = pt_hardware_math(s->device, wanted);
    double narrowing = math == PT_MATH_FP4 ? 4 : math == PT_MATH_FP8 ? 2 : 1;
    return 1 / (s->device->flops_per_s[math] * s->k[PT_TRAIN_PRODUCT_COMPUTE]) +
           1 / (s->device->bytes_per_s * s->k[intensity] * narrowing);
}

/* Attention and the head stay in 16 bits when the layers' products are narrower. */
static pt_math wide_math(const pt_training *run) {
    return pt_training_math(run) == PT_MATH_F32 ? PT_MATH_F32 : PT_MATH_F16;
}

static double memory_seconds(const pt_timed_stage *s, double bytes, pt_training_constant share) {
    return bytes / (s->device->bytes_per_s * s->k[share]);
}

static double product_seconds(const pt_timed_stage *s) {
    const pt_block_tally *t = s->tally;
    double flops = s->tokens * (t->product_flops + t->expert_flops / s->k[PT_TRAIN_EXPERT_COMPUTE]),
           bytes = 0;
    for (const pt_weight_group *g = s->groups; g < s->groups + PT_WEIGHT_GROUPS; g++)
        bytes += g->own.bytes + 2 * pt_training_element(s->run) * g->own.packed;
    return flops * seconds_per_flop(s, pt_training_math(s->run), PT_TRAIN_PRODUCT_INTENSITY) +
           memory_seconds(s, bytes, PT_TRAIN_STATE_BANDWIDTH);
}

static double attention_seconds(const pt_timed_stage *s) {
    pt_training_constant intensity =
        s->run->flash_attention ? PT_TRAIN_ATTENTION_INTENSITY : PT_TRAIN_PRODUCT_INTENSITY;
    return s->tokens * (s->tally->attention_flops * seconds_per_flop(s, wide_math(s->run), intensity) +
                        memory_seconds(s, s->tally->score_bytes, PT_TRAIN_SCORE_BANDWIDTH));
}

/* All that is neither a product nor attention. Tokens are copied out to their experts, and back. */
static double rest_seconds(const pt_timed_stage *s) {
    const pt_block_tally *t = s->tally;
    double passes = 1 + (s->run->kernels == PT_KERNELS_EAGER ? s->k[PT_TRAIN_EAGER_PASSES] : 0) +
                    (pt_casts(s->cluster, s->run) ? s->k[PT_TRAIN_CAST_PASSES] : 0);
    double bytes = passes * t->moved_bytes + s->k[PT_TRAIN_ADAPTER_PASSES] * t->adapted_bytes +
                   2 * s->pipeline->top_k * t->routed_bytes;
    return s->tokens * (memory_seconds(s, bytes, PT_TRAIN_ACTIVATION_BANDWIDTH) +
                        t->scan_flops * seconds_per_flop(s, wide_math(s->run), PT_TRAIN_SCAN_INTENSITY));
}

void pt_time_passes(pt_timed_stage *s, double spent[PT_SPENT_COUNT]) {
    s->product_seconds = product_seconds(s);
    s->attention_seconds = attention_seconds(s);
    const pt_block_tally *t = s->tally;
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
static double update_bytes(const pt_timed_stage *s, const pt_weight_group *g) {
    double bytes =
        2 * (pt_optimiser_bytes(s->run, &g->own) + 2 * pt_training_element(s->run) * g->own.trained);
    return pt_sharded(s->run, 1, g, bytes);
}

static double update_seconds(const pt_timed_stage *s, const pt_weight_group *g) {
    double flops = s->run->optimiser == PT_MUON ? pt_sharded(s->run, 1, g, g->own.orthogonal_flops) : 0;
    double bytes = update_bytes(s, g);
    return flops * seconds_per_flop(s, PT_MATH_F16, PT_TRAIN_PRODUCT_INTENSITY) +
           (s->run->offload ? bytes / pt_host_bytes_per_s(s)
                            : memory_seconds(s, bytes, PT_TRAIN_STATE_BANDWIDTH));
}

double pt_optimiser_seconds(const pt_timed_stage *s) {
    return update_seconds(s, &s->groups[0]) + update_seconds(s, &s->groups[1]);
}

static bool pipeline_crosses_nodes(const pt_timed_stage *s) {
    return s->run->pipeline_parallel > 1 && s->run->devices > pt_hardware_node_devices(s->device);
}

double pt_launching_seconds(const pt_timed_stage *s) {
    const pt_block_tally *t = s->tally;
    bool meets = pt_traits_of(s->cluster)->meets_ranks && pipeline_crosses_nodes(s);
    double meeting = meets ? s->run->tensor_parallel * s->k[PT_TRAIN_RANK_SECONDS] : 0;
    return (pt_product_passes(s->run) + s->repeated.rest) *
           (t->ops * s->k[PT_TRAIN_LAUNCH_SECONDS] + t->routings * s->k[PT_TRAIN_ROUTING_SECONDS] +
            t->collectives * meeting);
}
