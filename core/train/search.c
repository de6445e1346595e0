#include "train/search.h"

#include <stdlib.h>

#include "place/workload.h"

const char *const pt_knob_names[] = {"tensor_parallel",  "pipeline_parallel", "virtual_stages",
                                     "context_parallel", "expert_parallel",   "zero_stage",
                                     "recompute",        "micro_batch",       NULL};

static const size_t knob_offsets[PT_KNOB_COUNT] = {
    offsetof(pt_training, tensor_parallel), offsetof(pt_training, pipeline_parallel),
    offsetof(pt_training, virtual_stages),  offsetof(pt_training, context_parallel),
    offsetof(pt_training, expert_parallel), offsetof(pt_training, zero_stage),
    offsetof(pt_training, recompute),       offsetof(pt_training, micro_batch),
};

/* Where a search stays near, a change must gain this much to be worth making. */
static const double CHANGE_WORTH = 1.25;

/* Beyond these, no run has been measured. */
enum {
    MOST_VIRTUAL_STAGES = 20,
    MOST_MICRO_BATCH = 128,
    MOST_EXPERT_GROUPS = 64,
    LEAST_CONTEXT_TOKENS = 2048
};

/* Virtual stages go in step, so they must be equal, but for those of the embedding, the head and an MTP
 * layer. */
enum { MOST_SHORT_CHUNKS = 3 };

/* Units of work: for each stage that is sized or timed, and each layer that is dealt. */
static const double SIZING_WORK = 0.15, TIMING_WORK = 0.5, LAYER_WORK = 0.03;

typedef struct {
    pt_layout_search *search;
    pt_trial_runs *found;
    pt_error *error;
    bool failed;
    double placing_work;
    pt_training run; /* with the knobs so far set */
    pt_trainee trainee;
    pt_pipeline pipeline;
    pt_pipeline one_stage; /* of those; alone, it quickly rules out most runs */
} walk;

static int *knob_in(pt_training *run, pt_knob knob) {
    return (int *)((char *)run + knob_offsets[knob]);
}

static bool is_power_of_two(int value) {
    return (value & (value - 1)) == 0;
}

static int most_of(const walk *w, pt_knob knob) {
    const pt_training *run = &w->run;
    const pt_cluster *cluster = w->search->cluster;
    bool is_piped = run->pipeline_parallel > 1;
    switch (knob) {
    case PT_KNOB_TENSOR:
        return (int)pt_min(pt_hardware_node_devices(&cluster->device), PT_MAX_TENSOR_PARALLEL);
    case PT_KNOB_PIPELINE: return PT_MAX_STAGES;
    case PT_KNOB_VIRTUAL: return is_piped && pt_traits_of(cluster)->interleaves ? MOST_VIRTUAL_STAGES : 1;
    case PT_KNOB_CONTEXT: return (int)pt_min(pt_max(run->sequence / LEAST_CONTEXT_TOKENS, 1), 1024);
    case PT_KNOB_EXPERT: return w->trainee.experts ? MOST_EXPERT_GROUPS : 1;
    case PT_KNOB_ZERO_STAGE: return is_piped ? 1 : pt_traits_of(cluster)->most_zero_stage;
    case PT_KNOB_RECOMPUTE: return PT_RECOMPUTE_FULL;
    default:
        return run->global_batch
                   ? (int)pt_min(run->global_batch / pt_training_replicas(run), MOST_MICRO_BATCH)
                   : MOST_MICRO_BATCH;
    }
}

/* Whether anyone would try the knob's value. */
static bool is_usual(walk *w, pt_knob knob) {
    const pt_training *run = &w->run;
    int value = *knob_in(&w->run, knob);
    switch (knob) {
    case PT_KNOB_VIRTUAL:
        return value == 1 ||
               pt_short_chunks(w->search->model, run->pipeline_parallel * value) <= MOST_SHORT_CHUNKS;
    case PT_KNOB_ZERO_STAGE: /* its first stage costs nothing, wherever weights have copies */
        if (run->devices > run->tensor_parallel * run->pipeline_parallel) return value > 0;
        return value == 0 || (value == 2 && run->offload == PT_OFFLOAD_OPTIMISER);
    case PT_KNOB_RECOMPUTE: /* flash attention leaves the selective kind nothing to save */
        return value != PT_RECOMPUTE_SELECTIVE || !run->flash_attention;
    case PT_KNOB_CONTEXT: return is_power_of_two(value);
    case PT_KNOB_MICRO_BATCH:
        return run->global_batch ? run->global_batch % pt_round_sequences(run) == 0 : is_power_of_two(value);
    default: return true;
    }
}

/* Whether the knob's value goes with those before it. */
static bool divides(const walk *w, pt_knob knob) {
    const pt_training *run = &w->run;
    const pt_model *model = w->search->model;
    int groups = run->devices / run->tensor_parallel, stages = run->pipeline_parallel;
    switch (knob) {
    case PT_KNOB_TENSOR: return run->devices % run->tensor_parallel == 0;
    case PT_KNOB_PIPELINE: return groups % stages == 0 && stages <= model->layer_count;
    case PT_KNOB_VIRTUAL: return stages == 1 || stages * run->virtual_stages <= pt_most_chunks(model);
    case PT_KNOB_CONTEXT:
        return groups / stages % run->context_parallel == 0 && run->sequence % run->context_parallel == 0 &&
               run->global_batch % pt_training_replicas(run) == 0;
    case PT_KNOB_EXPERT:
        return run->devices / stages % run->expert_parallel == 0 &&
               (w->trainee.experts ? w->trainee.experts % run->expert_parallel == 0
                                   : run->expert_parallel == 1);
    case PT_KNOB_MICRO_BATCH:
        return !pt_schedule_obstacles(w->search->cluster, run, w->search->busy_shares[run->recompute]);
    default: return true;
    }
}

/* Does the work that the later knobs share. False if the model's heads do not allow the split. */
static bool prepare(walk *w, pt_knob knob) {
    pt_layout_search *s = w->search;
    if (knob == PT_KNOB_VIRTUAL) {
        s->work_left -= LAYER_WORK * s->model->layer_count;
        pt_deal_stages(&w->trainee, s->cluster, &w->run, &w->pipeline);
        pt_heaviest_stage(&w->pipeline, &w->one_stage);
    }
    if (knob != PT_KNOB_TENSOR) return true;
    s->work_left -= w->placing_work;
    pt_trainee_release(&w->trainee);
    if (pt_trainee_make(&w->trainee, s->model, &s->cluster->device, &w->run, w->error)) return true;
    w->failed = w->error->kind == PT_INTERNAL;
    return false;
}

static bool same_split(const pt_training *a, const pt_training *b) {
    return a->tensor_parallel == b->tensor_parallel && a->pipeline_parallel == b->pipeline_parallel &&
           a->context_parallel == b->context_parallel && a->expert_parallel == b->expert_parallel;
}

/* Whose place a layout would take: that of its own split, or else a free one, or else the last. */
static int rival_of(const walk *w, const pt_training *run) {
    int at = 0;
    while (at < w->found->count && !same_split(&w->found->at[at].run, run)) at++;
    return (int)pt_min(at, w->search->limit - 1);
}

static bool would_be_kept(const walk *w, const pt_trial_run *t) {
    int rival = rival_of(w, &t->run);
    return t->tokens_per_s >= w->search->least_tokens_per_s &&
           (rival == w->found->count || t->merit > w->found->at[rival].merit);
}

static void keep(walk *w, const pt_trial_run *t) {
    pt_trial_runs *found = w->found;
    int at = rival_of(w, &t->run);
    if (at == found->count) found->count++;
    for (; at > 0 && found->at[at - 1].merit < t->merit; at--) found->at[at] = found->at[at - 1];
    found->at[at] = *t;
}

static bool has_room(walk *w, pt_trial_run *t) {
    const pt_cluster *cluster = w->search->cluster;
    w->search->work_left -= SIZING_WORK * w->pipeline.count;
    t->memory = pt_training_memory_of(&w->pipeline, cluster, &t->run);
    return !pt_training_is_tight(cluster, &t->run, &t->memory) &&
           !pt_memory_obstacles(cluster, &t->run, &t->memory);
}

typedef enum {
    DONE,         /* every run that was worth keeping fitted */
    WANTS_MEMORY, /* one did not, as it was */
    DOES_NOT_FIT, /* the one run that was tried did not, in any way */
} outcome;

static bool is_fast_enough(walk *w, const pt_pipeline *pipeline, int changes, pt_trial_run *t) {
    pt_layout_search *s = w->search;
    s->work_left -= TIMING_WORK * pipeline->count;
    t->step = pt_step_time_of(pipeline, s->cluster, &t->run);
    t->tokens_per_s = pt_tokens_per_s(&t->run, t->step.seconds);
    t->merit = t->tokens_per_s / (s->stays_near ? pow(CHANGE_WORTH, changes) : 1);
    return would_be_kept(w, t);
}

static outcome try_run(walk *w, int changes) {
    pt_trial_run t = {.run = w->run};
    if (w->pipeline.count > 1 && !is_fast_enough(w, &w->one_stage, changes, &t)) return DONE;
    if (!is_fast_enough(w, &w->pipeline, changes, &t)) return DONE;
    if (has_room(w, &t)) {
        keep(w, &t);
        return DONE;
    }
    if (!w->search->stays_near || t.run.chunked_loss) return DOES_NOT_FIT;
    t.run.chunked_loss = true;
    t.merit /= CHANGE_WORTH;
    if (!has_room(w, &t)) return DOES_NOT_FIT;
    if (would_be_kept(w, &t)) keep(w, &t);
    return WANTS_MEMORY;
}

/* Tries each value of the knob with all those of the later ones. Two knobs only buy memory with time, so they
 * go further only while a run that would be kept does not fit. */
static outcome turn(walk *w, pt_knob knob, int changes) {
    pt_layout_search *s = w->search;
    int asked = *knob_in(&s->run, knob), *value = knob_in(&w->run, knob);
    bool is_held = s->held >> knob & 1, buys_memory = knob == PT_KNOB_ZERO_STAGE || knob == PT_KNOB_RECOMPUTE;
    int most = most_of(w, knob),
        last = is_held ? asked : (int)pt_max(most, pt_min(asked, PT_MAX_TENSOR_PARALLEL));
    outcome worst = DONE;
    bool is_enough = false;
    for (*value = is_held ? asked : !buys_memory; *value <= last && !w->failed && s->work_left >= 0;
         ++*value) {
        bool is_asked = *value == asked && (is_held || s->stays_near);
        bool is_wanted = *value <= most && !is_enough && is_usual(w, knob);
        if (!is_asked && !is_wanted) continue;
        if (!divides(w, knob) || !prepare(w, knob)) continue;
        outcome came = knob == PT_KNOB_MICRO_BATCH ? try_run(w, changes + !is_asked)
                                                   : turn(w, knob + 1, changes + !is_asked);
        if (came == DOES_NOT_FIT) return WANTS_MEMORY; /* and nor would a larger micro-batch */
        if (came == WANTS_MEMORY) worst = came;
        is_enough |= buys_memory && is_wanted && came == DONE;
    }
    return worst;
}

bool pt_find_layouts(pt_layout_search *search, pt_trial_runs *found, pt_error *error) {
    found->count = 0;
    walk *w = calloc(1, sizeof *w);
    if (!w) return pt_fail_memory(error);
    w->search = search;
    w->found = found;
    w->error = error;
    w->placing_work = pt_placing_work(search->model);
    w->run = search->run;
    turn(w, 0, 0);
    bool ok = !w->failed;
    pt_trainee_release(&w->trainee);
    free(w);
    return ok;
}

int pt_search_batch(const pt_training *run) {
    if (run->global_batch) return run->global_batch;
    int odd = run->micro_batch;
    while (odd % 2 == 0) odd /= 2;
    return (int)pt_min(pt_usual_batch(run) * odd, PT_MAX_SEQUENCES);
}
