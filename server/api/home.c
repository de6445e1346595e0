#include "api/home.h"

#include <string.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "place/driver.h"

bool pt_home_read_host(pt_scenario *s, pt_error *error) {
    s->has_host = s->given.host;
    if (!s->has_host)
        return s->given.host_memory_gib == 0 ||
               pt_refuse(error, "host_memory_gib", "needs a `host`, such as desktop-ddr5-6000");
    if (!pt_host_resolve(s->app, s->given.host, &s->host, error)) return false;
    if (s->given.host_memory_gib > 0) s->host.memory_bytes = s->given.host_memory_gib * PT_GIB;
    return true;
}

bool pt_home_means_host(const pt_scenario *s, const cJSON *hardware) {
    return s->has_host && cJSON_IsString(hardware) && strcmp(hardware->valuestring, PT_NO_HARDWARE) == 0;
}

static bool check_card(const pt_hardware *card, pt_error *error) {
    if (!pt_is_card(card))
        return pt_refuse(error, "other_gpus", "can only join cards with memory of their own, and %s has none",
                         card->name);
    if (!pt_engine_may_run(pt_home_engine(), card))
        return pt_refuse(error, "other_gpus", "can only join cards that llama.cpp runs on, and %s is none",
                         card->name);
    return pt_check_memory_is_known(card, error);
}

/* Cards of one kind share a pool. */
static bool add_other_gpu(pt_scenario *s, const cJSON *value, int *kinds, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    pt_hardware card;
    if (!pt_hardware_resolve(s->app, value, &card, error)) {
        pt_error_blame_file(error, "other_gpus");
        pt_error_prefix(error, "in `other_gpus`, ");
        return false;
    }
    int pool = 0;
    while (pool < *kinds && !pt_same_hardware(&setup->pools[pool].hardware, &card)) pool++;
    if (pool == PT_MAX_KINDS)
        return pt_refuse(error, "other_gpus", "makes more than the limit of %d kinds of card", PT_MAX_KINDS);
    if (pool == *kinds) setup->pools[(*kinds)++].hardware = card;
    setup->other_pools[setup->other_gpus++] = pool;
    return check_card(&card, error);
}

static bool read_other_gpus(pt_scenario *s, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    int count = pt_json_item_count(s->given.other_gpus), kinds = 1;
    if (count >= PT_MAX_CARDS)
        return pt_refuse(error, "other_gpus", "lists %d cards; the limit is %d", count, PT_MAX_CARDS - 1);
    setup->other_gpus = 0;
    memset(setup->pools + 1, 0, (PT_MAX_POOLS - 1) * sizeof *setup->pools);
    for (int i = 0; i < count; i++)
        if (!add_other_gpu(s, pt_json_item(s->given.other_gpus, i), &kinds, error)) return false;
    return !count || check_card(&setup->pools[0].hardware, error);
}

static bool read_shares(const cJSON *split, pt_offload *offload, pt_error *error) {
    offload->share_count = 0;
    int count = pt_json_item_count(split);
    if (count > PT_MAX_CARDS)
        return pt_refuse(error, "tensor_split", "has %d shares; the limit is %d", count, PT_MAX_CARDS);
    double share, total = 0;
    for (int i = 0; i < count; i++) {
        pt_field field = {"tensor_split", .type = PT_FIELD_REAL, .max = 1e9};
        if (!pt_field_set(&field, pt_json_item(split, i), "", &share, error)) return false;
        offload->shares[offload->share_count++] = (float)share;
        total += (float)share;
    }
    return !count || total > 0 ||
           pt_refuse(error, "tensor_split", "gives no card a share; one must be above 0");
}

bool pt_home_equip(pt_scenario *s, const cJSON *hardware, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    if (!pt_home_read_host(s, error)) return false;
    s->is_host_alone = pt_home_means_host(s, hardware);
    if (s->is_host_alone)
        setup->pools[0].hardware = s->host;
    else if (!pt_hardware_resolve(s->app, hardware, &setup->pools[0].hardware, error))
        return false;
    return read_other_gpus(s, error) && read_shares(s->given.tensor_split, &setup->offload, error);
}

/* The field that leaves something on the host; NULL if none does. */
static const char *asks_for_host(const pt_scenario *s) {
    const pt_offload *o = &s->given.setup.offload;
    if (o->gpu_layers != PT_OPEN && o->gpu_layers <= s->model->layer_count) return "gpu_layers";
    return o->cpu_moe_layers > 0 && pt_has_routed_experts(s->model) ? "cpu_moe_layers" : NULL;
}

static const char *asks_for_split(const pt_setup *setup) {
    if (setup->other_gpus) return "other_gpus";
    return setup->offload.share_count ? "tensor_split" : NULL;
}

/* Why no engine could use a host here; NULL if one could. */
static const char *hindrance(const pt_scenario *s) {
    const pt_setup *setup = &s->given.setup;
    if (!pt_is_card(&pt_main_pool(setup)->hardware)) return "the device's memory is already the system's";
    if (!pt_engine_may_run(pt_home_engine(), &pt_main_pool(setup)->hardware))
        return "llama.cpp does not run on the device";
    if (setup->degrees.tensor_parallel > 1)
        return "a split by `tensor_parallel` keeps everything on the cards";
    if (pt_setup_stages(setup) > PT_MAX_CARDS) return "there are more cards than one machine's engine drives";
    return setup->kv_cache ? NULL : "no engine that uses one runs without `kv_cache`";
}

bool pt_home_wants_engine(const pt_scenario *s, pt_packing packing) {
    if (asks_for_split(&s->given.setup)) return true;
    if (!s->has_host || hindrance(s)) return false;
    const pt_offload *o = &s->given.setup.offload;
    return o->gpu_layers != PT_OPEN || o->cpu_moe_layers != PT_OPEN ||
           pt_engine_is_made_for(pt_home_engine(), packing, pt_asked_cache(&s->given));
}

static bool check_split(const pt_setup *setup, pt_error *error) {
    const char *field = asks_for_split(setup);
    const pt_engine_traits *traits = pt_main_pool(setup)->engine.traits;
    int cards = pt_setup_stages(setup), shares = setup->offload.share_count;
    if (!field) return true;
    if (!traits->uses_host)
        return pt_refuse(error, field, "is for llama.cpp; %s takes only like devices, evenly", traits->name);
    if (setup->degrees.tensor_parallel > 1)
        return pt_refuse(error, field, "deals out whole layers, so `tensor_parallel` must be 1");
    if (cards > PT_MAX_CARDS)
        return pt_refuse(error, field, "and `pipeline_parallel` make %d cards; the limit is %d", cards,
                         PT_MAX_CARDS);
    return !shares || shares == cards ||
           pt_refuse(error, "tensor_split",
                     "has %d share%s, but `pipeline_parallel` and `other_gpus` make %d card%s", shares,
                     shares == 1 ? "" : "s", cards, cards == 1 ? "" : "s");
}

static bool settle_other_gpus(pt_scenario *s, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    for (int i = 0; i < setup->other_gpus; i++) {
        pt_pool *pool = &setup->pools[setup->other_pools[i]];
        if (pool == setup->pools) continue;
        pool->memory_fraction = setup->pools->memory_fraction;
        pt_engine_choice choice = {setup->pools->engine.traits->id};
        if (!pt_engine_resolve(s->app, choice, &pool->hardware, &pool->engine, &s->warnings, error))
            return false;
    }
    return true;
}

static bool settle_lone_cpu(pt_scenario *s, pt_error *error) {
    const pt_setup *setup = &s->given.setup;
    if (s->is_host_alone && pt_setup_devices(setup) > 1)
        return pt_refuse(error, setup->pipeline_parallel > 1 ? "pipeline_parallel" : "tensor_parallel",
                         "must be 1 when the `host` runs alone");
    if (setup->offload.gpu_layers > 0) pt_warn(&s->warnings, "`gpu_layers` plays no part without a GPU.");
    if (s->has_host && !s->is_host_alone)
        pt_warn(&s->warnings, "The `host` plays no part: the device is itself a CPU.");
    return true;
}

static bool settle_host(pt_scenario *s, pt_error *error) {
    pt_pool *host = &s->given.setup.pools[PT_HOST_POOL];
    const pt_engine *engine = &pt_scenario_pool(s)->engine;
    const char *field = asks_for_host(s), *reason = hindrance(s);
    *host = (pt_pool){0};
    if (s->given.setup.offload.cpu_moe_layers > 0 && !pt_has_routed_experts(s->model))
        pt_warn(&s->warnings, "`cpu_moe_layers` plays no part: the model has no experts.");
    if (pt_scenario_pool(s)->hardware.is_cpu) return settle_lone_cpu(s, error);
    if (!reason && !engine->traits->uses_host)
        reason =
            s->given.engine
                ? "only llama.cpp leaves layers there"
                : "only llama.cpp leaves layers there, and it needs `weights` and `kv` in its own formats";
    if (field && reason) return pt_refuse(error, field, "leaves weights on the host, but %s", reason);
    if (field && !s->has_host)
        return pt_refuse(error, field,
                         "leaves weights on the host, so it needs a `host`, such as desktop-ddr5-6000");
    if (!s->has_host) return true;
    if (reason) {
        pt_warn(&s->warnings, "The `host` plays no part on %s: %s.", pt_scenario_pool(s)->hardware.name,
                reason);
        return true;
    }
    host->hardware = s->host;
    return pt_host_engine_resolve(s->app, engine, &host->hardware, &host->engine, &s->warnings, error);
}

bool pt_home_settle(pt_scenario *s, pt_error *error) {
    return check_split(&s->given.setup, error) && settle_other_gpus(s, error) && settle_host(s, error);
}
