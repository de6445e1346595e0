/* Tries each device in each number format at each degree of parallelism, keeps each device's best for a
 * format, and ranks those. */
#include "cost/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "formats/results.h"
#include "model/quantise.h"

enum { MAX_DEVICES = 256, NODE = 8 };

typedef struct {
    const cJSON *model, *overrides, *hardware, *weights, *prices;
    const char *engine;
    int kv, prompt_tokens, output_tokens, cached_tokens, chunk_tokens, users, max_devices, limit;
    double first_token_seconds, per_token_seconds, memory_fraction;
} question;

const pt_field pt_plan_fields[] = {
    {PT_FIELD(question, model, JSON), .shape = PT_SHAPE_MODEL, .required = true,
     .doc = "a preset's id, a config.json as an object, or a spec"},
    {PT_FIELD(question, overrides, JSON), .members = pt_override_fields, .doc = "what-ifs on the model"},
    {PT_FIELD(question, prompt_tokens, INT), 1024, 1, PT_MAX_LENGTH, .doc = "of each request"},
    {PT_FIELD(question, output_tokens, INT), 256, 1, PT_MAX_LENGTH, .doc = "of each request"},
    {PT_FIELD(question, cached_tokens, INT), 0, 0, PT_MAX_LENGTH, .doc = "a prefix that all requests share"},
    {PT_FIELD(question, chunk_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .doc = "tokens of prefill in one step; by default each engine's own"},
    {PT_FIELD(question, users, INT), 1, 1, PT_MAX_SEQUENCES, .doc = "requests in flight"},
    {PT_FIELD(question, first_token_seconds, REAL), 0, 1e-6, 1e6,
     .doc = "the most that the first token may take"},
    {PT_FIELD(question, per_token_seconds, REAL), 0, 1e-6, 1e6, .doc = "the most that each other may take"},
    {PT_FIELD(question, hardware, JSON), .shape = PT_SHAPE_DEVICES,
     .doc = "the devices to try; by default all"},
    {PT_FIELD(question, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try; by default the model's own, 8 bits and 4 bits"},
    {PT_FIELD(question, kv, CHOICE), .choices = pt_kv_names, .doc = "the cache's format"},
    {PT_FIELD(question, engine, TEXT), .max = 64, .doc = "by default each device's usual one"},
    {PT_FIELD(question, memory_fraction, REAL), 0, 0.001, 1,
     .doc = "by default 0.9, or what a Mac lends its GPU"},
    {PT_FIELD(question, prices, JSON), .shape = PT_SHAPE_PRICES,
     .doc = "hourly prices by device id; ranks by price, and only those devices"},
    {PT_FIELD(question, max_devices, INT), 16, 1, 64, .doc = "in one replica"},
    {PT_FIELD(question, limit, INT), 20, 1, 1000, .doc = "how many set-ups to list"},
    {0},
};

typedef struct {
    pt_setup setup;
    pt_capacity_plan plan;
    const char *weights;
    int64_t devices;
    double price_per_hour; /* of one device; 0: none given */
} candidate;

typedef struct {
    pt_app *app;
    question q;
    pt_targets targets;
    pt_workload workload;
    pt_setup setup; /* what all candidates share */
    pt_model *models[PT_MAX_SCHEMES]
                    [2]; /* by scheme and by whether the engine is ggml's, made when first needed */
    const char *scheme_names[PT_MAX_SCHEMES][2];
    pt_warnings warnings, ignored;
    bool lacks_memory; /* so a split went untried */
    int count;
    candidate *found;
} search;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

/* Those that meet the targets come first, cheapest first; the others, nearest first. */
static int by_merit(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    int order = b->plan.meets - a->plan.meets;
    if (!order && !a->plan.meets) order = compare_numbers(a->plan.miss, b->plan.miss);
    if (!order) order = compare_numbers(a->devices * a->price_per_hour, b->devices * b->price_per_hour);
    if (!order) order = compare_numbers(a->devices, b->devices);
    if (!order) order = (b->setup.engine.devices_measured > 1) - (a->setup.engine.devices_measured > 1);
    /* Without prices, the smaller device stands for the cheaper. */
    if (!order) order = compare_numbers(a->setup.hardware.memory_bytes, b->setup.hardware.memory_bytes);
    return order ? order
                 : compare_numbers(a->plan.serving.per_token_seconds, b->plan.serving.per_token_seconds);
}

static pt_model *model_for(search *s, int scheme, const pt_engine *engine, pt_error *error) {
    pt_model **model = &s->models[scheme][engine->ggml];
    if (*model || !(*model = pt_model_with_overrides(s->q.model, s->q.overrides, error))) return *model;
    for (int i = 0; i < (*model)->warnings.count; i++)
        pt_warn(&s->warnings, "%s", (*model)->warnings.text[i]);
    pt_warn_of_length(*model, &s->workload, &s->warnings);
    s->scheme_names[scheme][engine->ggml] =
        pt_scheme_names[pt_apply_scheme(*model, scheme, engine, &s->ignored)];
    return *model;
}

/* False for a split that the model does not allow. */
static bool try_split(search *s, const pt_model *model, candidate trial, candidate *best) {
    pt_deployment deployment;
    pt_error refusal;
    bool allowed = pt_deploy(&deployment, model, &trial.setup, &s->ignored, &refusal);
    if (allowed) {
        trial.plan = pt_plan_capacity(&deployment, s->workload, &s->targets);
        trial.devices =
            (int64_t)trial.plan.replicas * trial.setup.tensor_parallel * trial.setup.pipeline_parallel;
        if (!best->devices || by_merit(&trial, best) < 0) *best = trial;
    }
    s->lacks_memory |= !allowed && refusal.kind == PT_INTERNAL;
    pt_deployment_release(&deployment);
    return allowed;
}

/* llama.cpp splits by layer. Servers split each layer within a node, and by layer between nodes. */
static candidate best_split(search *s, const pt_model *model, candidate trial) {
    const pt_hardware *hardware = &trial.setup.hardware;
    int widest = trial.setup.engine.ggml ? 1 : hardware->devices_per_node ? hardware->devices_per_node : NODE;
    int most = hardware->link_bytes_per_s > 0 ? s->q.max_devices : 1;
    double weight_bytes = pt_model_total(model).weight_bytes,
           budget = hardware->memory_bytes * trial.setup.memory_fraction;
    candidate best = {0};
    for (int devices = 1; devices <= most && !(best.plan.meets && best.devices <= devices);
         devices += trial.setup.engine.ggml && devices < NODE ? 1 : devices) {
        if (devices * budget < weight_bytes && 2 * devices <= most) continue;
        /* Where the heads do not divide so far, stages make up the rest. */
        for (int across = (int)pt_min(devices, widest); across >= 1; across--) {
            if (devices % across) continue;
            trial.setup.tensor_parallel = across;
            trial.setup.pipeline_parallel = devices / across;
            if (try_split(s, model, trial, &best)) break;
        }
    }
    return best;
}

static bool try_device(search *s, const cJSON *device, pt_error *error) {
    static const char *const usual[2][4] = {{"auto", "fp8", "int4"}, {"auto", "q8_0", "q4_k_m"}};
    candidate trial = {.setup = s->setup};
    int schemes[PT_MAX_TRIED_SCHEMES], count;
    if (!pt_hardware_resolve(s->app, device, &trial.setup.hardware, error) ||
        !pt_engine_resolve(s->app, s->q.engine, &trial.setup.hardware, &trial.setup.engine, &s->ignored,
                           error) ||
        !pt_schemes_read(s->q.weights, usual[trial.setup.engine.ggml], schemes, &count, error))
        return false;
    if (s->q.memory_fraction == 0)
        trial.setup.memory_fraction = fmin(0.9, pt_hardware_lent_share(&trial.setup.hardware));
    pt_field price = {trial.setup.hardware.id, .type = PT_FIELD_REAL, .min = 1e-9, .max = 1e9};
    if (s->q.prices &&
        !pt_field_set(&price, pt_json_get(s->q.prices, price.name), "prices.", &trial.price_per_hour, error))
        return false;

    double own_bytes = INFINITY;
    for (int i = 0; i < count; i++) {
        const pt_model *model = model_for(s, schemes[i], &trial.setup.engine, error);
        if (!model) return false;
        double bytes = pt_model_total(model).weight_bytes;
        if (!s->q.weights && bytes > PT_WORTHWHILE_SHRINKAGE * own_bytes) continue;
        if (i == 0) own_bytes = bytes;
        trial.weights = s->scheme_names[schemes[i]][trial.setup.engine.ggml];
        candidate best = best_split(s, model, trial);
        if (s->lacks_memory) return pt_fail_memory(error);
        if (best.devices) s->found[s->count++] = best;
    }
    return true;
}

/* The caller deletes the list; NULL when out of memory. */
static cJSON *devices_to_try(const question *q) {
    if (cJSON_IsArray(q->hardware)) return cJSON_Duplicate(q->hardware, true);
    cJSON *list = cJSON_CreateArray();
    bool ok = list;
    if (q->hardware) {
        ok = ok && cJSON_AddItemToArray(list, cJSON_Duplicate(q->hardware, true));
    } else if (q->prices) {
        for (const cJSON *price = q->prices->child; ok && price; price = price->next)
            ok = cJSON_AddItemToArray(list, cJSON_CreateString(price->string));
    } else {
        for (const pt_asset *profile = pt_profiles; ok && profile->name; profile++)
            ok = cJSON_AddItemToArray(list, cJSON_CreateString(profile->name));
    }
    if (ok) return list;
    cJSON_Delete(list);
    return NULL;
}

static bool run_search(search *s, const cJSON *fields, pt_error *error) {
    const question *q = &s->q;
    if (!pt_fields_read(fields, "", pt_plan_fields, &s->q, error)) return false;
    if (q->prices && !cJSON_IsObject(q->prices))
        return pt_refuse(error, "prices", "must be an object, such as {\"h100-sxm\": 2.5}");
    s->targets = (pt_targets){q->first_token_seconds, q->per_token_seconds, q->users};
    s->workload = (pt_workload){1, q->prompt_tokens, q->output_tokens, q->cached_tokens};
    s->setup = (pt_setup){.flash_attention = true,
                          .kv_cache = true,
                          .expert_parallel = 1,
                          .chunk_tokens = q->chunk_tokens,
                          .memory_fraction = q->memory_fraction};
    pt_format_parse(pt_kv_names[s->q.kv], &s->setup.kv);

    cJSON *devices = devices_to_try(q);
    if (!devices) return pt_fail_memory(error);
    int count = cJSON_GetArraySize(devices);
    bool ok = (count >= 1 && count <= MAX_DEVICES) ||
              pt_refuse(error, "hardware", "or `prices` must name 1 to %d devices", MAX_DEVICES);
    ok = ok && ((s->found = calloc((size_t)count * PT_MAX_TRIED_SCHEMES, sizeof *s->found)) ||
                pt_fail_memory(error));
    for (const cJSON *device = ok ? devices->child : NULL; ok && device; device = device->next)
        ok = try_device(s, device, error);
    cJSON_Delete(devices);
    if (ok) qsort(s->found, (size_t)s->count, sizeof *s->found, by_merit);
    return ok;
}

static void write_candidate(pt_out *out, search *s, const candidate *c) {
    if (c->setup.engine.is_roofline)
        pt_warn(&s->warnings, "Set-ups whose engine is %s are a best case, not a forecast.",
                c->setup.engine.id);
    else if (c->setup.engine.devices_measured <= 1)
        pt_warn(&s->warnings, "For some set-ups the engine was measured on one device of that class or on "
                              "none, and may not run there; devices_measured marks them.");
    pt_out_object(out, NULL);
    pt_out_string(out, "hardware", c->setup.hardware.id);
    pt_out_string(out, "hardware_name", c->setup.hardware.name);
    pt_out_string(out, "engine", c->setup.engine.id);
    pt_out_number(out, "devices_measured", c->setup.engine.devices_measured);
    pt_out_string(out, "weights", c->weights);
    pt_out_string(out, "kv", pt_kv_names[s->q.kv]);
    pt_out_number(out, "tensor_parallel", c->setup.tensor_parallel);
    pt_out_number(out, "pipeline_parallel", c->setup.pipeline_parallel);
    pt_out_number(out, "memory_fraction", c->setup.memory_fraction);
    pt_out_number(out, "replicas", c->plan.replicas);
    pt_out_number(out, "devices", c->devices);
    if (c->price_per_hour > 0) pt_out_number(out, "price_per_hour", c->devices * c->price_per_hour);
    pt_out_number(out, c->plan.meets ? "max_batch" : "misses_by",
                  c->plan.meets ? c->plan.max_batch : c->plan.miss);
    pt_out_string(out, "limited_by", pt_limit_names[c->plan.limit]);
    pt_write_serving(out, &c->setup, c->plan.batch, &c->plan.serving, c->price_per_hour);
    pt_out_end(out);
}

static void write_answer(pt_out *out, search *s) {
    int meeting = 0;
    while (meeting < s->count && s->found[meeting].plan.meets) meeting++;
    pt_out_object(out, NULL);
    pt_out_number(out, "meeting", meeting);
    pt_out_array(out, "setups");
    for (int i = 0; i < pt_min(meeting, s->q.limit); i++) write_candidate(out, s, &s->found[i]);
    pt_out_end(out);
    pt_out_array(out, "nearest");
    for (int i = 0; !meeting && i < pt_min(s->count, s->q.limit); i++) write_candidate(out, s, &s->found[i]);
    pt_out_end(out);
    if (!meeting)
        pt_warn(&s->warnings, "No set-up meets the targets, even for one user. The nearest are listed.");
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
}

bool pt_api_plan(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    search *s = calloc(1, sizeof *s);
    if (!s) return pt_fail_memory(error);
    s->app = app;
    bool ok = run_search(s, request->fields, error);
    if (ok) write_answer(&reply->out, s);
    for (int scheme = 0; scheme < PT_MAX_SCHEMES; scheme++)
        for (int ggml = 0; ggml < 2; ggml++) pt_model_free(s->models[scheme][ggml]);
    free(s->found);
    free(s);
    return ok;
}
