/* The nearest runs that work. Each is the best that a search found, after one kind of change. */
#include <stdlib.h>

#include "api/training/results.h"
#include "base/names.h"
#include "place/driver.h"

/* For all the searches together. What they have found by then is still a run that works. */
enum { REMEDY_WORK = 400000 };

#define NARROW_WEIGHTS "nf4"

typedef struct {
    pt_out *out;
    const pt_training_question *question;
    pt_layout_search search;
    pt_trial_runs found;
    pt_error *error;
    bool failed, has_offered;
    bool mends_bubble;
} helper;

/* A speed that is pushed above the peak has no bubble to fear, but that is no way to mend one. */
static double busy_share(const helper *h, const pt_training *run) {
    double hfu = pt_claimed_hfu(h->question, run);
    return h->mends_bubble ? hfu : pt_busy_share(hfu);
}

/* Says whether some layout of the run works, and if so writes the nearest. */
static bool offer(helper *h, const char *kind, pt_training run, const char *weights) {
    h->search.run = run;
    for (run.recompute = 0; run.recompute <= PT_RECOMPUTE_FULL; run.recompute++)
        h->search.busy_shares[run.recompute] = busy_share(h, &run);
    h->failed = h->failed || !pt_find_layouts(&h->search, &h->found, h->error);
    if (h->failed || !h->found.count) return false;
    h->has_offered = true;
    const pt_trial_run *t = &h->found.at[0];
    pt_out_object(h->out, NULL);
    pt_out_plain(h->out, "kind", kind);
    pt_write_run_changes(h->out, h->question, &t->run, weights);
    pt_out_number(h->out, "tokens_per_s", t->tokens_per_s);
    pt_out_number(h->out, "total_bytes", t->memory.total_bytes);
    pt_out_number(h->out, "host_bytes", t->memory.host_bytes);
    pt_out_end(h->out);
    return true;
}

/* The least batch, from the run's own up, that keeps its replicas and its stages busy enough. At the limit,
 * it is the one below. */
static pt_training with_whole_batch(const helper *h, pt_training run) {
    int64_t batch = pt_whole_batch(&run, run.global_batch);
    if (batch > PT_MAX_SEQUENCES) batch -= pt_whole_batch(&run, 1);
    for (; batch > 0 && batch <= PT_MAX_SEQUENCES; batch *= 2) {
        run.global_batch = (int)batch;
        if (!(pt_schedule_obstacles(h->search.cluster, &run, busy_share(h, &run)) & PT_BATCH_OBSTACLES))
            break;
    }
    return run;
}

static void offer_more_devices(helper *h, pt_training run) {
    do run.devices *= 2;
    while (run.devices <= PT_MAX_SEARCHED_DEVICES && !offer(h, "devices", run, NULL));
}

static void offer_offload(helper *h, pt_training run) {
    if (!pt_is_card(&h->search.cluster->device)) return;
    do run.offload++;
    while (run.offload <= PT_OFFLOAD_ALL && !offer(h, "offload", run, NULL));
}

/* Frozen weights stay as the checkpoint has them, unless `weights` names a format. */
static bool offer_frozen(helper *h, pt_training run, const char *weights) {
    const pt_scenario *s = h->question->scenario;
    int scheme = weights ? pt_name_index(pt_scheme_names, weights) : s->given.weights;
    pt_model *frozen = h->failed ? NULL : pt_training_model(s, &run, scheme, h->error);
    if (!frozen) {
        h->failed = h->failed || h->error->kind == PT_INTERNAL;
        return false;
    }
    h->search.model = frozen;
    bool works = offer(h, "lora", run, weights);
    h->search.model = s->model;
    pt_model_free(frozen);
    return works;
}

static void offer_lora(helper *h, pt_training run) {
    if (run.trained == PT_TRAIN_ALL) {
        run.trained = PT_TRAIN_LORA;
        if (offer_frozen(h, run, NULL)) return;
    }
    offer_frozen(h, run, NARROW_WEIGHTS);
}

/* Only if these devices cannot train the model as it is, does anything else change. */
static void offer_all(helper *h, unsigned obstacles) {
    pt_training run = h->question->run;
    if (obstacles >> PT_OBSTACLE_PRECISION & 1) run.precision = pt_name_index(pt_precision_names, "bf16");
    if (obstacles >> PT_OBSTACLE_HOST_MEMORY & 1) run.offload = PT_OFFLOAD_NONE;
    bool mends_batch = obstacles & PT_BATCH_OBSTACLES;
    pt_training whole = mends_batch ? with_whole_batch(h, run) : run;
    bool works = mends_batch && offer(h, "batch", whole, NULL);
    if (offer(h, "layout", run, NULL) || works) return;
    offer_more_devices(h, whole);
    offer_offload(h, whole);
    offer_lora(h, whole);
}

bool pt_write_training_remedies(pt_out *out, pt_training_question *q, unsigned obstacles, pt_error *error) {
    pt_out_array(out, "remedies");
    bool ok = true;
    if (obstacles) {
        helper *h = calloc(1, sizeof *h);
        if (!h) return pt_fail_memory(error);
        h->out = out, h->question = q, h->error = error;
        h->mends_bubble = obstacles >> PT_OBSTACLE_BUBBLE & 1;
        h->search = (pt_layout_search){q->scenario->model, &q->cluster, .stays_near = true, .limit = 1,
                                       .work_left = REMEDY_WORK};
        pt_turn_end(&q->scenario->turn);
        h->failed = !pt_turn_take(&q->scenario->turn, REMEDY_WORK, "", error);
        if (!h->failed) offer_all(h, obstacles);
        if (!h->has_offered)
            pt_warn(&q->scenario->warnings,
                    "No other layout, number of these devices, offload or LoRA was found that works.");
        ok = !h->failed;
        free(h);
    }
    pt_out_end(out);
    return ok;
}
