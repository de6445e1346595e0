/* Model states follow Rajbhandari et al., "ZeRO" (2020).
 *
 * To those and the activations, the peak adds what stage 3 gathers, what the framework keeps beyond the
 * least, the larger of the loss's and one layer's working copies, and the allocator's own. Narrow precisions
 * change no weights; in Megatron they keep products' inputs in one byte. */
#include "train/memory.h"

enum { F32_BYTES = 4 };

/* The one that runs, and the one that is on its way. */
enum { LAYERS_IN_HAND = 2 };

/* What is being sized. */
typedef struct {
    const pt_pipeline *pipeline;
    const pt_cluster *cluster;
    const pt_training *run;
    const pt_block_tally *stage;
    double share_in_hand; /* of its layers */
} holder;

/* The embedding and the head stay whole from the forward pass to the backward. */
static void add_gathered(const holder *h, const pt_weight_group *group, double end_bytes,
                         pt_training_memory *m) {
    const pt_training *run = h->run;
    bool is_away = run->offload == PT_OFFLOAD_ALL, is_shared = group->copies > 1;
    double bytes = group->own.bytes, in_hand = end_bytes + h->share_in_hand * (bytes - end_bytes);
    double whole = run->pipeline_parallel > 1 && !is_away ? bytes : in_hand;
    double gradient_share = bytes > 0 ? pt_training_element(run) * group->own.trained / bytes : 0;
    if (is_away || (is_shared && run->zero_stage >= 3)) m->gathered_bytes += whole;
    if (pt_offloads_gradients(run))
        m->gathered_bytes += gradient_share * in_hand;
    else if (is_shared && run->zero_stage >= 2)
        m->gathered_bytes += gradient_share * whole;
}

static void add_states(const holder *h, const pt_weight_group *group, pt_training_memory *m) {
    const pt_training *run = h->run;
    double element = pt_training_element(run), trained = pt_sharded(run, 2, group, group->own.trained);
    double weights = pt_sharded(run, 3, group, group->own.bytes);
    double optimiser = pt_sharded(run, 1, group, pt_optimiser_bytes(run, &group->own));
    *(run->offload == PT_OFFLOAD_NONE ? &m->optimiser_bytes : &m->host_bytes) += optimiser;
    *(run->offload == PT_OFFLOAD_ALL ? &m->host_bytes : &m->weight_bytes) += weights;
    if (pt_offloads_gradients(run)) {
        m->host_bytes += element * trained;
        return;
    }
    m->gradient_bytes += element * trained;
    if (run->master_weights && element < F32_BYTES)
        m->buffer_bytes += pt_traits_of(h->cluster)->accumulator_bytes * trained;
}

/* For each token. */
static double layer_inputs(const pt_pipeline *p, const pt_block_tally *stage, const pt_training *run) {
    return stage->layers * p->stream_bytes * (run->sequence_parallel ? 1 : run->tensor_parallel);
}

double pt_kept_bytes(const pt_pipeline *p, const pt_cluster *c, const pt_block_tally *stage,
                     const pt_training *run) {
    bool narrows = pt_traits_of(c)->keeps_narrow && pt_casts(c, run);
    double all = stage->kept_bytes - (narrows ? stage->kept_input_bytes / 2 : 0);
    const double each[] = {
        [PT_RECOMPUTE_NONE] = all + stage->kept_score_bytes,
        [PT_RECOMPUTE_SELECTIVE] = all,
        [PT_RECOMPUTE_HALF] = all / 2,
        [PT_RECOMPUTE_FULL] = layer_inputs(p, stage, run),
    };
    return pt_micro_tokens(run) * each[run->recompute];
}

/* Under the 1F1B schedule a stage has a micro-batch in flight for itself and for each stage after it. With
 * virtual stages it starts all but the last of its chunks on a whole round of them first. */
static double in_flight(const pt_training *run, int stage) {
    double stages = run->pipeline_parallel, chunks = run->virtual_stages, later = stages - stage - 1;
    double started = chunks > 1 ? (2 * later + (chunks - 1) * stages + 1) / chunks : later + 1;
    return fmin(started, (double)pt_micro_batches(run));
}

/* What ops keep beyond the least, as a share of it. An expert has its own copy of each token. */
static double waste(const holder *h) {
    const double *k = h->cluster->framework.constants;
    double copies = h->pipeline->top_k * h->stage->routed_bytes;
    return k[PT_TRAIN_KEPT_SCALE] - 1 + (h->run->kernels == PT_KERNELS_EAGER ? k[PT_TRAIN_EAGER_KEPT] : 0) +
           copies / fmax(h->stage->kept_bytes, 1);
}

/* Whether the backward pass builds a whole layer again, from just what the forward pass chose to keep. */
static bool rebuilds(const pt_training *run) {
    return run->recompute >= PT_RECOMPUTE_HALF;
}

static void add_kept(const holder *h, int stage, pt_training_memory *m) {
    double each = pt_kept_bytes(h->pipeline, h->cluster, h->stage, h->run);
    double kept = in_flight(h->run, stage) * each, wasted = rebuilds(h->run) ? 0 : waste(h);
    if (h->run->offload_activations) {
        m->host_bytes += kept * (1 + wasted);
        kept = h->share_in_hand * each;
    }
    m->activation_bytes += kept + pt_micro_tokens(h->run) * h->stage->head_kept_bytes;
    m->buffer_bytes += wasted * kept;
}

/* The loss is done with before any layer's backward pass starts, so the peak has the larger of the two. */
static void add_passing(const holder *h, pt_training_memory *m) {
    const pt_training *run = h->run;
    const pt_block_tally *t = h->stage;
    const double *k = h->cluster->framework.constants;
    double tokens = pt_micro_tokens(run), layer = tokens / fmax(t->layers, 1);
    double logits = t->logits * (run->chunked_loss ? fmin(tokens, PT_LOSS_CHUNK_TOKENS) : tokens);
    double rebuilt = rebuilds(run) ? layer * t->kept_bytes : 0;
    double in_loss = logits * k[PT_TRAIN_LOGIT_BYTES];
    double in_layer =
        rebuilt * (1 + waste(h)) + layer * (t->kept_bytes + t->kept_score_bytes); /* with gradients */
    double least = F32_BYTES * logits + rebuilt;
    m->activation_bytes += least;
    m->buffer_bytes += fmax(fmax(in_loss, in_layer) - least, 0);
}

static pt_training_memory stage_memory(const holder *h, int stage) {
    const double *k = h->cluster->framework.constants;
    pt_training_memory m = {0};
    pt_weight_group groups[PT_WEIGHT_GROUPS];
    pt_weight_groups(h->stage, h->run, groups);
    for (int i = 0; i < PT_WEIGHT_GROUPS; i++) {
        add_states(h, &groups[i], &m);
        add_gathered(h, &groups[i], i == 0 ? h->stage->end_bytes : 0, &m);
    }
    add_kept(h, stage, &m);
    add_passing(h, &m);

    double *parts[] = {&m.weight_bytes,     &m.gradient_bytes, &m.optimiser_bytes,
                       &m.activation_bytes, &m.gathered_bytes, &m.buffer_bytes};
    for (size_t i = 0; i < PT_COUNT(parts); i++) m.total_bytes += *parts[i] = ceil(*parts[i]);
    m.overhead_bytes = ceil(k[PT_TRAIN_WORKSPACE_BYTES] + k[PT_TRAIN_SLACK_SHARE] * m.total_bytes);
    m.total_bytes += m.overhead_bytes;
    return m;
}

/* Of stages that are alike, the first has most in flight. */
pt_training_memory pt_training_memory_of(const pt_pipeline *p, const pt_cluster *cluster,
                                         const pt_training *run) {
    pt_training_memory fullest = {0};
    double host_bytes = 0;
    for (const pt_stages *s = p->at; s < p->at + p->count; s++) {
        holder h = {p, cluster, run, &s->tally, LAYERS_IN_HAND / fmax(s->tally.layers, LAYERS_IN_HAND)};
        pt_training_memory memory = stage_memory(&h, s->first);
        if (memory.total_bytes > fullest.total_bytes) fullest = memory;
        host_bytes = fmax(host_bytes, memory.host_bytes);
    }
    fullest.host_bytes = ceil(host_bytes * pt_host_devices(cluster, run));
    return fullest;
}
