#include "train/pipeline.h"

#include <string.h>

enum { F32_BYTES = 4 };

/* The layers lie along a line that is cut into equal chunks. The embedding and the head take up its ends. */
typedef struct {
    double before, after; /* as so many layers */
} ends;

static double flops_of(const pt_block_tally *t) {
    return t->product_flops + t->expert_flops + t->head_flops;
}

/* Where the layers do not divide evenly, people give the short chunks to the ends, the head's first. */
static ends ends_of(const pt_trainee *t, const pt_cluster *cluster, int chunks) {
    int layers = pt_trainee_model(t)->layer_count, spare = pt_short_chunks(pt_trainee_model(t), chunks);
    double last_flops = flops_of(&t->layers[layers - 1]);
    if (pt_traits_of(cluster)->weighs_head && last_flops > 0)
        return (ends){0, flops_of(&t->head) / last_flops};
    return (ends){spare >= 2, spare >= 1};
}

/* Chunks go to the stages in turn, and then round again. */
static void add_layers(const pt_trainee *t, const pt_training *run, ends e, int stage, pt_block_tally *sum) {
    int layers = pt_trainee_model(t)->layer_count, chunks = run->pipeline_parallel * run->virtual_stages;
    double length = e.before + layers + e.after;
    for (int chunk = stage; chunk < chunks; chunk += run->pipeline_parallel) {
        int first = (int)fmax(ceil(chunk * length / chunks - e.before), 0);
        int end = (int)fmin(ceil((chunk + 1) * length / chunks - e.before), layers);
        for (int layer = first; layer < end; layer++) pt_add_tally(sum, &t->layers[layer], 1);
    }
}

void pt_deal_stages(const pt_trainee *t, const pt_cluster *cluster, const pt_training *run, pt_pipeline *p) {
    const pt_model *model = pt_trainee_model(t);
    int stages = run->pipeline_parallel;
    ends e = ends_of(t, cluster, stages * run->virtual_stages);
    p->count = 0;
    p->top_k = t->top_k;
    p->tied_parameters = stages > 1 ? t->lent_table.shared.trained : 0;
    p->stream_bytes =
        pt_training_element(run) * pt_stream_elements(model, &model->head) / run->tensor_parallel;
    for (int stage = 0; stage < stages; stage++) {
        pt_block_tally sum = stage == 0 ? t->embedding : (pt_block_tally){0};
        add_layers(t, run, e, stage, &sum);
        if (stage == stages - 1) pt_add_tally(&sum, &t->head, 1);
        if (stage == stages - 1 && stage > 0) pt_add_tally(&sum, &t->lent_table, 1);
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): only equal bits need be merged */
        if (p->count && memcmp(&p->at[p->count - 1].tally, &sum, sizeof sum) == 0)
            p->at[p->count - 1].count++;
        else
            p->at[p->count++] = (pt_stages){stage, 1, sum};
    }
}

void pt_heaviest_stage(const pt_pipeline *p, pt_pipeline *alone) {
    const pt_stages *heaviest = p->at;
    for (const pt_stages *s = p->at; s < p->at + p->count; s++)
        if (flops_of(&s->tally) > flops_of(&heaviest->tally)) heaviest = s;
    alone->count = 1;
    alone->at[0] = *heaviest;
    alone->top_k = p->top_k;
    alone->tied_parameters = p->tied_parameters;
    alone->stream_bytes = p->stream_bytes;
}

void pt_weight_groups(const pt_block_tally *stage, const pt_training *run,
                      pt_weight_group groups[PT_WEIGHT_GROUPS]) {
    double devices = (double)run->devices / run->pipeline_parallel;
    int shards = pt_expert_shards(run);
    const pt_weight_tally *e = &stage->experts;
    pt_weight_tally own = {e->bytes / shards, e->packed / shards, e->trained / shards,
                           e->in_matrices / shards, e->orthogonal_flops / shards};
    groups[0] = (pt_weight_group){stage->shared, devices / run->tensor_parallel, run->tensor_parallel};
    groups[1] = (pt_weight_group){own, devices / shards, shards};
}

/* Adam has two moments, and Muon one. */
double pt_optimiser_bytes(const pt_training *run, const pt_weight_tally *w) {
    double element = pt_training_element(run), moment = run->master_weights ? F32_BYTES : element;
    double master = moment > element ? F32_BYTES : 0;
    double moments = 2 * w->trained - (run->optimiser == PT_MUON ? w->in_matrices : 0);
    return master * w->trained + (run->optimiser == PT_ADAM_8BIT ? 1 : moment) * moments;
}
