/* The ways of offloading form a ladder. Rung 0 has everything on the cards; each further one moves a layer's
 * experts to the host, and when those are gone, a whole layer. Experts go first because a token reads few of
 * them. The cards need less at every rung, so the first that fits is found by bisection.
 *
 * A rung fits if every card has 1 GiB free, as with llama.cpp's --fit. That margin is given up if the whole
 * model then fits on the cards, if nothing else fits, or if the user set the memory fraction. A host with
 * more bandwidth than a card is also tried with all the experts, and with everything. Of the micro-batches
 * that the prompts can fill, the one that ends the request soonest is taken. */
#include "cost/arrange.h"

#include <stdlib.h>

#include "cost/estimate.h"
#include "place/deal.h"
#include "place/defaults.h"

/* Beyond this, a micro-batch gains little and its buffers crowd out layers. */
enum { LARGEST_CHUNK_TOKENS = 4096 };

/* A plainer set-up is kept unless another takes less than this share of its time. */
static const double WORTHWHILE_TIME = 0.98;

typedef struct {
    const pt_model *model;
    const pt_setup *asked;
    int expert_rungs, last_rung;
    pt_dealing dealing;
    pt_setup trial;
    pt_placement placed; /* the last trial */
    pt_error *error;
    bool failed;
} ladder;

static bool leaves_layers(const pt_setup *setup) {
    const pt_offload *o = &setup->offload;
    return pt_has_host(setup) && (o->gpu_layers == PT_OPEN || o->cpu_moe_layers == PT_OPEN);
}

/* Like cards with no host keep the even split that the engine makes unasked. */
static bool leaves_split(const pt_setup *setup) {
    int cards = pt_setup_stages(setup);
    return (pt_has_host(setup) || setup->other_gpus) && cards > 1 && cards <= PT_MAX_CARDS &&
           !setup->offload.share_count;
}

bool pt_leaves_choices(const pt_setup *setup) {
    return (leaves_layers(setup) || leaves_split(setup)) && pt_main_pool(setup)->hardware.memory_bytes > 0;
}

static void start(ladder *l, const pt_model *model, const pt_setup *asked, pt_error *error) {
    *l = (ladder){.model = model, .asked = asked, .trial = *asked, .error = error};
    if (!pt_has_host(asked)) return;
    if (asked->offload.cpu_moe_layers == PT_OPEN && pt_has_routed_experts(model))
        l->expert_rungs = model->layer_count;
    l->last_rung = l->expert_rungs + (asked->offload.gpu_layers == PT_OPEN ? model->layer_count + 1 : 0);
}

static bool place_trial(ladder *l) {
    pt_placement_release(&l->placed);
    l->failed = l->failed || !pt_place_model(&l->placed, l->model, &l->trial, l->error);
    return !l->failed;
}

/* Places a rung, and says whether every card then has its bytes to spare. */
static bool climb(ladder *l, int rung, const pt_workload *workload) {
    pt_offload *o = &l->trial.offload;
    *o = l->asked->offload;
    if (o->cpu_moe_layers == PT_OPEN) o->cpu_moe_layers = (int)pt_min(rung, l->expert_rungs);
    if (o->gpu_layers == PT_OPEN)
        o->gpu_layers = l->model->layer_count + 1 - (int)pt_max(rung - l->expert_rungs, 0);
    if (!place_trial(l)) return false;
    if (leaves_split(l->asked)) {
        pt_deal_layers(&l->placed, workload, &l->dealing, o);
        if (!place_trial(l)) return false;
    }
    for (int card = 0; card < pt_setup_stages(l->asked); card++) {
        pt_memory memory = pt_memory_at(&l->placed, workload, l->placed.sites[card]);
        if (memory.total_bytes + l->dealing.spare_bytes > memory.taken.budget_bytes) return false;
    }
    return true;
}

/* Or the last, if none fits. Rung 0 is tried apart, since the others also need a buffer for uploads. */
static int first_rung_that_fits(ladder *l, const pt_workload *workload) {
    if (!l->last_rung || climb(l, 0, workload)) return 0;
    int too_low = 0, fits = l->last_rung;
    while (fits - too_low > 1) {
        int middle = (too_low + fits) / 2;
        if (climb(l, middle, workload))
            fits = middle;
        else
            too_low = middle;
    }
    return fits;
}

typedef struct {
    pt_offload offload;
    int rung, chunk_tokens;
    double seconds; /* 0: none was tried */
    bool fits;
} choice;

/* Of the whole request, with every token decoded at the context that is asked about. */
static double request_seconds(ladder *l, const pt_workload *workload) {
    pt_deployment d = {.placement = l->placed};
    double seconds = INFINITY;
    if (pt_expand(&d.placement, &d.ops))
        seconds = pt_phase_cost(&d, workload, PT_PHASE_PREFILL, NULL).seconds +
                  (workload->output_tokens - 1) * pt_phase_cost(&d, workload, PT_PHASE_DECODE, NULL).seconds;
    else
        l->failed = !pt_fail_memory(l->error);
    free(d.ops.at);
    return seconds;
}

/* Datasheets do not say which card is the faster at this work, so each kind is timed on all of it. */
static void rank_cards(ladder *l, const pt_workload *workload) {
    const pt_setup *asked = l->asked;
    if (!asked->other_gpus || !leaves_split(asked)) return;
    for (int card = asked->pipeline_parallel - 1; card < pt_setup_stages(asked); card++) {
        l->trial.offload = (pt_offload){.gpu_layers = PT_OPEN, .share_count = pt_setup_stages(asked)};
        l->trial.offload.shares[card] = 1;
        if (place_trial(l))
            l->dealing.seconds[pt_stage_place(asked, card).pool] = request_seconds(l, workload);
    }
}

static void consider(ladder *l, int rung, const pt_workload *workload, choice *best) {
    bool fits = climb(l, rung, workload);
    if (l->failed) return;
    pt_memory memory = pt_memory_of(&l->placed, workload);
    fits &= pt_has_room(&memory);
    if (!fits && best->seconds > 0) return;
    double seconds = request_seconds(l, workload);
    if (best->fits && seconds > WORTHWHILE_TIME * best->seconds) return;
    *best = (choice){l->trial.offload, rung, l->trial.chunk_tokens, seconds, fits};
}

static bool host_may_be_faster(const pt_setup *setup) {
    for (int card = 0; card < pt_setup_stages(setup); card++)
        if (setup->pools[PT_HOST_POOL].hardware.bytes_per_s >
            setup->pools[pt_stage_place(setup, card).pool].hardware.bytes_per_s)
            return true;
    return false;
}

/* A larger micro-batch uploads the host's weights less often, but leaves the cards less room for them. */
static bool grow_chunk(ladder *l, const pt_workload *workload) {
    int chunk = l->trial.chunk_tokens;
    bool is_open = !l->asked->chunk_tokens && l->asked->offload.gpu_layers == PT_OPEN &&
                   l->asked->offload.cpu_moe_layers == PT_OPEN;
    if (!is_open || chunk >= LARGEST_CHUNK_TOKENS ||
        chunk >= (double)workload->batch * workload->prompt_tokens)
        return false;
    l->trial.chunk_tokens *= 2;
    return true;
}

static void reset_chunk(ladder *l) {
    l->trial.chunk_tokens =
        l->asked->chunk_tokens ? l->asked->chunk_tokens : pt_default_chunk(pt_main_pool(l->asked));
}

static void choose(ladder *l, const pt_workload *workload, choice *best) {
    reset_chunk(l);
    int rung;
    do {
        rung = first_rung_that_fits(l, workload);
        consider(l, rung, workload, best);
        if (!host_may_be_faster(l->asked)) continue;
        if (rung < l->expert_rungs) consider(l, l->expert_rungs, workload, best);
        if (rung < l->last_rung) consider(l, l->last_rung, workload, best);
    } while (rung > 0 && best->fits && grow_chunk(l, workload));
}

/* A model that fits the cards only narrowly still stays there: naming a host must not slow it. */
static choice choose_with_margin(ladder *l, const pt_workload *workload) {
    const pt_pool *pool = pt_main_pool(l->asked);
    const pt_allocator *a = pt_allocator_of(pool);
    choice best = {0};
    rank_cards(l, workload);
    l->dealing.spare_bytes = a && pool->memory_fraction == 0 ? a->error_gib * PT_GIB : 0;
    choose(l, workload, &best);
    if (l->dealing.spare_bytes == 0) return best;
    l->dealing.spare_bytes = 0;
    if (!best.fits) {
        choose(l, workload, &best);
    } else if (best.rung > 0) {
        reset_chunk(l);
        consider(l, 0, workload, &best);
    }
    return best;
}

bool pt_arrange(pt_deployment *d, const pt_model *model, const pt_setup *setup, const pt_workload *workload,
                pt_error *error) {
    if (!pt_leaves_choices(setup)) return pt_deploy(d, model, setup, error);
    ladder l;
    start(&l, model, setup, error);
    choice best = choose_with_margin(&l, workload);
    pt_placement_release(&l.placed);
    *d = (pt_deployment){0};
    l.trial.offload = best.offload;
    l.trial.chunk_tokens = best.chunk_tokens;
    if (l.failed || !pt_deploy(d, model, &l.trial, error)) return false;
    d->asked = setup;
    return true;
}

bool pt_rearrange(pt_deployment *d, const pt_workload *workload, pt_error *error) {
    const pt_setup *asked = d->asked;
    const pt_model *model = d->placement.model;
    if (!asked) return true;
    pt_deployment_release(d);
    return pt_arrange(d, model, asked, workload, error);
}

/* The first rung that the cards can hold asks least of the host, so if any fits, that one does. */
static pt_memory least_memory(void *context, const pt_workload *workload) {
    ladder *l = context;
    rank_cards(l, workload);
    climb(l, first_rung_that_fits(l, workload), workload);
    return l->failed ? (pt_memory){0} : pt_memory_of(&l->placed, workload);
}

bool pt_find_capacity(const pt_deployment *d, const pt_workload *workload, pt_capacity *batch,
                      pt_capacity *context, pt_error *error) {
    const pt_placement *p = &d->placement;
    ladder l;
    start(&l, p->model, d->asked ? d->asked : &p->setup, error);
    pt_sizer sizer = d->asked ? (pt_sizer){least_memory, &l} : pt_as_placed(p);
    if (batch) *batch = pt_max_batch(p, sizer, workload);
    if (context) *context = pt_max_context(p, sizer, workload);
    pt_placement_release(&l.placed);
    return !l.failed;
}
