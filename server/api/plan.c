/* /plan: reads the devices and formats to try, and lists what the search finds. */
#include <stdio.h>
#include <stdlib.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/home.h"
#include "api/scenario.h"
#include "formats/results.h"
#include "serve/search.h"

enum { MAX_DEVICES = 256 };

typedef struct {
    const cJSON *hardware, *weights, *prices;
    int users, max_devices, limit;
    double first_token_seconds, per_token_seconds;
} question;

const pt_field pt_plan_fields[] = {
    {PT_FIELD(question, users, INT), 1, 1, PT_MAX_SEQUENCES, .doc = "requests in flight"},
    {PT_FIELD(question, first_token_seconds, REAL), 0, 1e-6, 1e6,
     .doc = "the most that the first token may take"},
    {PT_FIELD(question, per_token_seconds, REAL), 0, 1e-6, 1e6, .doc = "the most that each other may take"},
    {PT_FIELD(question, hardware, JSON), .shape = PT_SHAPE_DEVICES,
     .doc = "the devices to try; by default all"},
    {PT_FIELD(question, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try; by default the model's own, 8 bits and 4 bits"},
    {PT_FIELD(question, prices, JSON), .shape = PT_SHAPE_PRICES,
     .doc = "hourly prices by device id; ranks by price, and only those devices"},
    {PT_FIELD(question, max_devices, INT), 16, 1, 64, .doc = "in one replica"},
    {PT_FIELD(question, limit, INT), 20, 1, 1000, .doc = "how many set-ups to list"},
    {0},
};

typedef struct {
    question q;
    pt_scenario *scenario;
    pt_search search;
    pt_pool host;
    pt_offer offers[MAX_DEVICES];
    pt_candidate found[MAX_DEVICES * PT_MAX_TRIED_SCHEMES];
    int count;
    pt_warnings warnings; /* not the scenario's, which would be of every set-up listed */
    pt_warnings obstacles;
} plan;

/* The caller deletes the list; NULL when out of memory. */
static cJSON *device_ids(const cJSON *prices) {
    cJSON *list = cJSON_CreateArray();
    bool ok = list;
    if (prices) {
        for (const cJSON *price = prices->child; ok && price; price = price->next)
            ok = cJSON_AddItemToArray(list, cJSON_CreateString(price->string));
    } else {
        for (const pt_asset *profile = pt_profiles; ok && profile->name; profile++)
            ok = cJSON_AddItemToArray(list, cJSON_CreateString(profile->name));
    }
    if (ok) return list;
    cJSON_Delete(list);
    return NULL;
}

static bool read_engines(pt_app *app, const pt_settings *given, pt_offer *offer, pt_error *error) {
    pt_warnings ignored = {0}; /* most devices will not be listed */
    for (pt_packing packing = 0; packing < PT_PACKING_COUNT; packing++) {
        pt_engine_choice choice = {given->engine, packing, pt_asked_cache(given)};
        bool is_like_first =
            packing && (choice.id ||
                        pt_engine_default(&offer->hardware, packing, choice.kv) == offer->engines[0].traits);
        if (is_like_first)
            offer->engines[packing] = offer->engines[0];
        else if (!pt_engine_resolve(app, choice, &offer->hardware, &offer->engines[packing], &ignored, error))
            return false;
    }
    return true;
}

/* Each replica of the host alone is one machine, so it is given no link. */
static bool read_device(pt_app *app, const pt_scenario *s, const cJSON *device, pt_hardware *hardware,
                        pt_error *error) {
    if (!pt_home_means_host(s, device)) return pt_hardware_resolve(app, device, hardware, error);
    *hardware = s->host;
    hardware->link_bytes_per_s = 0;
    snprintf(hardware->id, sizeof hardware->id, PT_NO_HARDWARE);
    return true;
}

static bool read_offer(pt_app *app, const plan *p, const cJSON *device, pt_offer *offer, pt_error *error) {
    if (!read_device(app, p->scenario, device, &offer->hardware, error) ||
        !pt_check_memory_is_known(&offer->hardware, error) ||
        !read_engines(app, &p->scenario->given, offer, error))
        return false;
    if (!p->q.prices) return true;
    pt_field price = {offer->hardware.id, .type = PT_FIELD_REAL, .min = 1e-9, .max = 1e9};
    return pt_field_set(&price, pt_json_get(p->q.prices, price.name), "prices.", &offer->price_per_hour,
                        error);
}

static bool read_offers(pt_app *app, plan *p, pt_error *error) {
    if (p->q.prices && !cJSON_IsObject(p->q.prices))
        return pt_refuse(error, "prices", "must be an object, such as {\"h100-sxm\": 2.5}");
    cJSON *ids = p->q.hardware ? NULL : device_ids(p->q.prices);
    const cJSON *devices = p->q.hardware ? p->q.hardware : ids;
    if (!devices) return pt_fail_memory(error);
    int count = pt_json_item_count(devices);
    bool ok = (count >= 1 && count <= MAX_DEVICES) ||
              pt_refuse(error, "hardware", "or `prices` must name 1 to %d devices", MAX_DEVICES);
    for (int i = 0; ok && i < count; i++)
        ok = read_offer(app, p, pt_json_item(devices, i), &p->offers[i], error);
    cJSON_Delete(ids);
    p->search.offers = p->offers;
    p->search.offer_count = count;
    return ok;
}

/* Each set-up that is listed is made again. */
static bool take_turn(plan *p, pt_error *error) {
    pt_effort e = pt_scenario_effort(p->scenario);
    double listed = (double)pt_min(p->q.limit, (int64_t)p->search.offer_count * PT_MAX_TRIED_SCHEMES);
    return pt_turn_take(
        &p->scenario->turn, pt_search_work(&p->search) + listed * (e.remaking + e.deploying),
        "ask for fewer devices in `hardware`, fewer `weights`, a lower `max_devices` or `limit`", error);
}

/* With the engine that is named, if that can use one; else with the one that can. */
static bool settle_host(plan *p, pt_error *error) {
    pt_scenario *s = p->scenario;
    if (!s->has_host) return true;
    pt_engine main = s->given.engine ? p->offers->engines[0] : pt_engine_unfitted(pt_home_engine());
    if (!main.traits->uses_host) {
        pt_warn(&p->warnings, "The `host` plays no part: only llama.cpp leaves layers there.");
        return true;
    }
    p->host.hardware = s->host;
    p->search.host = &p->host;
    return pt_host_engine_resolve(s->app, &main, &s->host, &p->host.engine, &p->warnings, error);
}

static bool is_wanted(void *turn, pt_error *error) {
    return pt_turn_is_wanted(turn, error);
}

static bool run_search(pt_app *app, plan *p, pt_error *error) {
    const question *q = &p->q;
    pt_scenario *s = p->scenario;
    pt_search *search = &p->search;
    s->app = app;
    *search = (pt_search){
        .setup = s->given.setup,
        .leaves_cache_open = !s->given.kv,
        .workload = s->given.workload,
        .targets = {q->first_token_seconds, q->per_token_seconds, q->users},
        .max_devices = q->max_devices,
        .obstacles = &p->obstacles,
    };
    if (!pt_home_read_host(s, error) || !read_offers(app, p, error) || !settle_host(p, error)) return false;
    if (q->weights && !pt_schemes_read(q->weights, search->schemes, &search->scheme_count, error))
        return false;
    if (!pt_scenario_keep_model(s, error) || !pt_scenario_make_model(s, error) ||
        !pt_model_generates(s->model, error))
        return false;
    search->model = s->model;
    search->may_go_on = is_wanted;
    search->context = &s->turn;
    pt_warn_all(&p->warnings, &s->model->warnings);
    pt_warn_of_length(s->model, &s->given.workload, &p->warnings);
    return take_turn(p, error) && pt_search_setups(search, p->found, &p->count, error);
}

static void warn_of_engine(const pt_engine *engine, pt_warnings *warnings) {
    if (engine->traits->is_roofline)
        pt_warn(warnings, "Set-ups whose engine is %s are a best case, not a forecast.", engine->id);
    else if (engine->devices_measured <= 1)
        pt_warn(warnings, "For some set-ups the engine was measured on one device of that class or on "
                          "none, and may not run there; devices_measured marks them.");
}

static void write_candidate(pt_out *out, const pt_scenario *s, const pt_candidate *c) {
    const pt_setup *setup = &s->deployment.placement.setup;
    const pt_pool *pool = pt_main_pool(setup);
    double price_per_hour = c->offer->price_per_hour;
    char kv[PT_FORMAT_NAME_BYTES];
    pt_out_object(out, NULL);
    pt_out_string(out, "hardware", pool->hardware.id);
    pt_out_string(out, "hardware_name", pool->hardware.name);
    pt_out_string(out, "engine", pool->engine.id);
    pt_out_number(out, "devices_measured", pool->engine.devices_measured);
    pt_out_string(out, "weights", pt_scheme_names[c->scheme]);
    pt_out_string(out, "kv", pt_format_name(setup->kv, kv));
    pt_out_number(out, "tensor_parallel", c->tensor_parallel);
    pt_out_number(out, "expert_parallel", c->expert_parallel);
    pt_out_number(out, "pipeline_parallel", c->pipeline_parallel);
    pt_out_number(out, "memory_fraction", pool->memory_fraction);
    pt_out_number(out, "replicas", c->plan.replicas);
    pt_out_number(out, "devices", c->devices);
    if (price_per_hour > 0) pt_out_number(out, "price_per_hour", c->devices * price_per_hour);
    if (c->plan.meets)
        pt_out_number(out, "max_batch", c->plan.max_batch);
    else
        pt_out_number(out, "misses_by", c->plan.miss);
    pt_out_string(out, "limited_by", pt_limit_names[c->plan.limit]);
    pt_out_bool(out, "tight", c->plan.is_tight);
    pt_workload each = s->given.workload;
    each.batch = c->plan.batch;
    pt_write_serving(out, &(pt_fleet){.decode = {&s->deployment, 1, price_per_hour}}, &each,
                     &c->plan.serving);
    pt_write_offload(out, &s->deployment);
    pt_scenario_write_launch(out, s, pt_serving_start(s->given.workload, c->plan.batch));
    pt_out_end(out);
}

/* The scenario becomes the candidate, as if it had been asked for. */
static bool become(pt_scenario *s, const pt_candidate *c, pt_error *error) {
    s->given.weights = c->scheme;
    s->given.setup.pools[0].hardware = c->offer->hardware;
    s->given.setup.degrees = (pt_degrees){c->tensor_parallel, c->expert_parallel, .data_parallel = 1};
    s->given.setup.pipeline_parallel = c->pipeline_parallel;
    s->has_host = c->has_host;
    pt_workload start = pt_serving_start(s->given.workload, c->plan.batch);
    return pt_scenario_reshape(s, error) && pt_rearrange(&s->deployment, &start, error);
}

static bool write_first(pt_out *out, const char *key, plan *p, int count, pt_error *error) {
    pt_out_array(out, key);
    for (const pt_candidate *c = p->found; c < p->found + pt_min(count, p->q.limit); c++) {
        if (!become(p->scenario, c, error)) return false;
        warn_of_engine(c->engine, &p->warnings);
        write_candidate(out, p->scenario, c);
    }
    pt_out_end(out);
    return true;
}

static bool write_answer(pt_out *out, plan *p, pt_error *error) {
    int meeting = 0;
    while (meeting < p->count && p->found[meeting].plan.meets) meeting++;
    pt_out_object(out, NULL);
    pt_out_number(out, "meeting", meeting);
    if (!write_first(out, "setups", p, meeting, error) ||
        !write_first(out, "nearest", p, meeting ? 0 : p->count, error))
        return false;
    if (!meeting)
        pt_warn(&p->warnings, "No set-up meets the targets, even for one user. The nearest are listed.");
    if (!meeting || p->q.weights) pt_warn_all(&p->warnings, &p->obstacles);
    pt_out_warnings(out, &p->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_plan(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    plan *p = calloc(1, sizeof *p);
    if (!p) return pt_fail_memory(error);
    p->scenario = pt_scenario_parse(request->fields, PT_FOR_PLAN, (pt_binding){pt_plan_fields, &p->q}, error);
    if (p->scenario) p->scenario->turn.client = request->client;
    bool ok = p->scenario && run_search(app, p, error) && write_answer(&reply->out, p, error);
    pt_scenario_free(p->scenario);
    free(p);
    return ok;
}
