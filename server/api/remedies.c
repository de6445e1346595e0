#include "api/remedies.h"

#include <stdlib.h>

#include "api/catalog.h"
#include "api/home.h"
#include "base/names.h"
#include "formats/words.h"
#include "place/driver.h"

/* A shorter context than this is of no use; a longer one is rounded down to a multiple of it. */
enum { LEAST_CONTEXT = 1024 };
enum { MOST_DEVICES = 64, MOST_CARDS = 8 };

/* What most people run at home, and from how many bits a weight that is worth suggesting. */
#define HOME_SCHEME "q4_k_m"
static const double WIDE_BITS = 6;

/* A host that is slower than this is no remedy. */
static const double SLOWEST_TOKEN_SECONDS = 2;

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
    bool failed;
} search;

static void start_over(search *r) {
    cJSON_Delete(r->changes);
    r->changes = cJSON_CreateObject();
    if (!r->changes) r->failed = !pt_fail_memory(r->error);
    r->trial->given = r->asked->given;
}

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

/* Writes the trial, and releases the words. */
static void offer(search *r, const char *kind, pt_out *words) {
    const pt_deployment *d = &r->trial->deployment;
    const pt_workload *workload = &r->trial->given.workload;
    r->out->failed |= words->failed;
    pt_out_object(r->out, NULL);
    pt_out_plain(r->out, "kind", kind);
    pt_out_string(r->out, "summary", words->text);
    pt_out_tree(r->out, "changes", r->changes);
    pt_out_string(r->out, "engine", pt_engine_of(d)->id);
    pt_out_number(r->out, "tokens_per_s", 1 / token_seconds(r->trial));
    pt_out_bool(r->out, "tight", pt_memory_of(&d->placement, workload).is_tight);
    pt_out_end(r->out);
    pt_out_release(words);
}

static double bits_of(const pt_model *model) {
    pt_model_totals totals = pt_model_total(model);
    return 8 * totals.weight_bytes / totals.parameters;
}

static void try_open_placement(search *r) {
    const pt_offload *o = &r->asked->given.setup.offload;
    start_over(r);
    if (o->gpu_layers != PT_OPEN) change(r, "gpu_layers", cJSON_CreateNull());
    if (o->cpu_moe_layers != PT_OPEN) change(r, "cpu_moe_layers", cJSON_CreateNull());
    if (o->share_count) change(r, "tensor_split", cJSON_CreateNull());
    r->trial->given.setup.offload = (pt_offload){.gpu_layers = PT_OPEN, .cpu_moe_layers = PT_OPEN};
    if (!cJSON_GetArraySize(r->changes) || !fits(r)) return;
    pt_out words = {0};
    pt_out_text(&words, "With the layers placed to fit");
    offer(r, "placement", &words);
}

/* The widest of the engine's formats that fits; says whether there is one. */
static bool try_formats(search *r) {
    const char *const *names = pt_engine_of(&r->asked->deployment)->traits->listed_schemes;
    for (const char *const *name = names + 1; *name; name++) {
        start_over(r);
        change(r, "weights", cJSON_CreateString(*name));
        if (!fits(r)) continue;
        pt_out words = {0};
        pt_out_format(&words, "In %s, at %.2g bits a weight", *name, bits_of(r->trial->model));
        offer(r, "weights", &words);
        return true;
    }
    return false;
}

static void try_less_work(search *r) {
    pt_capacity batch, context;
    char number[PT_SPELT_BYTES];
    pt_out words = {0};
    r->failed |=
        !pt_find_capacity(&r->asked->deployment, &r->asked->given.workload, &batch, &context, r->error);
    if (r->failed) return;
    int length = context.most / LEAST_CONTEXT * LEAST_CONTEXT;
    start_over(r);
    if (length) change_number(r, "context", length);
    if (length && fits(r)) {
        pt_out_format(&words, "At a context of %s", pt_spell(length, number));
        offer(r, "context", &words);
    }
    start_over(r);
    if (batch.most) change_number(r, "batch", batch.most);
    if (batch.most && fits(r)) {
        pt_out_format(&words, "With a batch of %s", pt_spell(batch.most, number));
        offer(r, "batch", &words);
    }
}

/* Splits each layer as widely as the engine, a node and the model's heads allow, as a plan does. */
static bool fits_on(search *r, int devices, int widest) {
    for (int across = (int)pt_min(devices, widest); across >= 1; across /= 2) {
        start_over(r);
        const pt_setup *own = &r->asked->given.setup;
        if (across != own->degrees.tensor_parallel) change_number(r, "tensor_parallel", across);
        if (devices / across != own->pipeline_parallel)
            change_number(r, "pipeline_parallel", (int)(devices / across));
        if (deploys(r) && !*r->trial->deployment.placement.obstacle) return fits(r);
    }
    return false;
}

static void try_more_devices(search *r) {
    const pt_setup *setup = &r->asked->given.setup;
    const pt_pool *pool = pt_main_pool(setup);
    if (!pt_is_card(&pool->hardware) || pool->hardware.link_bytes_per_s == 0) return;
    bool by_layer = pool->engine.traits->splits_by_layer || setup->other_gpus;
    int own = pt_setup_devices(setup) - setup->other_gpus, widest = 1;
    while (!by_layer && 2 * widest <= pt_hardware_node_devices(&pool->hardware)) widest *= 2;
    for (int devices = 2; devices <= (by_layer ? MOST_CARDS : MOST_DEVICES);
         devices += by_layer ? 1 : devices) {
        if (devices <= own || !fits_on(r, devices, widest)) continue;
        pt_out words = {0};
        pt_out_format(&words, "On %d × %s%s", devices, pool->hardware.name,
                      setup->other_gpus ? " and the other cards" : "");
        offer(r, "devices", &words);
        return;
    }
}

static void set_machine(search *r, size_t size, const char *scheme) {
    start_over(r);
    if (scheme) change(r, "weights", cJSON_CreateString(scheme));
    if (!r->asked->has_host) change(r, "host", cJSON_CreateString(machines[size].host));
    change_number(r, "host_memory_gib", machines[size].gib);
}

/* The largest size shows what the host has to hold, and the least that holds that comfortably is tried. */
static void try_host(search *r, const char *scheme) {
    size_t size = PT_COUNT(machines) - 1;
    set_machine(r, size, scheme);
    if (!fits(r)) return;
    const pt_scenario *t = r->trial;
    const pt_placement *p = &t->deployment.placement;
    if (!pt_works_on_host(p) && !t->is_host_alone) return;
    pt_memory host = pt_memory_at(p, &t->given.workload, t->is_host_alone ? p->sites[0] : pt_host_place());
    double least_gib = (host.total_bytes + PT_GIB) / host.taken.budget_bytes * machines[size].gib;
    while (size && machines[size - 1].gib >= least_gib) size--;
    if (r->asked->has_host && machines[size].gib * PT_GIB <= r->asked->host.memory_bytes) return;
    set_machine(r, size, scheme);
    if (!fits(r) || token_seconds(t) > SLOWEST_TOKEN_SECONDS) return;
    pt_out words = {0};
    if (scheme) pt_out_format(&words, "In %s, with", scheme);
    pt_out_format(&words, "%s %d GiB of system memory at %.0f GB/s", scheme ? "" : "With", machines[size].gib,
                  t->host.bytes_per_s / 1e9);
    offer(r, "host", &words);
}

static void try_all(search *r) {
    try_open_placement(r);
    if (!try_formats(r) && bits_of(r->asked->model) > WIDE_BITS) try_host(r, HOME_SCHEME);
    try_less_work(r);
    try_host(r, NULL);
    try_more_devices(r);
}

bool pt_write_remedies(pt_out *out, const pt_scenario *s, pt_error *error) {
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    search r = {s, .out = out, .error = error};
    pt_out_array(out, "remedies");
    if (!memory.obstacle && pt_is_judged(&memory) && !memory.fits) {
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
    enum { TRIALS = PT_MAX_TRIED_SCHEMES + 2 * MOST_CARDS + 8 };
    return TRIALS * (e->remaking + e->deploying) + 2 * e->fitting;
}
