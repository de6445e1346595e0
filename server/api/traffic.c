#include "api/traffic.h"

#include "api/fleet.h"
#include "api/speculation.h"
#include "api/traffic_runs.h"
#include "formats/memory_out.h"
#include "formats/results.h"
#include "formats/traffic/simulated.h"

typedef struct {
    pt_traffic_question *q;
    pt_scenario *s;
    const pt_serving_options *o;
    pt_fleet fleet;
    pt_demand demand;
    pt_simulator *simulator;
    pt_runs runs;
} answer;

static double asked_rate(const answer *a) {
    if (a->o->requests_per_s > 0) return a->o->requests_per_s;
    return pt_recorded_rate(a->demand.recording) * (a->o->speedup > 0 ? a->o->speedup : 1);
}

/* A host's share of the layers is chosen once, for the users, or for twice what the rate keeps running. */
static bool arrange(answer *a, pt_error *error) {
    pt_deployment *d = &a->s->deployment;
    const pt_workload *usual = &a->s->given.workload;
    int room;
    if (!d->asked) return true;
    if (!pt_arranged_room(d, usual, &room, error)) return false;
    int64_t running = usual->batch;
    if (!a->runs.users) {
        pt_rate rate = {fmin(asked_rate(a), PT_MAX_SEQUENCES), pt_variability(&a->demand)};
        running = 2 * (int64_t)pt_fleet_serve_rate(&a->fleet, usual, (int)pt_max(room, 1), rate).running;
    }
    pt_workload longest = pt_lengths_of(&a->demand).longest;
    pt_workload start =
        pt_serving_start(longest, (int)pt_min(room, pt_ceil_div(running, a->s->given.replicas)));
    return pt_rearrange(d, &start, error);
}

static double work_of(const answer *a) {
    pt_effort e = pt_scenario_effort(a->s);
    return pt_runs_work(&a->runs, &e, &a->fleet, &a->demand) + pt_speculation_work(a->s, &e) + e.rearranging;
}

/* Only defaults give way: a number of requests that was asked for is kept, and so are its runs. */
static bool cut_to_limit(answer *a) {
    for (int step = 0; work_of(a) > PT_MAX_WORK; step++)
        if (a->demand.requests || !pt_cut_runs(step, &a->runs, &a->demand)) return false;
    return true;
}

/* The least change that brings it within the limit. */
static const char *advice_for(answer a) {
    a.demand.requests = 0;
    if (cut_to_limit(&a)) return "leave out `requests`, or use fewer";
    a.runs.search_runs = a.runs.curve_points = 0;
    if (cut_to_limit(&a)) return "leave out `capacity` and the targets, or use a lower `max_sequences`";
    a.runs.users = a.runs.users > 0;
    if (cut_to_limit(&a)) return "use fewer users";
    return "use a lower `max_sequences` or prompts of fewer chunks";
}

static void warn_of_cuts(const answer *a, const pt_runs *wanted) {
    pt_warnings *warnings = &a->s->warnings;
    if (a->demand.most_requests)
        pt_warn(warnings,
                "To stay within the limit on work, each run measures at most %d requests%s, so the figures "
                "are less steady.",
                a->demand.most_requests, a->runs.users ? ", or two of each user's" : "");
    if (a->runs.search_runs < wanted->search_runs)
        pt_warn(warnings, "The search for the capacity is cut to %d runs, so the true one may be higher.",
                a->runs.search_runs);
    if (wanted->curve_points && !a->runs.curve_points)
        pt_warn(warnings, "The curve is left out, as it would be too much work.");
}

static bool take_turn(answer *a, pt_error *error) {
    if (a->q->trace)
        return pt_check_work(work_of(a), a->q->most_work,
                             "leave out `curve` and the targets, or use a part of the trace", error);
    pt_runs wanted = a->runs;
    const char *advice = cut_to_limit(a) ? "" : advice_for(*a);
    warn_of_cuts(a, &wanted);
    return pt_turn_take(&a->s->turn, work_of(a), advice, error);
}

static bool report(void *context, double runs, pt_error *error) {
    const answer *a = context;
    double share = runs / (1 + pt_is_split(&a->fleet) + pt_run_count(&a->runs)), before = a->q->progress;
    return pt_watch_report(&a->q->watch, before + (1 - before) * fmin(share, 1), error);
}

static void write_load(pt_out *out, const answer *a, const pt_simulated *r) {
    pt_write_simulated(out, &a->fleet, r, pt_has_targets(a->o));
    if (a->q->trace) pt_out_number(out, "speedup", r->offered_per_s / pt_recorded_rate(a->demand.recording));
}

/* For the most that ran at once, and the longest of them. */
static pt_workload start_of(const answer *a, const pt_simulated *r) {
    return pt_serving_start(r->longest, (int)pt_ceil_div(r->serving.running, a->s->given.replicas));
}

static void write_start(pt_out *out, const answer *a, const pt_simulated *r) {
    pt_write_offload(out, &a->s->deployment);
    pt_scenario_write_launch(out, a->s, start_of(a, r));
}

static bool write_capacity(pt_out *out, const answer *a, pt_error *error) {
    pt_highest_rate highest;
    if (!(a->runs.users ? pt_find_highest_users : pt_find_highest_rate)(a->simulator, a->runs.search_runs,
                                                                        &highest, error))
        return false;
    pt_out_object(out, "capacity");
    pt_out_bool(out, "meets", highest.meets);
    pt_out_string(out, "limited_by", highest.limited_by);
    write_load(out, a, &highest.at);
    write_start(out, a, &highest.at);
    pt_out_end(out);
    return true;
}

static bool write_curve(pt_out *out, const answer *a, pt_error *error) {
    double most_rate = pt_max_requests_per_s(a->simulator);
    pt_curve_load loads[PT_CURVE_POINTS];
    int count = most_rate > 0 ? pt_list_curve(&a->runs, loads) : 0;
    pt_out_array(out, "curve");
    for (const pt_curve_load *at = loads; at < loads + count; at++) {
        pt_simulated r;
        if (at->users ? !pt_simulate_users(a->simulator, at->users, &r, error)
                      : !pt_simulate_rate(a->simulator, at->share * most_rate, &r, error))
            return false;
        pt_out_object(out, NULL);
        write_load(out, a, &r);
        pt_out_end(out);
    }
    pt_out_end(out);
    return true;
}

/* The verdict is about the mean of the requests that are served. Prefill workers start for the longest. */
static void take_lengths(pt_scenario *s, const pt_simulated *r) {
    s->given.workload.prompt_tokens = r->workload.prompt_tokens;
    s->given.workload.output_tokens = r->workload.output_tokens;
    if (s->prefill) s->prefill->given.workload = pt_prefill_workload(r->longest);
}

static bool write_set_up(pt_out *out, const answer *a, const pt_simulated *r, pt_error *error) {
    pt_scenario *s = a->s;
    const pt_workload *usual = &s->given.workload;
    pt_memory alone = pt_fleet_memory(s);
    alone.is_tight = pt_serving_is_tight(&s->deployment, usual, start_of(a, r).batch);
    pt_scenario_warn_of_memory(s, &alone);
    pt_write_verdict(out, &alone);
    pt_out_number(out, "kv_capacity_bytes", alone.kv_capacity_bytes);
    pt_out_number(out, "max_running", fmax(r->most_running, r->serving.running));
    pt_write_fleet(out, s);
    write_start(out, a, r);
    pt_workload decoding = {.batch = (int)fmax(round(r->mean_running / s->given.replicas), 1),
                            .context = pt_mean_context(usual)};
    if (r->pressure == PT_OVERLOADED) decoding.batch = start_of(a, r).batch;
    return pt_write_speculation(out, s, &decoding, error);
}

static bool write_answer(pt_out *out, const answer *a, pt_error *error) {
    pt_simulated r;
    if (a->runs.users ? !pt_simulate_users(a->simulator, a->s->given.workload.batch, &r, error)
                      : !pt_simulate_rate(a->simulator, asked_rate(a), &r, error))
        return false;
    take_lengths(a->s, &r);
    pt_warn_of_traffic(a->q, &r);
    pt_out_object(out, NULL);
    pt_out_string(out, "engine", pt_engine_of(&a->s->deployment)->id);
    write_load(out, a, &r);
    pt_out_number(out, "max_requests_per_s", r.max_requests_per_s);
    if (a->o->goals.percentile > 0) pt_out_number(out, "percentile", a->o->goals.percentile);
    if (pt_has_targets(a->o))
        pt_out_bool(out, "meets",
                    pt_fleet_memory(a->s).fits && !pt_missed_goal(&r, a->o->goals, &(double){0}));
    if (a->q->trace) pt_write_trace_file(out, a->q->trace);
    if (!write_set_up(out, a, &r, error)) return false;
    if (a->runs.search_runs && !write_capacity(out, a, error)) return false;
    if (a->runs.curve_points && !write_curve(out, a, error)) return false;
    pt_out_warnings(out, &a->s->warnings);
    pt_out_end(out);
    return true;
}

/* A trace whose requests all come at once has no rate to vary. */
static pt_runs runs_of(const answer *a) {
    if (a->q->trace && isinf(pt_recorded_rate(a->demand.recording))) return (pt_runs){0};
    pt_runs runs = {.search_runs = PT_RATE_SEARCH_RUNS, .curve_points = a->o->curve ? PT_CURVE_POINTS : 0};
    if (!a->q->trace && a->o->requests_per_s == 0) {
        runs.users = a->s->given.workload.batch;
        runs.most_users = pt_most_simulated_users(&a->fleet, &a->s->given.workload);
        runs.search_runs = PT_USERS_SEARCH_RUNS;
    }
    if (!pt_asks_capacity(a->o)) runs.search_runs = 0;
    return runs;
}

bool pt_answer_traffic(pt_out *out, pt_traffic_question *q, pt_error *error) {
    pt_scenario *s = q->scenario;
    answer a = {q,
                s,
                &q->options,
                pt_scenario_fleet(s, q->options.price_per_hour),
                pt_drawn_demand(&q->options, &s->given.workload),
                .simulator = NULL};
    if (q->trace) a.demand.recording = &q->trace->recording;
    a.runs = runs_of(&a);
    if (!take_turn(&a, error) || !arrange(&a, error)) return false;
    /* A host's share of the layers, which is now chosen, sets the room. */
    if (s->deployment.asked) a.runs.most_users = runs_of(&a).most_users;
    a.simulator = pt_simulator_new(&a.fleet, &a.demand, a.o->goals, (pt_onlooker){report, &a}, error);
    bool ok = a.simulator && write_answer(out, &a, error);
    pt_simulator_free(a.simulator);
    return ok;
}
