#include "api/fewest.h"

#include "api/catalog.h"
#include "api/trial_out.h"
#include "place/driver.h"
#include "place/offload.h"

/* For one device. Most searches end within five, since they start from the weights and the cache. */
enum { MOST_TRIALS = 24 };

typedef struct {
    int across, stages; /* 0: none was found */
    bool by_expert;
} split;

static const split ALONE = {1, 1, false};

static int devices_of(split at) {
    return at.across * at.stages;
}

typedef struct {
    const pt_fewest *of;
    pt_error *error;
    bool failed;
} search;

/* A trial that is refused is only no answer. */
static bool passes(search *r, bool ok, const pt_error *refusal) {
    if (!ok && refusal->kind >= PT_BUSY) {
        *r->error = *refusal;
        r->failed = true;
    }
    return ok;
}

static void set_split(pt_setup *setup, split at) {
    setup->degrees.tensor_parallel = at.across;
    setup->degrees.expert_parallel = at.by_expert ? at.across : 1;
    setup->pipeline_parallel = at.stages;
}

static bool start_on(search *r, const cJSON *hardware, split at) {
    pt_scenario *t = r->of->trial;
    pt_settings *given = &t->given;
    *given = r->of->asked->given;
    given->host = given->other_gpus = given->tensor_split = NULL;
    given->host_memory_gib = 0;
    given->weights = r->of->weights;
    given->setup.offload = (pt_offload){.gpu_layers = PT_OPEN, .cpu_moe_layers = PT_OPEN};
    given->setup.data_parallel_attention = false;
    set_split(&given->setup, at);
    pt_error refusal;
    bool ok = pt_scenario_equip(r->of->asked->app, t, hardware, &refusal) &&
              pt_check_memory_is_known(&pt_scenario_pool(t)->hardware, &refusal) &&
              pt_scenario_reshape(t, &refusal);
    return passes(r, ok, &refusal);
}

static pt_memory memory_of(const pt_scenario *t) {
    return pt_memory_of(&t->deployment.placement, &t->given.workload);
}

static bool starts(search *r, split at) {
    pt_scenario *t = r->of->trial;
    pt_error refusal;
    set_split(&t->given.setup, at);
    return !r->failed && passes(r, pt_scenario_deploy(t, &refusal), &refusal) &&
           !*t->deployment.placement.obstacle;
}

/* Strides on from too few stages until some number fits, and then bisects. */
static split least_stages(search *r, split at, int too_few, int most) {
    split found = {0};
    for (int stride = 1; found.stages ? found.stages - too_few > 1 : too_few < most; stride *= 2) {
        at.stages = found.stages ? (too_few + found.stages) / 2 : (int)pt_min(too_few + stride, most);
        if (starts(r, at) && memory_of(r->of->trial).fits)
            found = at;
        else
            too_few = at.stages;
    }
    return found;
}

/* The trial is deployed on one device. Of equally few, the split with the fewest stages is the fastest. */
static split fewest_of_trial(search *r, int most) {
    const pt_scenario *t = r->of->trial;
    const pt_pool *pool = pt_scenario_pool(t);
    pt_memory alone = memory_of(t);
    if (alone.fits) return ALONE;
    split best = {0};
    if (alone.obstacle || !pt_is_card(&pool->hardware) || pool->hardware.link_bytes_per_s == 0) return best;

    /* A split can only add to the sum of these. */
    double least = fmax(2, (alone.taken.weight_bytes + alone.taken.kv_bytes) / pool->hardware.memory_bytes);
    bool by_layer = pool->engine.traits->splits_by_layer;
    if (by_layer) most = (int)pt_min(most, PT_MAX_CARDS);
    int widest = 1, within_node = (int)pt_min(most, pt_hardware_node_devices(&pool->hardware));
    while (!by_layer && 2 * widest <= within_node) widest *= 2;
    for (int across = widest; across >= 1 && least <= most; across /= 2) {
        split at = {across, 1, false};
        /* Experts that cannot be cut so finely can still be dealt out whole. */
        if (across > 1 && !starts(r, at)) {
            at.by_expert = true;
            if (!pt_has_routed_experts(t->model) || !starts(r, at)) continue;
        }
        int most_stages = (int)pt_min(most / across, t->model->layer_count);
        at = least_stages(r, at, (int)ceil(least / across) - 1, most_stages);
        if (!at.stages) continue;
        best = at;
        most = devices_of(best) - 1;
    }
    return best;
}

static void write_changes(pt_out *out, const pt_fewest *of, const cJSON *hardware) {
    const pt_settings *asked = &of->asked->given;
    const pt_setup *setup = &of->trial->given.setup;
    pt_out_object(out, "changes");
    pt_out_tree(out, "hardware", hardware);
    pt_out_string(out, "weights", pt_scheme_names[of->weights]);
    if (setup->degrees.tensor_parallel != asked->setup.degrees.tensor_parallel)
        pt_out_number(out, "tensor_parallel", setup->degrees.tensor_parallel);
    if (setup->pipeline_parallel != asked->setup.pipeline_parallel)
        pt_out_number(out, "pipeline_parallel", setup->pipeline_parallel);
    if (setup->degrees.expert_parallel != asked->setup.degrees.expert_parallel)
        pt_out_number(out, "expert_parallel", setup->degrees.expert_parallel);
    const struct {
        const char *name;
        bool is_set;
    } removed[] = {
        {"data_parallel_attention", asked->setup.data_parallel_attention},
        {"host", asked->host != NULL},
        {"host_memory_gib", asked->host_memory_gib > 0},
        {"other_gpus", asked->other_gpus != NULL},
        {"tensor_split", asked->tensor_split != NULL},
        {"gpu_layers", asked->setup.offload.gpu_layers != PT_OPEN},
        {"cpu_moe_layers", asked->setup.offload.cpu_moe_layers != PT_OPEN},
    };
    for (size_t i = 0; i < PT_COUNT(removed); i++)
        if (removed[i].is_set) pt_out_string(out, removed[i].name, NULL);
    pt_out_end(out);
}

/* It is made afresh, as an estimate with the changes would be. */
static bool write_found(pt_out *out, search *r, const char *key, const cJSON *hardware, split at) {
    if (r->failed || !at.stages || !start_on(r, hardware, at)) {
        pt_out_string(out, key, NULL);
        return !r->failed;
    }
    const pt_scenario *t = r->of->trial;
    const pt_hardware *device = &pt_scenario_pool(t)->hardware;
    pt_memory memory = memory_of(t);
    pt_out_object(out, key);
    pt_out_string(out, "hardware", device->id);
    pt_out_string(out, "hardware_name", device->name);
    pt_out_number(out, "memory_bytes", device->memory_bytes);
    pt_out_number(out, "devices", devices_of(at));
    write_changes(out, r->of, hardware);
    if (!pt_write_trial(out, t, &memory, r->error)) return false;
    pt_out_end(out);
    return true;
}

bool pt_write_needed(pt_out *out, const pt_fewest *of, const cJSON *hardware, pt_error *error) {
    search r = {of, error};
    split at = start_on(&r, hardware, ALONE) ? fewest_of_trial(&r, PT_MOST_COUNTED_DEVICES) : (split){0};
    return write_found(out, &r, "needed", hardware, at);
}

typedef struct {
    cJSON hardware; /* its id */
    split at;
    double memory_bytes, token_seconds;
} offer;

static bool is_better(const offer *a, const offer *b) {
    if (!b->at.stages) return true;
    if (devices_of(a->at) != devices_of(b->at)) return devices_of(a->at) < devices_of(b->at);
    if (a->memory_bytes != b->memory_bytes) return a->memory_bytes < b->memory_bytes;
    return a->token_seconds < b->token_seconds;
}

/* A named engine is forecast on any device, but nobody should be sent to buy one that it is not known on. */
static bool is_known_to_run(const pt_pool *pool) {
    const pt_engine *engine = &pool->engine;
    return engine->traits->is_roofline || engine->devices_measured ||
           pt_engine_may_run(engine->traits, &pool->hardware);
}

bool pt_write_smallest(pt_out *out, const pt_fewest *of, pt_error *error) {
    search r = {of, error};
    const pt_scenario *t = of->trial;
    offer best = {0};
    for (const pt_asset *profile = pt_profiles; profile->name && !r.failed; profile++) {
        offer one = {{.type = cJSON_String, .valuestring = (char *)profile->name}};
        if (!start_on(&r, &one.hardware, ALONE) || !is_known_to_run(pt_scenario_pool(t))) continue;
        one.at = fewest_of_trial(&r, best.at.stages ? devices_of(best.at) : PT_MOST_COUNTED_DEVICES);
        if (!one.at.stages || !starts(&r, one.at)) continue;
        one.memory_bytes = pt_scenario_pool(t)->hardware.memory_bytes;
        one.token_seconds = pt_phase_cost(&t->deployment, &t->given.workload, PT_PHASE_DECODE, NULL).seconds;
        if (is_better(&one, &best)) best = one;
    }
    return write_found(out, &r, "smallest", &best.hardware, best.at);
}

double pt_fewest_work(const pt_scenario *asked, int candidates) {
    /* Trials have from one stage to the most; few have more than this. */
    enum { STAGES = PT_MOST_COUNTED_DEVICES / 2 };
    pt_setup setup = {.pipeline_parallel = STAGES, .speculation = asked->given.setup.speculation};
    pt_effort e = pt_effort_of(pt_bulk_of(asked->model), &setup, &asked->given.workload);
    int devices = candidates;
    for (const pt_asset *profile = pt_profiles; profile->name; profile++) devices++;
    return devices * (e.remaking + MOST_TRIALS * (e.deploying + e.sizing)) +
           (candidates + 1) * (e.remaking + e.fitting + 3 * e.step);
}
