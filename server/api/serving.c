#include "api/catalog.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "formats/memory_out.h"
#include "formats/results.h"
#include "serve/capacity.h"

typedef struct {
    double price_per_hour;
    pt_targets targets;
    bool curve, capacity;
} options;

const pt_field pt_serving_fields[] = {
    {PT_FIELD(options, price_per_hour, REAL), 0, 0, 1e9, .doc = "of one device, in any currency"},
    {"first_token_seconds", .type = PT_FIELD_REAL, .offset = offsetof(options, targets.first_token_seconds),
     0, 1e-6, 1e6, .doc = "a target; adds the most users that keep it"},
    {"per_token_seconds", .type = PT_FIELD_REAL, .offset = offsetof(options, targets.per_token_seconds), 0,
     1e-6, 1e6, .doc = "a target for each later token, likewise"},
    {PT_FIELD(options, capacity, BOOL), .doc = "add the most users even with no target"},
    {PT_FIELD(options, curve, BOOL), .doc = "also answer for each batch from 1 to the most that fit"},
    {0},
};

static void write_serving(pt_out *out, const pt_scenario *s, int batch, const pt_serving *serving,
                          double price_per_hour) {
    pt_write_serving(out, pt_engine_of(&s->deployment), pt_setup_devices(&s->given.setup), batch, serving,
                     price_per_hour);
}

static bool write_curve(pt_out *out, pt_scenario *s, int room, double price_per_hour, pt_error *error) {
    pt_workload workload = s->given.workload;
    pt_out_array(out, "curve");
    workload.batch = 0;
    while (workload.batch < room) {
        workload.batch = (int)pt_min(room, workload.batch + 1 + workload.batch / 4);
        pt_serving serving;
        if (!pt_serve_arranged(&s->deployment, &workload, room, &serving, error)) return false;
        pt_out_object(out, NULL);
        write_serving(out, s, workload.batch, &serving, price_per_hour);
        pt_out_end(out);
    }
    pt_out_end(out);
    return true;
}

static bool write_capacity(pt_out *out, pt_scenario *s, options o, int room, pt_error *error) {
    o.targets.users = 1;
    pt_capacity_plan plan;
    if (!pt_plan_capacity(&s->deployment, s->given.workload, &o.targets, &plan, error)) return false;
    pt_workload fullest = s->given.workload;
    fullest.batch = plan.meets ? plan.max_batch : 1;
    pt_serving serving;
    if (!pt_serve_arranged(&s->deployment, &fullest, room, &serving, error)) return false;
    pt_out_object(out, "capacity");
    pt_out_bool(out, "meets", plan.meets);
    pt_out_string(out, "limited_by", pt_limit_names[plan.limit]);
    write_serving(out, s, fullest.batch, &serving, o.price_per_hour);
    pt_write_offload(out, &s->deployment);
    pt_scenario_write_launch(out, s, pt_serving_start(fullest, fullest.batch));
    pt_out_end(out);
    return true;
}

static void warn(pt_scenario *s, const pt_memory *alone, int room) {
    int batch = s->given.workload.batch;
    pt_scenario_warn_of_memory(s, alone);
    if (!room)
        pt_warn(&s->warnings, "Not even one request fits in memory. Times are as if one did.");
    else if (room < batch)
        pt_warn(&s->warnings,
                "The %s %d requests at once; the other %d wait their turn, which delays the first token.",
                room == pt_sequence_limit(&s->given.setup).most ? "engine runs" : "cache holds", room,
                batch - room);
    if (s->given.workload.context)
        pt_warn(&s->warnings, "`context` plays no part in serving; the lengths decide it.");
    pt_workload_warn(&s->deployment, &s->given.workload, &s->warnings);
}

static bool asks_capacity(const options *o) {
    return o->capacity || o->targets.first_token_seconds > 0 || o->targets.per_token_seconds > 0;
}

/* The longest curve has 75 batches, of four steps each. */
static bool take_turn(pt_scenario *s, const options *o, pt_error *error) {
    pt_effort e = pt_scenario_effort(s);
    double alone = e.generation + e.fitting, capacity = pt_capacity_work(&e);
    double work = alone + asks_capacity(o) * (capacity + alone) +
                  o->curve * (e.generation + 300 * e.step + 75 * e.rearranging);
    return pt_turn_take(&s->turn, work, "ask for fewer `output_tokens`", error);
}

static bool write_answer(pt_out *out, pt_scenario *s, options o, pt_error *error) {
    int room;
    pt_serving serving;
    if (!pt_arranged_room(&s->deployment, &s->given.workload, &room, error) ||
        !pt_serve_arranged(&s->deployment, &s->given.workload, room, &serving, error))
        return false;
    pt_memory alone = pt_serving_memory(&s->deployment, &s->given.workload);
    alone.is_tight = pt_serving_is_tight(&s->deployment, &s->given.workload, serving.running);
    warn(s, &alone, room);

    pt_out_object(out, NULL);
    pt_out_string(out, "engine", pt_engine_of(&s->deployment)->id);
    write_serving(out, s, s->given.workload.batch, &serving, o.price_per_hour);
    pt_write_verdict(out, &alone);
    pt_out_number(out, "kv_capacity_bytes", alone.kv_capacity_bytes);
    pt_out_number(out, "max_running", room);
    pt_write_offload(out, &s->deployment);
    pt_scenario_write_launch(out, s, pt_serving_start(s->given.workload, serving.running));
    if (asks_capacity(&o) && !write_capacity(out, s, o, room, error)) return false;
    if (o.curve && !write_curve(out, s, room, o.price_per_hour, error)) return false;
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_serving(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    options o;
    pt_scenario *s = pt_scenario_read(app, request->fields, (pt_binding){pt_serving_fields, &o}, error);
    bool ok = s && pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, error) &&
              take_turn(s, &o, error) && write_answer(&reply->out, s, o, error);
    pt_scenario_free(s);
    return ok;
}
