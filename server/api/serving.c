/* /serving: the steady state of a closed loop. Anything else goes to the simulator (traffic.c). */
#include "api/fleet.h"
#include "api/handlers.h"
#include "api/speculation.h"
#include "api/traffic.h"
#include "formats/memory_out.h"
#include "formats/results.h"
#include "serve/capacity.h"

/* Writes the steady state with so many users in all. `room` is one replica's. */
static bool write_load(pt_out *out, pt_scenario *s, int users, int room, double price_per_hour,
                       pt_serving *serving, pt_error *error) {
    pt_workload workload = s->given.workload;
    workload.batch = users;
    pt_workload start = pt_serving_start(workload, (int)pt_min(room, pt_ceil_div(users, s->given.replicas)));
    if (!pt_rearrange(&s->deployment, &start, error)) return false;
    pt_fleet fleet = pt_scenario_fleet(s, price_per_hour);
    *serving = pt_fleet_serve(&fleet, &workload, room);
    pt_write_serving(out, &fleet, &workload, serving);
    return true;
}

/* Of the fullest replica. */
static int running_in_each(const pt_scenario *s, const pt_serving *serving) {
    return (int)pt_ceil_div(serving->running, s->given.replicas);
}

static void write_start(pt_out *out, const pt_scenario *s, const pt_serving *serving) {
    pt_write_offload(out, &s->deployment);
    pt_scenario_write_launch(out, s, pt_serving_start(s->given.workload, running_in_each(s, serving)));
}

static int room_in_all(const pt_scenario *s, int room) {
    return (int)pt_min((int64_t)room * s->given.replicas, PT_MAX_SEQUENCES);
}

static bool write_curve(pt_out *out, pt_scenario *s, int room, double price_per_hour, pt_error *error) {
    pt_out_array(out, "curve");
    for (int users = 0, most = room_in_all(s, room); users < most;) {
        users = (int)pt_min(most, users + 1 + users / 4);
        pt_out_object(out, NULL);
        if (!write_load(out, s, users, room, price_per_hour, &(pt_serving){0}, error)) return false;
        pt_out_end(out);
    }
    pt_out_end(out);
    return true;
}

static bool write_capacity(pt_out *out, pt_scenario *s, const pt_serving_options *o, int room,
                           pt_error *error) {
    pt_fleet fleet = pt_scenario_fleet(s, 0);
    pt_targets targets = {o->goals.first_token_seconds, o->goals.per_token_seconds};
    pt_most_users most;
    pt_serving serving;
    if (!pt_find_most_users(&s->deployment, &fleet, s->given.workload, &targets, &most, error)) return false;
    pt_out_object(out, "capacity");
    pt_out_bool(out, "meets", most.users > 0);
    pt_out_string(out, "limited_by", pt_limit_names[most.limit]);
    if (!write_load(out, s, (int)pt_max(most.users, 1), room, o->price_per_hour, &serving, error))
        return false;
    write_start(out, s, &serving);
    pt_out_end(out);
    return true;
}

static void warn(pt_scenario *s, const pt_memory *alone, int room, const pt_serving_options *o) {
    int batch = s->given.workload.batch, most = room_in_all(s, room);
    pt_scenario_warn_of_memory(s, alone);
    if (!room)
        pt_warn(&s->warnings, "Not even one request fits in memory. Times are as if one did.");
    else if (!pt_has_room(alone))
        pt_warn(&s->warnings,
                "Not even one prompt fits in a prefill worker's memory. Times are as if one did.");
    else if (most < batch)
        pt_warn(&s->warnings,
                "The %s %d requests at once; the other %d wait their turn, which delays the first token.",
                room == pt_sequence_limit(&s->given.setup).most ? "engine runs" : "cache holds", most,
                batch - most);
    pt_warn_of_options(s, o);
    pt_scenario_warn_of_workload(s, &s->given.workload);
}

/* The longest curve has 75 batches, of up to ten steps each. */
static bool take_turn(pt_scenario *s, const pt_serving_options *o, pt_error *error) {
    pt_effort e = pt_scenario_effort(s);
    double alone = e.generation + e.fitting, capacity = pt_capacity_work(&e);
    double work = alone + pt_speculation_work(s, &e) + pt_asks_capacity(o) * (capacity + alone) +
                  o->curve * (e.generation + 750 * e.step + 75 * e.rearranging);
    return pt_turn_take(&s->turn, work, "ask for fewer `output_tokens`", error);
}

static bool write_answer(pt_out *out, pt_scenario *s, const pt_serving_options *o, pt_error *error) {
    int room;
    pt_serving serving;
    pt_out_object(out, NULL);
    pt_out_string(out, "engine", pt_engine_of(&s->deployment)->id);
    if (!pt_arranged_room(&s->deployment, &s->given.workload, &room, error) ||
        !write_load(out, s, s->given.workload.batch, room, o->price_per_hour, &serving, error))
        return false;
    pt_workload decoding = {.batch = (int)pt_max(running_in_each(s, &serving), 1),
                            .context = pt_mean_context(&s->given.workload)};
    pt_memory alone = pt_fleet_memory(s);
    alone.is_tight = pt_serving_is_tight(&s->deployment, &s->given.workload, decoding.batch);
    warn(s, &alone, room, o);

    pt_write_verdict(out, &alone);
    pt_out_number(out, "kv_capacity_bytes", alone.kv_capacity_bytes);
    pt_out_number(out, "max_running", room_in_all(s, room));
    pt_write_fleet(out, s);
    write_start(out, s, &serving);
    if (!pt_write_speculation(out, s, &decoding, error)) return false;
    if (pt_asks_capacity(o) && !write_capacity(out, s, o, room, error)) return false;
    if (o->curve && !write_curve(out, s, room, o->price_per_hour, error)) return false;
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_serving(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_traffic_question q = {0};
    const pt_serving_options *o = &q.options;
    pt_scenario *s = q.scenario = pt_serving_read(app, request, PT_FOR_DRAWN, &q.options, error);
    bool ok = s && pt_watch_begin(&q.watch, o->progress_id, request->client, error) &&
              (o->simulate ? pt_answer_traffic(&reply->out, &q, error)
                           : take_turn(s, o, error) && write_answer(&reply->out, s, o, error));
    pt_watch_end(&q.watch);
    pt_scenario_free(s);
    return ok;
}
