#include "api/traffic.h"

#include "api/fleet.h"
#include "api/speculation.h"
#include "formats/memory_out.h"
#include "formats/results.h"
#include "formats/traffic/simulated.h"

/* Of the most that it finishes. Times rise ever more steeply towards that. */
static const double CURVE_SHARES[] = {0.02, 0.1, 0.2, 0.3, 0.4,  0.5,
                                      0.6,  0.7, 0.8, 0.9, 0.95, PT_SUSTAINED_SHARE};
enum { CURVE_POINTS = PT_COUNT(CURVE_SHARES) };

typedef struct {
    pt_traffic_question *q;
    pt_scenario *s;
    const pt_serving_options *o;
    pt_fleet fleet;
    pt_demand demand;
    pt_simulator *simulator;
    bool has_users; /* and not a rate */
    int runs;       /* at the most, after the simulator is made */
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
    if (!a->has_users) {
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
    pt_demand most = a->demand;
    if (a->has_users && a->runs > 1)
        most.workload.batch =
            (int)pt_max(most.workload.batch, pt_most_simulated_users(&a->fleet, &most.workload));
    return pt_simulation_work(&e, &a->fleet, &most, a->runs) + pt_speculation_work(a->s, &e) + e.rearranging;
}

static bool take_turn(const answer *a, pt_error *error) {
    double work = work_of(a);
    if (a->q->trace)
        return pt_check_work(work, a->q->most_work,
                             "leave out `curve` and the targets, or use a part of the trace", error);
    return pt_turn_take(&a->s->turn, work, "ask for fewer `requests` or users, or lower `max_sequences`",
                        error);
}

static bool report(void *context, double runs, pt_error *error) {
    const answer *a = context;
    double share = runs / (1 + pt_is_split(&a->fleet) + a->runs), before = a->q->progress;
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
    if (!(a->has_users ? pt_find_highest_users : pt_find_highest_rate)(a->simulator, &highest, error))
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
    int most_users = pt_most_simulated_users(&a->fleet, &a->s->given.workload);
    pt_out_array(out, "curve");
    for (int i = 0, users = 0; i < CURVE_POINTS && most_rate > 0 && (!a->has_users || users < most_users);
         i++) {
        pt_simulated r;
        users = (int)fmax(users + 1, round(pow(most_users, (double)i / (CURVE_POINTS - 1))));
        if (a->has_users ? !pt_simulate_users(a->simulator, users, &r, error)
                         : !pt_simulate_rate(a->simulator, CURVE_SHARES[i] * most_rate, &r, error))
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
    if (a->has_users ? !pt_simulate_users(a->simulator, a->s->given.workload.batch, &r, error)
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
    if (pt_asks_capacity(a->o) && a->runs > 1 && !write_capacity(out, a, error)) return false;
    if (a->o->curve && a->runs > 1 && !write_curve(out, a, error)) return false;
    pt_out_warnings(out, &a->s->warnings);
    pt_out_end(out);
    return true;
}

/* A trace whose requests all come at once has no rate to vary. */
static int runs_of(const answer *a) {
    if (a->q->trace && isinf(pt_recorded_rate(a->demand.recording))) return 1;
    int search = a->has_users ? PT_USERS_SEARCH_RUNS : PT_RATE_SEARCH_RUNS;
    return 1 + pt_asks_capacity(a->o) * search + a->o->curve * CURVE_POINTS;
}

bool pt_answer_traffic(pt_out *out, pt_traffic_question *q, pt_error *error) {
    pt_scenario *s = q->scenario;
    answer a = {q,
                s,
                &q->options,
                pt_scenario_fleet(s, q->options.price_per_hour),
                pt_drawn_demand(&q->options, &s->given.workload),
                .has_users = !q->trace && q->options.requests_per_s == 0};
    if (q->trace) a.demand.recording = &q->trace->recording;
    a.runs = runs_of(&a);
    if (!take_turn(&a, error) || !arrange(&a, error)) return false;
    a.simulator = pt_simulator_new(&a.fleet, &a.demand, a.o->goals, (pt_onlooker){report, &a}, error);
    bool ok = a.simulator && write_answer(out, &a, error);
    pt_simulator_free(a.simulator);
    return ok;
}
