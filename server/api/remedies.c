#include "api/remedies.h"

#include <stdlib.h>

#include "api/catalog.h"
#include "api/home.h"
#include "base/names.h"
#include "formats/words.h"
#include "place/driver.h"

/* A shorter context than this is of no use; a longer one is rounded down to a multiple of it. */
enum { LEAST_CONTEXT = 1024, MODEST_CONTEXT = 8192 };
enum { MOST_DEVICES = 64, MOST_CARDS = 8 };

/* What most people run at home, and from how many bits a weight that is worth suggesting. */
#define HOME_SCHEME "q4_k_m"
static const double WIDE_BITS = 6;

/* What is slower than the first is no remedy; what is slower than the second is a poor one. */
static const double SLOWEST_TOKEN_SECONDS = 2, SLOW_TOKEN_SECONDS = 0.5;

/* The sizes in which system memory is sold, and a usual machine that takes each. */
static const struct {
    int gib;
    const char *host;
} machines[] = {
    {16, "desktop-ddr5-6000"},       {32, "desktop-ddr5-6000"},       {48, "desktop-ddr5-6000"},
    {64, "desktop-ddr5-6000"},       {96, "desktop-ddr5-6000"},       {128, "desktop-ddr5-6000"},
    {192, "desktop-ddr5-4800"},      {256, "desktop-ddr5-4800"},      {384, "server-ddr5-4800-12ch"},
    {512, "server-ddr5-4800-12ch"},  {768, "server-ddr5-4800-12ch"},  {1024, "server-ddr5-4800-12ch"},
    {1536, "server-ddr5-4800-12ch"}, {2304, "server-ddr5-4800-12ch"},
};

typedef struct {
    const pt_scenario *asked;
    pt_scenario *trial;
    cJSON *changes; /* that make the trial of what was asked */
    pt_out *out;
    pt_error *error;
    int offered;
    bool has_good; /* one of those is not slow */
    bool opens;    /* each trial leaves the layers' places to be chosen, whatever was asked */
    bool failed;
} search;

/* Takes the value. */
static void change(search *r, const char *name, cJSON *value) {
    if (!pt_json_set(r->changes, name, value))
        r->failed = !pt_fail_memory(r->error);
    else if (!cJSON_IsNull(value))
        r->failed |=
            !pt_field_set(pt_field_find(pt_scenario_fields, name), value, "", &r->trial->given, r->error);
}

static void change_number(search *r, const char *name, double value) {
    change(r, name, cJSON_CreateNumber(value));
}

static void start_over(search *r) {
    cJSON_Delete(r->changes);
    r->changes = cJSON_CreateObject();
    if (!r->changes) r->failed = !pt_fail_memory(r->error);
    r->trial->given = r->asked->given;
    if (!r->opens) return;
    pt_offload *o = &r->trial->given.setup.offload;
    if (o->gpu_layers != PT_OPEN) change(r, "gpu_layers", cJSON_CreateNull());
    if (o->cpu_moe_layers != PT_OPEN) change(r, "cpu_moe_layers", cJSON_CreateNull());
    if (o->share_count) change(r, "tensor_split", cJSON_CreateNull());
    *o = (pt_offload){.gpu_layers = PT_OPEN, .cpu_moe_layers = PT_OPEN};
}

/* A trial that is refused is only no remedy. */
static bool deploys(search *r) {
    pt_error refusal;
    if (r->failed) return false;
    pt_scenario *t = r->trial;
    bool ok = pt_home_read_host(t, &refusal);
    if (ok && t->is_host_alone) t->given.setup.pools[0].hardware = t->host;
    if (ok && pt_scenario_reshape(t, &refusal)) return true;
    r->failed = refusal.kind == PT_INTERNAL;
    if (r->failed) *r->error = refusal;
    return false;
}

static bool fits(search *r) {
    return deploys(r) && pt_memory_of(&r->trial->deployment.placement, &r->trial->given.workload).fits;
}

static double token_seconds(const pt_scenario *s) {
    return pt_phase_cost(&s->deployment, &s->given.workload, PT_PHASE_DECODE, NULL).seconds;
}

static bool helps(search *r) {
    return fits(r) && token_seconds(r->trial) <= SLOWEST_TOKEN_SECONDS;
}

/* Writes the trial, and releases the words. */
static void offer(search *r, const char *kind, pt_out *words) {
    const pt_deployment *d = &r->trial->deployment;
    const pt_workload *workload = &r->trial->given.workload;
    double seconds = token_seconds(r->trial);
    r->out->failed |= words->failed;
    r->offered++;
    r->has_good |= seconds <= SLOW_TOKEN_SECONDS;
    pt_out_object(r->out, NULL);
    pt_out_plain(r->out, "kind", kind);
    pt_out_string(r->out, "summary", words->text);
    pt_out_tree(r->out, "changes", r->changes);
    pt_out_string(r->out, "engine", pt_engine_of(d)->id);
    pt_out_number(r->out, "tokens_per_s", 1 / seconds);
    pt_out_bool(r->out, "tight", pt_memory_of(&d->placement, workload).is_tight);
    pt_out_end(r->out);
    pt_out_release(words);
}

static double bits_of(const pt_model *model) {
    pt_model_totals totals = pt_model_total(model);
    return 8 * totals.weight_bytes / totals.parameters;
}

static bool try_open_placement(search *r) {
    start_over(r);
    if (!cJSON_GetArraySize(r->changes) || !helps(r)) return false;
    pt_out words = {0};
    pt_out_text(&words, "With the layers placed to fit");
    offer(r, "placement", &words);
    return true;
}

/* The widest of the engine's formats that fits; says whether there is one. */
static bool try_formats(search *r) {
    const char *const *names = pt_engine_of(&r->asked->deployment)->traits->listed_schemes;
    for (const char *const *name = names + 1; *name; name++) {
        start_over(r);
        change(r, "weights", cJSON_CreateString(*name));
        if (!helps(r)) continue;
        pt_out words = {0};
        pt_out_format(&words, "In %s, at %.2g bits a weight", *name, bits_of(r->trial->model));
        offer(r, "weights", &words);
        return true;
    }
    return false;
}

static void try_cache(search *r) {
    const pt_deployment *d = &r->asked->deployment;
    if (pt_format_is_quantised(d->placement.setup.kv)) return;
    const char *name = pt_engine_caches(pt_engine_of(d)->traits, PT_FP8) ? "fp8" : "q8_0";
    start_over(r);
    change(r, "kv", cJSON_CreateString(name));
    pt_format_parse(name, &r->trial->given.setup.kv);
    if (!helps(r)) return;
    pt_out words = {0};
    pt_out_format(&words, "With its cache in %s", name);
    offer(r, "kv", &words);
}

/* The prompt is cut too, if it would not fit in that context. False if nothing is left of it. */
static bool shorten(search *r, int context) {
    const pt_workload *own = &r->asked->given.workload;
    int prompt_tokens = context - own->cached_tokens - own->output_tokens;
    if (prompt_tokens < 1) return false;
    change_number(r, "context", context);
    if (prompt_tokens < own->prompt_tokens) change_number(r, "prompt_tokens", prompt_tokens);
    return true;
}

static void say_context(const search *r, pt_out *words) {
    const pt_workload *trial = &r->trial->given.workload;
    char number[PT_SPELT_BYTES];
    pt_out_format(words, "a context of %s", pt_spell(trial->context, number));
    if (pt_json_get(r->changes, "prompt_tokens"))
        pt_out_format(words, " and prompts of %s", pt_spell(trial->prompt_tokens, number));
}

static void try_less_work(search *r) {
    pt_capacity batch, context;
    char number[PT_SPELT_BYTES];
    pt_out words = {0};
    r->failed |=
        !pt_find_capacity(&r->asked->deployment, &r->asked->given.workload, &batch, &context, r->error);
    if (r->failed) return;
    start_over(r);
    if (shorten(r, context.most / LEAST_CONTEXT * LEAST_CONTEXT) && helps(r)) {
        pt_out_text(&words, "At ");
        say_context(r, &words);
        offer(r, "context", &words);
    }
    start_over(r);
    if (batch.most) change_number(r, "batch", batch.most);
    if (batch.most && helps(r)) {
        pt_out_format(&words, "With a batch of %s", pt_spell(batch.most, number));
        offer(r, "batch", &words);
    }
}

/* Splits each layer as widely as the engine, a node and the model's heads allow, as a plan does. */
static bool fits_on(search *r, int devices, int widest, bool narrows) {
    for (int across = (int)pt_min(devices, widest); across >= 1; across /= 2) {
        start_over(r);
        if (narrows) change(r, "weights", cJSON_CreateString(HOME_SCHEME));
        const pt_setup *own = &r->asked->given.setup;
        if (across != own->degrees.tensor_parallel) change_number(r, "tensor_parallel", across);
        if (devices / across != own->pipeline_parallel)
            change_number(r, "pipeline_parallel", (int)(devices / across));
        if (deploys(r) && !*r->trial->deployment.placement.obstacle) return helps(r);
    }
    return false;
}

static void try_more_devices(search *r, bool narrows) {
    const pt_setup *setup = &r->asked->given.setup;
    const pt_pool *pool = pt_main_pool(setup);
    if (!pt_is_card(&pool->hardware) || pool->hardware.link_bytes_per_s == 0) return;
    bool by_layer = pool->engine.traits->splits_by_layer || setup->other_gpus;
    int own = pt_setup_devices(setup) - setup->other_gpus, widest = 1;
    while (!by_layer && 2 * widest <= pt_hardware_node_devices(&pool->hardware)) widest *= 2;
    for (int devices = 2; devices <= (by_layer ? MOST_CARDS : MOST_DEVICES);
         devices += by_layer ? 1 : devices) {
        if (devices <= own || !fits_on(r, devices, widest, narrows)) continue;
        pt_out words = {0};
        pt_out_format(&words, "%s %d × %s%s", narrows ? "In " HOME_SCHEME ", on" : "On", devices,
                      pool->hardware.name, setup->other_gpus ? " and the other cards" : "");
        offer(r, "devices", &words);
        return;
    }
}

/* What is given up beside buying memory. */
typedef struct {
    bool narrows;   /* to HOME_SCHEME */
    bool is_modest; /* one sequence, of MODEST_CONTEXT at most */
} concession;

static bool has_enough(const search *r, size_t size) {
    return r->asked->has_host && machines[size].gib * PT_GIB <= r->asked->host.memory_bytes;
}

static void set_machine(search *r, size_t size, concession c) {
    const pt_workload *own = &r->asked->given.workload;
    start_over(r);
    if (c.narrows) change(r, "weights", cJSON_CreateString(HOME_SCHEME));
    if (c.is_modest && own->batch > 1) change_number(r, "batch", 1);
    if (c.is_modest && pt_workload_context(own) > MODEST_CONTEXT) shorten(r, MODEST_CONTEXT);
    if (!r->asked->has_host) change(r, "host", cJSON_CreateString(machines[size].host));
    if (!has_enough(r, size)) change_number(r, "host_memory_gib", machines[size].gib);
}

static void say_machine(const search *r, pt_out *words) {
    const pt_hardware *host = &r->trial->host;
    pt_out_text(words, pt_json_get(r->changes, "weights") ? "In " HOME_SCHEME ", with" : "With");
    pt_out_format(words, " %.4g GiB of system memory at %.0f GB/s", host->memory_bytes / PT_GIB,
                  host->bytes_per_s / 1e9);
    if (pt_json_get(r->changes, "batch")) pt_out_text(words, ", for one sequence");
    if (!pt_json_get(r->changes, "context")) return;
    pt_out_text(words, ", at ");
    say_context(r, words);
}

/* The largest size shows what the host has to hold, and the least that holds that comfortably is tried. */
static void try_host(search *r, concession c) {
    size_t size = PT_COUNT(machines) - 1;
    set_machine(r, size, c);
    if (!fits(r)) return;
    const pt_scenario *t = r->trial;
    const pt_placement *p = &t->deployment.placement;
    if (!t->is_host_alone && !(c.is_modest ? pt_has_host(&p->setup) : pt_works_on_host(p))) return;
    pt_memory host = pt_memory_at(p, &t->given.workload, t->is_host_alone ? p->sites[0] : pt_host_place());
    double least_bytes = (host.total_bytes + PT_GIB) / host.taken.budget_bytes * t->host.memory_bytes;
    while (size && machines[size - 1].gib * PT_GIB >= least_bytes) size--;
    set_machine(r, size, c);
    if (!helps(r)) return;
    pt_out words = {0};
    say_machine(r, &words);
    offer(r, "host", &words);
}

static void try_all(search *r) {
    try_less_work(r);
    r->opens = true;
    if (try_open_placement(r)) return;
    bool is_wide = bits_of(r->asked->model) > WIDE_BITS;
    bool narrows = !try_formats(r) && is_wide;
    if (narrows) try_host(r, (concession){.narrows = true});
    try_cache(r);
    try_host(r, (concession){0});
    const pt_workload *own = &r->asked->given.workload;
    bool asks_much = own->batch > 1 || pt_workload_context(own) > MODEST_CONTEXT;
    if (!r->offered || (asks_much && !r->has_good)) try_host(r, (concession){is_wide, .is_modest = true});
    if (narrows && pt_engine_of(&r->asked->deployment)->traits == pt_home_engine()) try_more_devices(r, true);
    try_more_devices(r, false);
}

bool pt_write_remedies(pt_out *out, const pt_scenario *s, pt_error *error) {
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    search r = {s, .out = out, .error = error};
    pt_out_array(out, "remedies");
    if (pt_is_judged(&memory) && !memory.fits) {
        r.trial = pt_scenario_fork(s, error);
        r.failed = !r.trial;
        if (r.trial) try_all(&r);
    }
    pt_out_end(out);
    pt_scenario_free(r.trial);
    cJSON_Delete(r.changes);
    return !r.failed;
}

double pt_remedies_work(const pt_effort *e) {
    enum { TRIALS = PT_MAX_TRIED_SCHEMES + 3 * MOST_CARDS + 11 };
    return TRIALS * (e->remaking + e->deploying) + 2 * e->fitting;
}
