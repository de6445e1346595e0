/* The reply to /plan. */
#include <math.h>
#include <stdio.h>

#include "api/fleet.h"
#include "api/plan.h"
#include "formats/results.h"
#include "serve/traffic/recording.h"

static bool become_fleet(pt_plan *p, const pt_candidate *c, pt_error *error) {
    pt_scenario *s = p->scenario;
    pt_scenario_free(s->prefill);
    cJSON_Delete(p->prefill_fields);
    s->prefill = NULL;
    s->given.prefill_fleet = p->prefill_fields = NULL;
    s->given.replicas = c->decode.replicas;
    if (!c->prefill.offer) return true;
    pt_out text = {0};
    pt_plan_write_prefill_fields(&text, NULL, p, &c->prefill);
    bool ok = !text.failed || pt_fail_memory(error);
    if (ok)
        s->given.prefill_fleet = p->prefill_fields =
            pt_json_parse(text.text, text.length, "the prefill fleet", error);
    pt_out_release(&text);
    if (!p->prefill_fields || !pt_scenario_read_fleet(s, error)) return false;
    s->prefill->given.workload = pt_prefill_workload(pt_lengths_of(&p->search.demand).longest);
    return true;
}

/* What the engine of each decode worker is started for: the most that run at once, and the longest. */
static pt_workload start_of(const pt_plan *p, const pt_candidate *c) {
    int running = (int)pt_ceil_div(c->serving.running, c->decode.replicas);
    return pt_serving_start(pt_lengths_of(&p->search.demand).longest, running);
}

/* The scenario becomes the candidate, as if it had been asked for. */
static bool become(pt_plan *p, const pt_candidate *c, pt_error *error) {
    pt_scenario *s = p->scenario;
    pt_setup *setup = &s->given.setup;
    pt_worker_layout layout = c->decode.layout;
    s->given.weights = c->decode.scheme;
    s->given.engine = pt_team_engine(&c->decode)->id;
    s->has_host = c->has_host;
    setup->pools[0].hardware = c->decode.offer->hardware;
    setup->degrees = (pt_degrees){layout.tensor_parallel, layout.expert_parallel, .data_parallel = 1};
    setup->pipeline_parallel = layout.pipeline_parallel;
    setup->data_parallel_attention = layout.data_parallel_attention;
    setup->speculation.draft_tokens = layout.draft_tokens;
    pt_workload start = pt_serving_start(start_of(p, c), c->placed_for);
    return pt_scenario_reshape(s, error) && pt_rearrange(&s->deployment, &start, error) &&
           become_fleet(p, c, error);
}

static void write_device(pt_out *out, const pt_offer *offer) {
    pt_out_string(out, "hardware", offer->hardware.id);
    pt_out_string(out, "hardware_name", offer->hardware.name);
}

static void write_measured(pt_out *out, const pt_team *team) {
    const pt_engine *engine = pt_team_engine(team);
    int rows = team->offer->rows_measured[team->packing], others = engine->devices_measured;
    char words[64];
    if (rows)
        snprintf(words, sizeof words, "%d timing%s", rows, rows == 1 ? "" : "s");
    else if (engine->traits->is_roofline)
        snprintf(words, sizeof words, "a best case");
    else if (!pt_engine_find(engine->id))
        snprintf(words, sizeof words, "never timed; calibrated elsewhere");
    else if (others)
        snprintf(words, sizeof words, "never timed; %d %s", others,
                 others == 1 ? "other of its class was" : "others of its class were");
    else
        snprintf(words, sizeof words, "never timed, nor was its class");
    pt_out_plain(out, "measured", words);
}

static void write_team(pt_out *out, const pt_team *team) {
    pt_out_string(out, "engine", pt_team_engine(team)->id);
    pt_out_number(out, "devices_measured", pt_team_engine(team)->devices_measured);
    pt_out_number(out, "device_rows_measured", team->offer->rows_measured[team->packing]);
    pt_out_plain(out, "weights", pt_scheme_names[team->scheme]);
    pt_plan_write_layout(out, team->layout);
    pt_out_number(out, "draft_tokens", team->layout.draft_tokens);
}

/* Its part of a split fleet's load. */
static void write_decode_worker(pt_out *out, const pt_fleet *fleet, const pt_workload *all,
                                const pt_serving *s) {
    pt_write_serving_share(out, fleet, s, all->batch, s->tokens_per_s / all->output_tokens,
                           fleet->decode.replicas);
    pt_write_prices(out, fleet, all, s);
}

/* Users are dealt out whole, and the figures are the fullest replica's. A rate is shared evenly. */
static void write_replica(pt_out *out, pt_workers workers, pt_workload load, pt_serving s, bool has_users) {
    int batch = (int)pt_ceil_div(load.batch, workers.replicas);
    s.tokens_per_s = has_users ? (double)batch * load.output_tokens / s.request_seconds
                               : s.tokens_per_s / workers.replicas;
    s.running = (int)pt_ceil_div(s.running, workers.replicas);
    load.batch = batch;
    workers.replicas = 1;
    pt_write_serving(out, &(pt_fleet){.decode = workers}, &load, &s);
}

static void write_spread(pt_out *out, const char *key, const pt_spread *spread) {
    pt_out_object(out, key);
    pt_out_number(out, "p50", spread->p50);
    pt_out_number(out, "p95", spread->p95);
    pt_out_number(out, "p99", spread->p99);
    pt_out_number(out, "judged", spread->judged);
    pt_out_end(out);
}

static void write_confirmation(pt_out *out, const pt_latency_goals *goals, const pt_candidate *c) {
    const pt_simulated *s = &c->simulated;
    pt_out_object(out, "confirmed");
    pt_out_bool(out, "meets", c->meets && !pt_missed_goal(s, *goals, &(double){0}));
    pt_out_number(out, "first_token_seconds", s->first_token.mean);
    pt_out_number(out, "per_token_seconds", s->per_token.mean);
    pt_out_number(out, "request_seconds", s->request.mean);
    pt_out_object(out, "percentiles");
    write_spread(out, "first_token_seconds", &s->first_token);
    write_spread(out, "per_token_seconds", &s->per_token);
    write_spread(out, "request_seconds", &s->request);
    pt_out_end(out);
    if (goals->first_token_seconds > 0 || goals->per_token_seconds > 0)
        pt_out_number(out, "within_targets", s->within_targets);
    if (!c->users) pt_out_number(out, "max_requests_per_s", s->max_requests_per_s);
    pt_out_number(out, "requests", s->requests);
    pt_out_end(out);
}

static void write_candidate(pt_out *out, pt_plan *p, const pt_candidate *c) {
    const pt_scenario *s = p->scenario;
    const pt_setup *setup = &s->deployment.placement.setup;
    pt_fleet fleet = pt_scenario_fleet(s, c->decode.offer->price_per_hour);
    char kv[PT_FORMAT_NAME_BYTES];
    pt_plan_warn_of_setup(p, c, &fleet);
    pt_out_object(out, NULL);
    write_device(out, c->decode.offer);
    write_team(out, &c->decode);
    write_measured(out, &c->decode);
    pt_out_string(out, "kv", pt_format_name(setup->kv, kv));
    pt_out_number(out, "memory_fraction", pt_main_pool(setup)->memory_fraction);
    pt_write_fleet(out, s);
    if (pt_fleet_price_per_hour(&fleet) > 0)
        pt_out_number(out, "price_per_hour", pt_fleet_price_per_hour(&fleet));
    pt_out_number(out, c->meets ? "max_batch" : "misses_by", c->meets ? c->max_batch : c->miss);
    pt_out_string(out, "limited_by", pt_limit_names[c->limit]);
    pt_out_bool(out, "tight", c->is_tight);

    pt_workload all = p->search.demand.workload;
    double in_flight = ceil(p->search.requests_per_s * c->serving.request_seconds);
    all.batch = c->users ? c->users : (int)fmin(in_flight, PT_MAX_SEQUENCES);
    if (c->is_simulated && c->meets) all.batch = c->simulated.workload.batch;
    if (pt_is_split(&fleet))
        write_decode_worker(out, &fleet, &all, &c->serving);
    else
        write_replica(out, fleet.decode, all, c->serving, c->users);
    pt_out_object(out, "fleet");
    pt_write_serving(out, &fleet, &all, &c->serving);
    pt_out_end(out);
    if (c->is_simulated) write_confirmation(out, &p->search.goals, c);
    pt_write_offload(out, &s->deployment);
    pt_scenario_write_launch(out, s, start_of(p, c));
    pt_plan_write_scenario(out, p, c);
    pt_out_end(out);
}

static bool write_first(pt_out *out, const char *key, pt_plan *p, int count, pt_error *error) {
    pt_out_array(out, key);
    for (const pt_candidate *c = p->found.candidates; c < p->found.candidates + pt_min(count, p->q.limit);
         c++) {
        if (!become(p, c, error)) return false;
        write_candidate(out, p, c);
    }
    pt_out_end(out);
    return true;
}

static void write_point(pt_out *out, const pt_plan *p, const pt_candidate *c) {
    pt_out_object(out, NULL);
    pt_out_number(out, "tokens_per_s_per_user", 1 / c->serving.per_token_seconds);
    pt_out_number(out, "tokens_per_s_per_device", c->serving.tokens_per_s / pt_candidate_devices(c));
    pt_out_number(out, "first_token_seconds", c->serving.first_token_seconds);
    if (c->prices.all_on_output > 0) {
        pt_out_number(out, "price_per_million_tokens", c->prices.all_on_output);
        pt_out_number(out, "input_price_per_million", c->prices.input);
        pt_out_number(out, "output_price_per_million", c->prices.output);
    }
    write_team(out, &c->decode);
    pt_out_number(out, "replicas", c->decode.replicas);
    if (c->prefill.offer) pt_plan_write_prefill_fields(out, "prefill_fleet", p, &c->prefill);
    pt_out_number(out, "devices", pt_candidate_devices(c));
    pt_out_number(out, "users", c->users);
    pt_plan_write_scenario(out, p, c);
    pt_out_end(out);
}

static void write_frontier(pt_out *out, const pt_plan *p) {
    pt_out_array(out, "frontier");
    for (int i = 0; i < p->found.frontier_count; i++) {
        const pt_frontier *f = &p->found.frontiers[i];
        pt_out_object(out, NULL);
        write_device(out, f->points->decode.offer);
        pt_out_array(out, "points");
        for (const pt_candidate *c = f->points; c < f->points + f->count; c++) write_point(out, p, c);
        pt_out_end(out);
        pt_out_end(out);
    }
    pt_out_end(out);
}

/* A draft's acceptance is assumed, and the frontier may have one where no listed set-up does. */
static bool warn_of_frontier(pt_plan *p, pt_error *error) {
    for (int i = 0; i < p->found.frontier_count; i++) {
        const pt_frontier *f = &p->found.frontiers[i];
        const pt_candidate *fastest = &f->points[f->count - 1];
        if (!become(p, fastest, error)) return false;
        pt_fleet fleet = pt_scenario_fleet(p->scenario, 0);
        pt_plan_warn_of_setup(p, fastest, &fleet);
    }
    return true;
}

bool pt_plan_write_reply(pt_out *out, pt_plan *p, pt_error *error) {
    int meeting = p->found.meeting;
    pt_plan_warn_of_search(p);
    pt_out_object(out, NULL);
    pt_out_number(out, "meeting", meeting);
    if (!write_first(out, "setups", p, p->found.listed, error) ||
        !write_first(out, "nearest", p, meeting ? 0 : p->found.count, error) || !warn_of_frontier(p, error))
        return false;
    if (p->q.frontier) write_frontier(out, p);
    pt_out_warnings(out, &p->warnings);
    pt_out_end(out);
    return true;
}
