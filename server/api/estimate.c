#include "api/catalog.h"
#include "api/explain.h"
#include "api/handlers.h"
#include "api/remedies.h"
#include "api/scenario.h"
#include "api/speculation.h"
#include "formats/memory_out.h"
#include "formats/model_out.h"
#include "formats/results.h"
#include "place/defaults.h"

const pt_field pt_estimate_fields[] = {
    {"explain", .type = PT_FIELD_BOOL, .doc = "add a verdict in words, and the device's roofline"},
    {0},
};

/* What the defaults came to. */
static void write_scenario(pt_out *out, const pt_scenario *s) {
    const pt_setup *setup = &s->deployment.placement.setup;
    const pt_pool *pool = pt_main_pool(setup);
    char kv[PT_FORMAT_NAME_BYTES];
    pt_out_object(out, "scenario");
    pt_out_string(out, "hardware", s->is_host_alone ? PT_NO_HARDWARE : pool->hardware.id);
    if (s->is_host_alone || pt_has_host(setup)) {
        pt_out_string(out, "host", s->host.id);
        pt_out_number(out, "host_memory_gib", s->host.memory_bytes / PT_GIB);
    }
    if (setup->other_gpus) {
        pt_out_array(out, "other_gpus");
        for (int i = 0; i < setup->other_gpus; i++)
            pt_out_string(out, NULL, setup->pools[setup->other_pools[i]].hardware.id);
        pt_out_end(out);
    }
    pt_out_number(out, "devices", pt_setup_devices(setup));
    pt_out_string(out, "engine", pool->engine.id);
    pt_out_string(out, "weights", pt_scheme_names[s->given.weights]);
    pt_out_string(out, "kv", pt_format_name(setup->kv, kv));
    pt_out_number(out, "batch", s->given.workload.batch);
    pt_out_number(out, "context", pt_workload_context(&s->given.workload));
    pt_out_number(out, "chunk_tokens", setup->chunk_tokens);
    pt_out_number(out, "memory_fraction", pool->memory_fraction);
    if (pt_allocator_of(pool))
        pt_out_number(out, "max_sequences", pt_started_sequences(setup, pool, s->given.workload.batch));
    pt_out_end(out);
}

static void write_capacity(pt_out *out, const char *most, const char *limited_by, pt_capacity capacity,
                           const pt_memory *memory) {
    pt_out_number(out, most, pt_is_judged(memory) ? (double)capacity.most : NAN);
    pt_out_plain(out, limited_by, pt_is_judged(memory) ? capacity.limited_by : "unknown");
}

static void warn_of_memory(pt_scenario *s, const pt_memory *memory) {
    pt_scenario_warn_of_unknown_memory(s);
    pt_scenario_warn_of_memory(s, memory);
    pt_scenario_warn_of_request(s, memory);
    if (pt_is_judged(memory) && !pt_has_room(memory))
        pt_warn(
            &s->warnings, "It does not fit: %s needs %.4g GiB and may use %.4g GiB. Times are as if it did.",
            s->deployment.placement.setup.pools[memory->place.pool].hardware.is_cpu ? "the host" : "a device",
            memory->total_bytes / PT_GIB, memory->taken.budget_bytes / PT_GIB);
}

static bool write_memory(pt_out *out, pt_scenario *s, pt_error *error) {
    const pt_placement *p = &s->deployment.placement;
    const pt_workload *workload = &s->given.workload;
    pt_memory memory = pt_memory_of(p, workload);
    pt_capacity batch, context;
    if (!pt_find_capacity(&s->deployment, workload, &batch, &context, error)) return false;
    pt_out_object(out, "memory");
    pt_write_memory(out, p, workload, &memory);
    write_capacity(out, "max_batch", "max_batch_limited_by", batch, &memory);
    write_capacity(out, "max_context", "max_context_limited_by", context, &memory);
    write_capacity(out, "longest_context", "longest_context_limited_by", pt_within_model(s->model, context),
                   &memory);
    pt_write_places(out, p, workload, &memory);
    pt_out_end(out);
    warn_of_memory(s, &memory);
    return true;
}

/* Nothing else in the reply says how long it takes to get to a context that the request does not reach. */
static void write_fill(pt_out *out, const pt_scenario *s) {
    if (s->given.workload.context <= pt_request_tokens(&s->given.workload)) return;
    pt_workload filling = pt_filling(&s->given.workload);
    pt_cost cost = pt_phase_cost(&s->deployment, &filling, PT_PHASE_PREFILL, NULL);
    pt_out_object(out, "fill");
    pt_write_cost(out, &s->deployment, &filling, PT_PHASE_PREFILL, &cost);
    pt_out_number(out, "tokens", filling.prompt_tokens);
    pt_out_end(out);
}

/* An explanation bisects the context for each of its crossovers. */
static bool take_turn(pt_scenario *s, bool explain, pt_error *error) {
    pt_effort e = pt_scenario_effort(s);
    return pt_turn_take(&s->turn,
                        2 * e.generation + 40 * e.step + 4 * e.fitting + pt_speculation_work(s, &e) +
                            explain * pt_remedies_work(&e),
                        "ask for fewer `output_tokens`", error);
}

static bool write_estimate(pt_out *out, pt_scenario *s, bool explain, pt_error *error) {
    pt_out_object(out, NULL);
    pt_write_model(out, s->model);
    write_scenario(out, s);
    pt_write_offload(out, &s->deployment);
    if (!write_memory(out, s, error)) return false;
    pt_scenario_write_launch(out, s, s->given.workload);

    pt_cost costs[PT_PHASE_COUNT];
    for (pt_phase phase = 0; phase < PT_PHASE_COUNT; phase++) {
        pt_breakdown breakdown;
        costs[phase] = pt_phase_cost(&s->deployment, &s->given.workload, phase, &breakdown);
        pt_out_object(out, pt_phase_names[phase]);
        pt_write_cost(out, &s->deployment, &s->given.workload, phase, &costs[phase]);
        pt_out_number(out, "tokens", pt_phase_tokens(&s->given.workload, phase));
        pt_write_breakdown(out, &s->deployment, &s->given.workload, phase, &breakdown);
        pt_out_end(out);
    }
    write_fill(out, s);
    pt_out_object(out, "request");
    pt_write_request(out, &s->deployment, &s->given.workload, &costs[PT_PHASE_PREFILL],
                     &costs[PT_PHASE_GENERATION]);
    pt_out_end(out);
    if (!pt_write_speculation(out, s, &s->given.workload, error)) return false;
    if (explain && !pt_write_explanation(out, s, &costs[PT_PHASE_DECODE], error)) return false;

    if (s->given.workload.batch > 1 &&
        costs[PT_PHASE_DECODE].seconds <
            pt_ideal_seconds(&s->deployment, &s->given.workload, PT_PHASE_DECODE))
        pt_warn(&s->warnings, "The forecast beats the ideal time, whose bytes assume uniform routing; real "
                              "routers touch fewer experts.");
    pt_scenario_warn_of_workload(s, &s->given.workload);
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_estimate(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    bool explain;
    pt_scenario *s = pt_scenario_read(app, request->fields, PT_FOR_ESTIMATE,
                                      (pt_binding){pt_estimate_fields, &explain}, error);
    bool ok = s && take_turn(s, explain, error) && write_estimate(&reply->out, s, explain, error);
    pt_scenario_free(s);
    return ok;
}
