#include "api/fleet.h"

#include "api/catalog.h"
#include "base/names.h"
#include "formats/memory_out.h"

typedef struct {
    const cJSON *hardware;
    int replicas, tensor_parallel, expert_parallel, pipeline_parallel, chunk_tokens;
    bool data_parallel_attention;
    double price_per_hour;
} prefill_fleet;

/* clang-format off */
const pt_field pt_prefill_fleet_fields[] = {
    {PT_FIELD(prefill_fleet, replicas, INT), 1, 1, PT_MAX_REPLICAS,
     .label = "Prefill workers", .doc = "workers that only prefill"},
    {PT_FIELD(prefill_fleet, hardware, JSON), .shape = PT_SHAPE_DEVICE,
     .label = "Prefill device", .doc = "by default the decode workers' device"},
    {PT_FIELD(prefill_fleet, tensor_parallel, INT), 0, 1, PT_MAX_TENSOR_PARALLEL,
     .label = "Prefill tensor parallel", .unit = "devices",
     .doc = "of each; if it is left out, they are split as the decode workers are"},
    {PT_FIELD(prefill_fleet, expert_parallel, INT), 0, 1, PT_MAX_TENSOR_PARALLEL,
     .label = "Prefill expert parallel", .unit = "devices", .doc = "as in a scenario"},
    {PT_FIELD(prefill_fleet, pipeline_parallel, INT), 0, 1, PT_MAX_STAGES,
     .label = "Prefill pipeline parallel", .unit = "stages", .doc = "as in a scenario"},
    {PT_FIELD(prefill_fleet, data_parallel_attention, BOOL),
     .label = "Prefill data-parallel attention", .doc = "as in a scenario"},
    {PT_FIELD(prefill_fleet, chunk_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .label = "Prefill workers' chunk", .unit = "tokens", .doc = "by default the scenario's, or the engine's"},
    {PT_FIELD(prefill_fleet, price_per_hour, REAL), 0, 0, 1e9,
     .label = "Prefill device's price", .doc = "of one device; by default a decode device's, if it is the same"},
    {0},
};
/* clang-format on */

static void lay_out(const prefill_fleet *f, const cJSON *given, pt_setup *setup) {
    if (f->tensor_parallel) {
        setup->degrees = (pt_degrees){f->tensor_parallel, 1, 1};
        setup->pipeline_parallel = 1;
        setup->data_parallel_attention = false;
    }
    if (f->expert_parallel) setup->degrees.expert_parallel = f->expert_parallel;
    if (f->pipeline_parallel) setup->pipeline_parallel = f->pipeline_parallel;
    if (cJSON_IsBool(pt_json_get(given, "data_parallel_attention")))
        setup->data_parallel_attention = f->data_parallel_attention;
    if (f->chunk_tokens) setup->chunk_tokens = f->chunk_tokens;
    setup->max_sequences = 0;
}

/* A cache is handed on as it is, so the engine and its format are the decode workers'. */
static bool shape_prefill(const pt_scenario *s, const prefill_fleet *f, pt_scenario *prefill,
                          pt_error *error) {
    char kv[PT_FORMAT_NAME_BYTES];
    prefill->given.engine = pt_scenario_pool(s)->engine.id;
    prefill->given.kv = pt_name_index(pt_kv_names, pt_format_name(s->given.setup.kv, kv));
    prefill->given.workload = pt_prefill_workload(s->given.workload);
    prefill->given.replicas = f->replicas;
    lay_out(f, s->given.prefill_fleet, &prefill->given.setup);
    return pt_scenario_equip(s->app, prefill, f->hardware ? f->hardware : s->given.hardware, error) &&
           pt_check_memory_is_known(&pt_scenario_pool(prefill)->hardware, error) &&
           pt_scenario_reshape(prefill, error);
}

static bool check_handover(const pt_scenario *s, pt_error *error) {
    const pt_engine_traits *traits = pt_scenario_pool(s)->engine.traits;
    if (!traits->splits_fleets)
        return pt_refuse(error, "prefill_fleet",
                         "needs an `engine` that hands its cache on, such as vllm; %s does not",
                         traits->name);
    if (traits->receives_in_one_stage && s->given.setup.pipeline_parallel > 1)
        return pt_refuse(error, "pipeline_parallel",
                         "must be 1 beside a `prefill_fleet`, since %s hands no cache to a pipeline",
                         traits->name);
    if (!s->given.setup.kv_cache)
        return pt_refuse(error, "prefill_fleet", "hands a cache on, so it needs `kv_cache`");
    return !s->deployment.asked ||
           pt_refuse(error, "prefill_fleet", "cannot be forecast beside a `host` or `other_gpus`");
}

bool pt_scenario_read_fleet(pt_scenario *s, pt_error *error) {
    prefill_fleet f;
    if (!s->given.prefill_fleet) return true;
    if (!pt_fields_read(s->given.prefill_fleet, "prefill_fleet.", pt_prefill_fleet_fields, &f, error) ||
        !check_handover(s, error))
        return false;
    pt_scenario_free(s->prefill);
    s->prefill = pt_scenario_fork(s, error);
    s->prefill_price_per_hour = f.price_per_hour;
    if (!s->prefill) return false;
    if (!shape_prefill(s, &f, s->prefill, error)) {
        pt_error_blame(error, "prefill_fleet");
        pt_error_prefix(error, "in `prefill_fleet`, ");
        return false;
    }
    pt_warn_all(&s->warnings, &s->prefill->warnings);
    pt_fleet fleet = pt_scenario_fleet(s, 0);
    pt_warn_of_transfer(&fleet, &s->warnings);
    return true;
}

pt_fleet pt_scenario_fleet(const pt_scenario *s, double price_per_hour) {
    pt_fleet fleet = {.decode = {&s->deployment, s->given.replicas, price_per_hour}};
    if (!s->prefill) return fleet;
    fleet.prefill =
        (pt_workers){&s->prefill->deployment, s->prefill->given.replicas, s->prefill_price_per_hour};
    if (s->prefill_price_per_hour == 0 && pt_is_of_one_device(&fleet))
        fleet.prefill.price_per_hour = price_per_hour;
    return fleet;
}

static pt_memory own_memory(const pt_scenario *s) {
    return pt_serving_memory(&s->deployment, &s->given.workload);
}

pt_memory pt_fleet_memory(const pt_scenario *s) {
    pt_memory decode = own_memory(s);
    if (!decode.fits || !s->prefill) return decode;
    pt_memory prefill = own_memory(s->prefill);
    return prefill.fits ? decode : prefill;
}

static void write_prefill_fleet(pt_out *out, const pt_scenario *prefill) {
    const pt_setup *setup = &prefill->deployment.placement.setup;
    pt_memory memory = own_memory(prefill);
    pt_out_object(out, "prefill_fleet");
    pt_out_string(out, "hardware", pt_main_pool(setup)->hardware.id);
    pt_out_number(out, "replicas", prefill->given.replicas);
    pt_out_number(out, "tensor_parallel", setup->degrees.tensor_parallel);
    pt_out_number(out, "expert_parallel", setup->degrees.expert_parallel);
    pt_out_number(out, "pipeline_parallel", setup->pipeline_parallel);
    pt_out_bool(out, "data_parallel_attention", setup->data_parallel_attention);
    pt_out_number(out, "devices", (double)prefill->given.replicas * pt_setup_devices(setup));
    pt_write_verdict(out, &memory);
    pt_scenario_write_launch(out, prefill, pt_serving_start(prefill->given.workload, 1));
    pt_out_end(out);
}

void pt_write_fleet(pt_out *out, const pt_scenario *s) {
    pt_fleet fleet = pt_scenario_fleet(s, 0);
    pt_out_number(out, "replicas", s->given.replicas);
    pt_out_number(out, "devices", pt_fleet_devices(&fleet));
    if (s->prefill) write_prefill_fleet(out, s->prefill);
}
