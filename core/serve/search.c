#include "serve/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "model/quantise.h"

/* Up to this many cards, a split by layer tries every count. */
enum { CARDS_IN_A_MACHINE = 8 };

typedef struct {
    const pt_search *search;
    pt_model *models[PT_MAX_SCHEMES]; /* by scheme, made when first needed */
    pt_candidate *found;
    int count;
} progress;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static bool is_well_measured(const pt_candidate *c) {
    return c->offer->pool.engine.devices_measured > 1;
}

static int by_merit(const void *left, const void *right) {
    const pt_candidate *a = left, *b = right;
    int order = b->plan.meets - a->plan.meets;
    if (!order && !a->plan.meets) order = compare_numbers(a->plan.miss, b->plan.miss);
    if (!order)
        order = compare_numbers(a->devices * a->offer->price_per_hour, b->devices * b->offer->price_per_hour);
    if (!order) order = compare_numbers(a->devices, b->devices);
    if (!order) order = is_well_measured(b) - is_well_measured(a);
    /* Without prices, the smaller device stands for the cheaper. */
    if (!order)
        order = compare_numbers(a->offer->pool.hardware.memory_bytes, b->offer->pool.hardware.memory_bytes);
    if (!order) order = compare_numbers(a->plan.serving.per_token_seconds, b->plan.serving.per_token_seconds);
    return order;
}

/* NULL when out of memory. */
static const pt_model *model_in(progress *p, int scheme) {
    if (p->models[scheme]) return p->models[scheme];
    p->models[scheme] = pt_model_copy(p->search->model);
    if (p->models[scheme]) pt_model_quantise(p->models[scheme], scheme);
    return p->models[scheme];
}

/* Fills in the candidate's plan. Refuses a split that the model does not allow. */
static bool try_split(const pt_search *search, const pt_model *model, pt_candidate *trial, pt_error *error) {
    pt_setup setup = search->setup;
    setup.pools[0] = trial->offer->pool;
    setup.degrees = (pt_degrees){trial->tensor_parallel, .expert_parallel = 1, .data_parallel = 1};
    setup.pipeline_parallel = trial->pipeline_parallel;
    pt_deployment deployment;
    bool ok = pt_deploy(&deployment, model, &setup, error);
    if (ok) {
        trial->plan = pt_plan_capacity(&deployment, search->workload, &search->targets);
        trial->devices = (int64_t)trial->plan.replicas * pt_setup_devices(&setup);
    }
    pt_deployment_release(&deployment);
    return ok;
}

/* Splits each layer as widely as the engine, a node and the model's heads allow; stages make up the rest.
 * Leaves `best` alone if no split is allowed, and fails only for lack of memory. */
static bool try_devices(const pt_search *search, const pt_model *model, pt_candidate trial, int devices,
                        pt_candidate *best, pt_error *error) {
    const pt_pool *pool = &trial.offer->pool;
    int widest = pool->engine.traits->splits_by_layer ? 1 : pt_hardware_node_devices(&pool->hardware);
    for (int across = (int)pt_min(devices, widest); across >= 1; across--) {
        if (devices % across) continue;
        trial.tensor_parallel = across;
        trial.pipeline_parallel = devices / across;
        if (try_split(search, model, &trial, error)) {
            if (!best->devices || by_merit(&trial, best) < 0) *best = trial;
            return true;
        }
        if (error->kind == PT_INTERNAL) return false;
    }
    return true;
}

static int next_count(const pt_engine_traits *traits, int devices) {
    return traits->splits_by_layer && devices < CARDS_IN_A_MACHINE ? devices + 1 : 2 * devices;
}

static bool add_best_split(progress *p, const pt_model *model, pt_candidate trial, pt_error *error) {
    const pt_pool *pool = &trial.offer->pool;
    int most = pool->hardware.link_bytes_per_s > 0 ? p->search->max_devices : 1;
    double weight_bytes = pt_model_total(model).weight_bytes;
    pt_candidate best = {0};
    for (int devices = 1; devices <= most; devices = next_count(pool->engine.traits, devices)) {
        if (best.plan.meets && best.devices <= devices) break;
        /* The largest counts are tried even if the weights do not fit, to say how near they come. */
        if (devices * pt_budget_bytes(pool) < weight_bytes && 2 * devices <= most) continue;
        if (!try_devices(p->search, model, trial, devices, &best, error)) return false;
    }
    if (best.devices) p->found[p->count++] = best;
    return true;
}

static bool try_offer(progress *p, const pt_offer *offer, pt_error *error) {
    const pt_search *search = p->search;
    const pt_engine_traits *traits = offer->pool.engine.traits;
    bool is_asked = search->scheme_count > 0;
    double own_bytes = INFINITY;
    for (int i = 0; is_asked ? i < search->scheme_count : traits->planned_schemes[i] != NULL; i++) {
        int scheme =
            is_asked ? search->schemes[i] : pt_name_index(pt_scheme_names, traits->planned_schemes[i]);
        const pt_model *model = model_in(p, scheme);
        if (!model) return pt_fail_memory(error);
        scheme = pt_engine_scheme(traits, model, scheme);
        model = model_in(p, scheme);
        if (!model) return pt_fail_memory(error);

        double bytes = pt_model_total(model).weight_bytes;
        if (!is_asked && bytes > PT_WORTHWHILE_SHRINKAGE * own_bytes) continue;
        if (i == 0) own_bytes = bytes;
        if (!add_best_split(p, model, (pt_candidate){.offer = offer, .scheme = scheme}, error)) return false;
    }
    return true;
}

bool pt_search_setups(const pt_search *search, pt_candidate *found, int *count, pt_error *error) {
    progress p = {.search = search, .found = found};
    bool ok = true;
    for (int i = 0; ok && i < search->offer_count; i++) ok = try_offer(&p, &search->offers[i], error);
    for (int scheme = 0; scheme < PT_MAX_SCHEMES; scheme++) pt_model_free(p.models[scheme]);
    qsort(found, (size_t)p.count, sizeof *found, by_merit);
    *count = p.count;
    return ok;
}
