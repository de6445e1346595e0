/* The devices that a plan may choose from, each with its price and its engines. */
#include <stdio.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/home.h"
#include "api/plan.h"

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

/* `name` is how the request gave the device. */
static bool read_engines(const pt_scenario *s, const cJSON *name, pt_offer *offer, pt_error *error) {
    pt_warnings ignored = {0}; /* most devices will not be listed */
    const pt_hardware *hardware = &offer->hardware;
    for (pt_packing packing = 0; packing < PT_PACKING_COUNT; packing++) {
        pt_engine_choice choice = {s->given.engine, packing, pt_asked_cache(&s->given)};
        pt_engine *engine = &offer->engines[packing];
        if (packing &&
            (choice.id || pt_engine_default(hardware, packing, choice.kv) == offer->engines->traits)) {
            *engine = offer->engines[0];
            offer->rows_measured[packing] = offer->rows_measured[0];
        } else if (!pt_engine_resolve(s->app, choice, hardware, engine, &ignored, error) ||
                   !pt_engine_rows_measured(s->app, engine, hardware, cJSON_IsString(name),
                                            &offer->rows_measured[packing], error)) {
            return false;
        }
    }
    return true;
}

/* Each replica of the host alone is one machine, so it is given no link. */
static bool read_device(const pt_scenario *s, const cJSON *device, pt_offer *offer, pt_error *error) {
    pt_hardware *hardware = &offer->hardware;
    bool is_host = pt_home_means_host(s, device);
    if (is_host) *hardware = s->host;
    if ((!is_host && !pt_hardware_resolve(s->app, device, hardware, error)) ||
        !pt_check_memory_is_known(hardware, error) ||
        !read_engines(s, is_host ? s->given.host : device, offer, error))
        return false;
    if (!is_host) return true;
    hardware->link_bytes_per_s = 0;
    snprintf(hardware->id, sizeof hardware->id, PT_NO_HARDWARE);
    return true;
}

static bool read_price(const cJSON *prices, pt_offer *offer, pt_error *error) {
    pt_field price = {offer->hardware.id, .type = PT_FIELD_REAL, .min = 1e-9, .max = 1e9};
    return !prices ||
           pt_field_set(&price, pt_json_get(prices, price.name), "prices.", &offer->price_per_hour, error);
}

static bool read_offers(pt_plan *p, pt_error *error) {
    if (p->q.prices && !cJSON_IsObject(p->q.prices))
        return pt_refuse(error, "prices", "must be an object, such as {\"h100-sxm\": 2.5}");
    if (!p->q.hardware) p->own_ids = device_ids(p->q.prices);
    const cJSON *devices = p->q.hardware ? p->q.hardware : p->own_ids;
    if (!devices) return pt_fail_memory(error);
    int count = pt_json_item_count(devices);
    if (count < 1 || count > PT_MAX_OFFERS)
        return pt_refuse(error, "hardware", "or `prices` must name 1 to %d devices", PT_MAX_OFFERS);
    for (int i = 0; i < count; i++) {
        p->devices[i] = pt_json_item(devices, i);
        if (!read_device(p->scenario, p->devices[i], &p->offers[i], error) ||
            !read_price(p->q.prices, &p->offers[i], error))
            return false;
    }
    p->search.offers = p->offers;
    p->search.offer_count = count;
    return true;
}

/* With the engine that is named, if that can use one; else with the one that can. */
static bool settle_host(pt_plan *p, pt_error *error) {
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

bool pt_plan_read_offers(pt_plan *p, pt_error *error) {
    return pt_home_read_host(p->scenario, error) && read_offers(p, error) && settle_host(p, error);
}
