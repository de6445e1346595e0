/* Which of the machine's cards a run used, and how they shared the layers. */
#include <stdlib.h>
#include <string.h>

#include "api/timed/checks.h"

static bool check_degree(const char *field, int stated, int own, pt_error *error) {
    return !stated || stated == own ||
           pt_fail(error, PT_UNSUPPORTED, "the run had a `%s` of %d, but the scenario's is %d", field, stated,
                   own);
}

/* The first name that the file gives, or "". */
static const char *first_name(const pt_stated *stated) {
    for (const pt_stated_gpu *gpu = stated->gpu; gpu < stated->gpu + stated->gpus; gpu++)
        if (*gpu->name) return gpu->name;
    return "";
}

static bool check_alike(const pt_stated *stated, const pt_hardware *hardware, pt_warnings *warnings,
                        pt_error *error) {
    const char *name = first_name(stated);
    for (const pt_stated_gpu *gpu = stated->gpu; gpu < stated->gpu + stated->gpus; gpu++)
        if (*gpu->name && strcmp(gpu->name, name) != 0)
            return pt_fail(
                error, PT_UNSUPPORTED,
                "the run was split between %s and %s; of unlike GPUs, give the first as `hardware` "
                "and the rest as `other_gpus`",
                name, gpu->name);
    bool is_named;
    return pt_check_timed_gpu(name, stated->backends, hardware, &is_named, warnings, error);
}

/* llama.cpp deals whole layers to its GPUs, unless -sm has them share each one. */
static bool count_like_cards(const pt_stated *stated, pt_setup *setup, pt_warnings *warnings,
                             pt_error *error) {
    const char *field = stated->splits_tensors ? "tensor_parallel" : "pipeline_parallel";
    int *degree = stated->splits_tensors ? &setup->degrees.tensor_parallel : &setup->pipeline_parallel;
    int devices = pt_setup_devices(setup);
    if (!stated->gpus)
        return !stated->splits_tensors || *degree > 1 ||
               pt_fail(
                   error, PT_UNSUPPORTED,
                   "-sm split each layer among GPUs that the file does not list; set `%s` to their number",
                   field);
    if (devices == stated->gpus && *degree == devices) return true;
    if (devices > 1)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the run was on %d GPU%s, which is a `%s` of %d and no other split", stated->gpus,
                       stated->gpus > 1 ? "s" : "", field, stated->gpus);
    if (!*first_name(stated))
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run was split among %d GPUs that the file does not name; if they are alike, set `%s` "
            "to %d, and otherwise give `other_gpus`",
            stated->gpus, field, stated->gpus);
    *degree = stated->gpus;
    pt_warn(warnings, "The run was split among %d GPUs, and is fitted with a `%s` of %d.", *degree, field,
            *degree);
    return true;
}

static const pt_hardware *card_at(const pt_setup *setup, int card) {
    return &setup->pools[pt_stage_place(setup, card).pool].hardware;
}

/* Of the cards that are not taken: the one of its name, else the one in its place, else the first. -1 if all
 * are taken. `unsaid` takes what is said of the cards that are only tried. */
static int likeliest_card(const pt_stated_gpu *gpu, const pt_setup *setup, const bool *is_taken,
                          pt_warnings *unsaid) {
    int found = -1;
    for (int card = 0; card < pt_setup_stages(setup); card++) {
        if (is_taken[card]) continue;
        bool is_named;
        if (pt_check_timed_gpu(gpu->name, "", card_at(setup, card), &is_named, unsaid, &(pt_error){0}) &&
            is_named)
            return card;
        if (found < 0 || card == gpu->index) found = card;
    }
    return found;
}

/* Writes the pool of each GPU that the run used. */
static bool match_cards(const pt_stated *stated, const pt_setup *setup, int *pools, pt_warnings *unsaid,
                        pt_warnings *warnings, pt_error *error) {
    bool is_taken[PT_MAX_CARDS] = {0}, is_named;
    for (int i = 0; i < stated->gpus; i++) {
        const pt_stated_gpu *gpu = &stated->gpu[i];
        int card = likeliest_card(gpu, setup, is_taken, unsaid);
        if (card < 0)
            return pt_fail(error, PT_UNSUPPORTED,
                           "the run was on %d GPUs, but with `other_gpus` there are %d", stated->gpus,
                           pt_setup_stages(setup));
        if (!pt_check_timed_gpu(gpu->name, stated->backends, card_at(setup, card), &is_named, warnings,
                                error))
            return false;
        is_taken[card] = true;
        pools[i] = pt_stage_place(setup, card).pool;
    }
    return true;
}

/* Keeps the cards that the run used, in its order. */
static bool choose_unlike_cards(const pt_stated *stated, pt_setup *setup, pt_warnings *warnings,
                                pt_error *error) {
    if (stated->splits_tensors && stated->gpus != 1)
        return pt_fail(error, PT_UNSUPPORTED,
                       "-sm split each layer among the GPUs, which is not modelled with `other_gpus`");
    if (!stated->gpus) return true;
    int pools[PT_MAX_CARDS] = {0};
    pt_warnings *unsaid = calloc(1, sizeof *unsaid);
    bool ok = (unsaid || pt_fail_memory(error)) && match_cards(stated, setup, pools, unsaid, warnings, error);
    free(unsaid);
    if (!ok) return false;
    if (pools[0])
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run's first GPU was %s, and a calibration is of the first; give that as `hardware`",
            setup->pools[pools[0]].hardware.name);
    setup->pipeline_parallel = 1;
    setup->other_gpus = stated->gpus - 1;
    memcpy(setup->other_pools, pools + 1, sizeof setup->other_pools);
    return true;
}

/* With no -ts, llama.cpp deals the layers by each card's free memory. */
static void settle_shares(const pt_stated *stated, pt_setup *setup) {
    pt_offload *o = &setup->offload;
    int cards = pt_setup_stages(setup);
    bool is_stated = stated->gpu->share > 0;
    if (is_stated || stated->deals_by_default) o->share_count = 0;
    bool is_even = !is_stated && !pt_has_host(setup) && !setup->other_gpus;
    if (o->share_count || is_even || cards == 1 || cards > PT_MAX_CARDS) return;
    o->share_count = cards;
    for (int card = 0; card < cards; card++) {
        double gib = setup->other_gpus ? card_at(setup, card)->memory_bytes / PT_GIB : 1;
        o->shares[card] = (float)(is_stated ? stated->gpu[card].share / 100.0 : gib);
    }
}

bool pt_settle_timed_cards(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    bool ok =
        check_degree("tensor_parallel", stated->tensor_parallel, setup->degrees.tensor_parallel, error) &&
        check_degree("pipeline_parallel", stated->pipeline_parallel, setup->pipeline_parallel, error) &&
        check_degree("expert_parallel", stated->expert_parallel, setup->degrees.expert_parallel, error);
    if (!ok || pt_is_on_cpu(s)) return ok;
    ok = setup->other_gpus ? choose_unlike_cards(stated, setup, warnings, error)
                           : check_alike(stated, &setup->pools[0].hardware, warnings, error) &&
                                 count_like_cards(stated, setup, warnings, error);
    if (ok) settle_shares(stated, setup);
    return ok && pt_scenario_deploy(s, error);
}
