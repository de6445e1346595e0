#include "serve/plan/workshop.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "cost/arrange.h"
#include "place/driver.h"
#include "serve/traffic/recording.h"
#include "serve/traffic/station.h"

/* Beyond this, waits grow steeply however good the forecast is. */
static const double MOST_UTILISATION = 0.85;

void pt_workshop_release(pt_workshop *shop) {
    for (pt_stock *stock = shop->stock; stock < shop->stock + PT_MAX_SCHEMES; stock++) {
        pt_model_free(stock->model);
        pt_model_free(stock->draft);
    }
}

bool pt_workshop_goes_on(pt_workshop *shop) {
    shop->failed = shop->failed || !shop->search->may_go_on(shop->search->context, shop->error);
    return pt_workshop_is_open(shop);
}

void *pt_workshop_check(pt_workshop *shop, void *memory) {
    if (!memory) shop->failed = !pt_fail_memory(shop->error);
    return memory;
}

static pt_model *copy_in(pt_workshop *shop, const pt_model *model, int scheme) {
    shop->failed = shop->failed || !pt_model_check_scheme(model, scheme, shop->error);
    pt_model *copy = shop->failed ? NULL : pt_workshop_check(shop, pt_model_copy(model));
    if (copy && !copy->is_draft_head) pt_model_quantise(copy, scheme);
    return copy;
}

/* NULL after a failure. */
static const pt_stock *stock_in(pt_workshop *shop, int scheme) {
    pt_stock *stock = &shop->stock[scheme];
    if (shop->failed) return NULL;
    if (stock->model) return stock;
    const pt_model *draft = shop->search->setup.speculation.model;
    stock->model = copy_in(shop, shop->search->model, scheme);
    if (draft) stock->draft = copy_in(shop, draft, scheme);
    if (shop->failed) return NULL;
    stock->packing = pt_model_packing(stock->model);
    stock->bulk = pt_bulk_of(stock->model);
    stock->weight_bytes = pt_model_total(stock->model).weight_bytes;
    return stock;
}

int pt_list_teams(pt_workshop *shop, const pt_offer *offer, pt_team teams[PT_MAX_TRIED_SCHEMES]) {
    const pt_search *search = shop->search;
    const char *const *usual = offer->engines[PT_PACKING_PLAIN].traits->planned_schemes;
    bool is_asked = search->scheme_count > 0;
    double own_bytes = INFINITY;
    int count = 0;
    for (int i = 0; is_asked ? i < search->scheme_count : usual[i] != NULL; i++) {
        int scheme = is_asked ? search->schemes[i] : pt_name_index(pt_scheme_names, usual[i]);
        const pt_stock *stock = stock_in(shop, scheme);
        if (!stock) return 0;
        pt_team team = {offer, stock->packing, .replicas = 1};
        const pt_engine_traits *traits = pt_team_engine(&team)->traits;
        team.scheme = pt_engine_scheme(traits, stock->model, scheme);
        stock = stock_in(shop, team.scheme);
        if (!stock) return 0;

        if (!is_asked && stock->weight_bytes > PT_WORTHWHILE_SHRINKAGE * own_bytes) continue;
        if (i == 0 && traits->loads >> stock->packing & 1) own_bytes = stock->weight_bytes;
        teams[count++] = team;
    }
    return count;
}

/* Only a lone card is tried with the host: the search would take minutes with every split. */
static bool takes_host(const pt_search *search, const pt_team *team) {
    return search->host && pt_team_engine(team)->traits == search->host->engine.traits &&
           pt_is_card(&team->offer->hardware) && pt_layout_devices(team->layout) == 1;
}

bool pt_is_worker_barred(const pt_workshop *shop, pt_worker_layout layout) {
    return shop->barred && shop->barred->ways & pt_ways_of(layout);
}

bool pt_is_fleet_barred(const pt_workshop *shop, pt_worker_layout decode, pt_worker_layout prefill) {
    const pt_barred *barred = shop->barred;
    if (!barred) return false;
    for (int i = 0; i < barred->count; i++)
        if (pt_is_split_alike(decode, barred->fleets[i].decode) &&
            pt_is_split_alike(prefill, barred->fleets[i].prefill))
            return true;
    return pt_layout_devices(prefill) && barred->ways >> PT_BY_PHASE & 1;
}

bool pt_may_hold_weights(const pt_workshop *shop, const pt_team *team) {
    double bytes = pt_layout_devices(team->layout) * team->offer->hardware.memory_bytes;
    if (takes_host(shop->search, team)) bytes += shop->search->host->hardware.memory_bytes;
    return bytes >= shop->stock[team->scheme].weight_bytes;
}

double pt_planned_utilisation(const pt_team *team, bool has_users) {
    return fmin(MOST_UTILISATION, has_users ? 1 : 1 / pt_team_engine(team)->bands[PT_FIGURE_PER_TOKEN]);
}

double pt_worker_cost(const pt_team *team) {
    double price = team->offer->price_per_hour;
    return pt_layout_devices(team->layout) * (price > 0 ? price : 1);
}

double pt_candidate_cost(const pt_candidate *c) {
    double prefill = c->prefill.offer ? c->prefill.replicas * pt_worker_cost(&c->prefill) : 0;
    return c->decode.replicas * pt_worker_cost(&c->decode) + prefill;
}

static void set_up(const pt_search *search, const pt_stock *stock, pt_specimen *w) {
    pt_setup *setup = &w->setup;
    pt_worker_layout layout = w->team.layout;
    *setup = search->setup;
    setup->pools[0].hardware = w->team.offer->hardware;
    setup->pools[0].engine = *pt_team_engine(&w->team);
    if (search->leaves_cache_open)
        setup->kv.type = pt_engine_cache(setup->pools[0].engine.traits, stock->model);
    setup->degrees = (pt_degrees){layout.tensor_parallel, layout.expert_parallel, .data_parallel = 1};
    setup->pipeline_parallel = layout.pipeline_parallel;
    setup->data_parallel_attention = layout.data_parallel_attention;
    setup->speculation.draft_tokens = layout.draft_tokens;
    setup->speculation.model = stock->draft;
    if (w->only_prefills) setup->max_sequences = 0;
    if (takes_host(search, &w->team)) setup->pools[PT_HOST_POOL] = *search->host;
}

pt_specimen *pt_specimen_new(pt_workshop *shop, const pt_team *team, bool only_prefills,
                             pt_warnings *obstacles) {
    const pt_stock *stock = &shop->stock[team->scheme];
    const pt_workload *workload = &shop->search->demand.workload;
    pt_specimen *w = shop->failed ? NULL : pt_workshop_check(shop, malloc(sizeof *w));
    if (!w) return NULL;
    *w = (pt_specimen){*team, .only_prefills = only_prefills, .room = PT_OPEN};
    set_up(shop->search, stock, w);
    w->effort = pt_effort_of(stock->bulk, &w->setup, workload);
    shop->work_left -= w->effort.deploying;
    const char *obstacle = w->deployment.placement.obstacle;
    if (!pt_arrange(&w->deployment, stock->model, &w->setup, workload, shop->error))
        shop->failed = shop->error->kind == PT_INTERNAL;
    else if (!*obstacle)
        return w;
    else if (obstacles)
        pt_warn(obstacles, "Some set-ups are left out: %s.", obstacle);
    pt_specimen_free(w);
    return NULL;
}

void pt_specimen_free(pt_specimen *w) {
    if (w) pt_deployment_release(&w->deployment);
    free(w);
}

pt_memory pt_specimen_memory(pt_workshop *shop, const pt_specimen *w) {
    pt_workload workload = pt_lengths_of(&shop->search->demand).longest;
    if (w->only_prefills) workload = pt_prefill_workload(workload);
    shop->work_left -= w->effort.sizing;
    return pt_serving_memory(&w->deployment, &workload);
}

int pt_specimen_room(pt_workshop *shop, pt_specimen *w) {
    if (shop->failed) return 0;
    if (w->room != PT_OPEN) return w->room;
    w->room = 0;
    if (!pt_specimen_arrange(shop, w, 1) || !pt_specimen_memory(shop, w).fits) return 0;
    shop->work_left -= w->effort.fitting;
    shop->failed = !pt_arranged_room(&w->deployment, &shop->search->demand.workload, &w->room, shop->error);
    return shop->failed ? 0 : w->room;
}

int pt_specimen_seats(pt_workshop *shop, pt_specimen *w, bool has_users) {
    int room = pt_specimen_room(shop, w);
    return has_users || !room ? room : (int)pt_min(room, pt_most_sequences(&w->deployment, 0));
}

bool pt_specimen_arrange(pt_workshop *shop, pt_specimen *w, int running) {
    if (!w->deployment.asked || w->placed_for == running) return !shop->failed;
    pt_workload start = pt_serving_start(pt_lengths_of(&shop->search->demand).longest, running);
    w->placed_for = running;
    shop->work_left -= w->effort.rearranging;
    shop->failed = shop->failed || !pt_rearrange(&w->deployment, &start, shop->error);
    return !shop->failed;
}

double pt_specimen_step_seconds(pt_workshop *shop, const pt_specimen *w, int batch) {
    pt_load load = {.decoding = batch, .context = pt_mean_context(&shop->search->demand.workload)};
    shop->work_left -= w->effort.step;
    return pt_load_seconds(&w->deployment, load);
}

double pt_specimen_yield(const pt_workshop *shop, const pt_specimen *w) {
    return pt_generation_yield(&w->deployment, &shop->search->demand.workload);
}

double pt_specimen_steps(const pt_workshop *shop, const pt_specimen *w) {
    return (shop->search->demand.workload.output_tokens - 1) / pt_specimen_yield(shop, w);
}
