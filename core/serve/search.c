#include "serve/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "cost/arrange.h"
#include "place/driver.h"
#include "place/obstacle.h"

/* Up to this many cards, a split by layer tries every count. */
enum { CARDS_IN_A_MACHINE = 8 };

typedef struct {
    const pt_search *search;
    pt_model *models[PT_MAX_SCHEMES]; /* by scheme, made when first needed */
    pt_packing packings[PT_MAX_SCHEMES];
    pt_candidate *found;
    int count;
} progress;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static bool is_well_measured(const pt_candidate *c) {
    return c->engine->devices_measured > 1;
}

static int by_merit(const void *left, const void *right) {
    const pt_candidate *a = left, *b = right;
    int order = b->plan.meets - a->plan.meets;
    if (!order && !a->plan.meets) order = compare_numbers(a->plan.miss, b->plan.miss);
    if (!order)
        order = compare_numbers(a->devices * a->offer->price_per_hour, b->devices * b->offer->price_per_hour);
    if (!order) order = compare_numbers(a->devices, b->devices);
    if (!order) order = a->plan.is_tight - b->plan.is_tight;
    if (!order) order = is_well_measured(b) - is_well_measured(a);
    /* Without prices, the smaller device stands for the cheaper. */
    if (!order) order = compare_numbers(a->offer->hardware.memory_bytes, b->offer->hardware.memory_bytes);
    if (!order) order = compare_numbers(a->plan.serving.per_token_seconds, b->plan.serving.per_token_seconds);
    return order;
}

/* NULL when out of memory. */
static const pt_model *model_in(progress *p, int scheme) {
    if (p->models[scheme]) return p->models[scheme];
    p->models[scheme] = pt_model_copy(p->search->model);
    if (!p->models[scheme]) return NULL;
    pt_model_quantise(p->models[scheme], scheme);
    p->packings[scheme] = pt_model_packing(p->models[scheme]);
    return p->models[scheme];
}

/* Only a lone card is tried with the host: the search would take minutes with every split. */
static bool takes_host(const pt_search *search, const pt_setup *setup) {
    const pt_pool *pool = pt_main_pool(setup);
    return search->host && pool->engine.traits == search->host->engine.traits &&
           pt_is_card(&pool->hardware) && pt_setup_devices(setup) == 1;
}

/* Fills in the candidate's plan. Refuses a split that the model or the engine does not allow. */
static bool try_split(const pt_search *search, const pt_model *model, pt_candidate *trial, pt_error *error) {
    pt_setup setup = search->setup;
    setup.pools[0].hardware = trial->offer->hardware;
    setup.pools[0].engine = *trial->engine;
    if (search->leaves_cache_open) setup.kv.type = pt_engine_cache(trial->engine->traits, model);
    setup.degrees = (pt_degrees){trial->tensor_parallel, trial->expert_parallel, .data_parallel = 1};
    setup.pipeline_parallel = trial->pipeline_parallel;
    trial->has_host = takes_host(search, &setup);
    if (trial->has_host) setup.pools[PT_HOST_POOL] = *search->host;
    pt_deployment deployment;
    bool ok = pt_arrange(&deployment, model, &setup, &search->workload, error);
    if (ok && *deployment.placement.obstacle) {
        pt_warn(search->obstacles, "Some set-ups are left out: %s.", deployment.placement.obstacle);
        ok = pt_fail(error, PT_UNSUPPORTED, "%s", deployment.placement.obstacle);
    }
    ok = ok && pt_plan_capacity(&deployment, search->workload, &search->targets, &trial->plan, error);
    trial->devices = (int64_t)trial->plan.replicas * pt_setup_devices(&setup);
    pt_deployment_release(&deployment);
    return ok;
}

/* Splits each layer as widely as the engine, a node and the model's heads allow; stages make up the rest.
 * Leaves `best` alone if no split is allowed, and fails only for lack of memory. */
static bool try_devices(const pt_search *search, const pt_model *model, pt_candidate trial, int devices,
                        pt_candidate *best, pt_error *error) {
    int widest = trial.engine->traits->splits_by_layer ? 1 : pt_hardware_node_devices(&trial.offer->hardware);
    for (int across = (int)pt_min(devices, widest); across >= 1; across--) {
        if (devices % across) continue;
        trial.tensor_parallel = across;
        /* Published fp8 checkpoints are mostly scaled by blocks, and whole experts suit any. */
        trial.expert_parallel = pt_cuts_fp8_experts(model, across) ? across : 1;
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

static int most_devices(const pt_search *search, const pt_hardware *hardware) {
    return hardware->link_bytes_per_s > 0 ? search->max_devices : 1;
}

static bool add_best_split(progress *p, const pt_model *model, pt_candidate trial, pt_error *error) {
    const pt_hardware *hardware = &trial.offer->hardware;
    int most = most_devices(p->search, hardware);
    double weight_bytes = pt_model_total(model).weight_bytes;
    pt_candidate best = {0};
    for (int devices = 1; devices <= most; devices = next_count(trial.engine->traits, devices)) {
        if (best.plan.meets && best.devices <= devices) break;
        /* The largest counts are tried even if the weights do not fit, to say how near they come. */
        double host_bytes = p->search->host && devices == 1 ? p->search->host->hardware.memory_bytes : 0;
        if (devices * hardware->memory_bytes + host_bytes < weight_bytes && 2 * devices <= most) continue;
        if (!try_devices(p->search, model, trial, devices, &best, error)) return false;
    }
    if (best.devices) p->found[p->count++] = best;
    return true;
}

static bool try_offer(progress *p, const pt_offer *offer, pt_error *error) {
    const pt_search *search = p->search;
    const char *const *usual = offer->engines[PT_PACKING_PLAIN].traits->planned_schemes;
    bool is_asked = search->scheme_count > 0;
    double own_bytes = INFINITY;
    for (int i = 0; is_asked ? i < search->scheme_count : usual[i] != NULL; i++) {
        int scheme = is_asked ? search->schemes[i] : pt_name_index(pt_scheme_names, usual[i]);
        if (!pt_model_check_scheme(search->model, scheme, error)) return false;
        const pt_model *model = model_in(p, scheme);
        if (!model) return pt_fail_memory(error);
        pt_candidate trial = {offer, .engine = &offer->engines[p->packings[scheme]]};
        trial.scheme = pt_engine_scheme(trial.engine->traits, model, scheme);
        model = model_in(p, trial.scheme);
        if (!model) return pt_fail_memory(error);

        double bytes = pt_model_total(model).weight_bytes;
        if (!is_asked && bytes > PT_WORTHWHILE_SHRINKAGE * own_bytes) continue;
        int before = p->count;
        if (!add_best_split(p, model, trial, error)) return false;
        if (i == 0 && p->count > before) own_bytes = bytes;
    }
    return true;
}

/* As if every count of devices were tried, and each were split into stages. */
static double splits_work(const pt_search *search, pt_model_bulk model, const pt_engine_traits *traits,
                          int most) {
    pt_setup setup = search->setup;
    double work = 0;
    for (int devices = 1; devices <= most; devices = next_count(traits, devices)) {
        setup.pipeline_parallel = devices;
        pt_effort effort = pt_effort_of(model, &setup, &search->workload);
        work += effort.deploying + pt_capacity_work(&effort);
    }
    return work;
}

static int count_schemes(const pt_search *search, const pt_offer *offer) {
    if (search->scheme_count) return search->scheme_count;
    int count = 0;
    while (offer->engines[PT_PACKING_PLAIN].traits->planned_schemes[count]) count++;
    return count;
}

/* For one format on one card. Unasked, a card is tried in its usual engine's formats. */
static double host_work(const pt_search *search, pt_model_bulk model, const pt_offer *offer) {
    if (!search->host || !pt_is_card(&offer->hardware)) return 0;
    bool is_usual = offer->engines[PT_PACKING_PLAIN].traits == search->host->engine.traits;
    if (!is_usual && !search->scheme_count) return 0;
    pt_effort effort = pt_effort_with_choices(pt_effort_of(model, &search->setup, &search->workload), 1);
    return effort.deploying + pt_capacity_work(&effort);
}

double pt_search_work(const pt_search *search) {
    pt_model_bulk model = pt_bulk_of(search->model);
    double work = 0;
    for (const pt_offer *offer = search->offers; offer < search->offers + search->offer_count; offer++) {
        int most = most_devices(search, &offer->hardware);
        double dearest = 0;
        for (pt_packing packing = 0; packing < PT_PACKING_COUNT; packing++)
            dearest = fmax(dearest, splits_work(search, model, offer->engines[packing].traits, most));
        work += count_schemes(search, offer) * (dearest + host_work(search, model, offer));
    }
    return work;
}

bool pt_search_setups(const pt_search *search, pt_candidate *found, int *count, pt_error *error) {
    progress p = {.search = search, .found = found};
    bool ok = true;
    for (int i = 0; ok && i < search->offer_count; i++)
        ok = search->may_go_on(search->context, error) && try_offer(&p, &search->offers[i], error);
    for (int scheme = 0; scheme < PT_MAX_SCHEMES; scheme++) pt_model_free(p.models[scheme]);
    qsort(found, (size_t)p.count, sizeof *found, by_merit);
    *count = p.count;
    return ok;
}
