#include <stdlib.h>

#include "serve/traffic/rig.h"

/* Whatever the forecast's error, a fleet this busy is nearly full. */
static const double NEARLY_FULL = 0.9;

static bool draw(pt_simulator *sim, pt_error *error) {
    if (sim->demand.recording) return true;
    pt_fleet_cell cell = pt_cell_at_a_rate(&sim->fleet, &sim->demand);
    double crowd = pt_cell_crowd(&sim->fleet, cell, &sim->demand.workload);
    int count = (int)ceil(pt_measured_requests(&sim->demand, pt_reader_of(&sim->fleet), crowd) / cell.stayed);
    /* Every n-th of the gaps' ends is a sum of n gaps, which varies n times less. */
    return pt_draw_requests(&sim->drawn, &sim->demand, count, pt_variability(&sim->demand) * cell.share,
                            error);
}

static bool set_up(pt_simulator *sim, pt_error *error) {
    const pt_fleet *fleet = &sim->fleet;
    if (!fleet->decode.deployment->placement.setup.kv_cache)
        return pt_fail_in(error, "kv_cache", PT_INVALID, "traffic cannot be simulated with `kv_cache` off");
    const pt_recording *trace = sim->demand.recording;
    if (!draw(sim, error) ||
        !pt_take_in(&sim->intake, fleet, trace ? trace : &sim->drawn, sim->demand.workload, error))
        return false;
    if (!sim->intake.served.count) return true;
    pt_lengths lengths = sim->intake.lengths;
    pt_duty duty = pt_is_split(fleet) ? PT_TAKES_OVER : PT_DOES_BOTH;
    return pt_station_init(&sim->decode, fleet->decode.deployment, duty, lengths, trace, error) &&
           (!pt_is_split(fleet) || pt_station_init(&sim->prefill, fleet->prefill.deployment, PT_ONLY_PREFILLS,
                                                   lengths, trace, error)) &&
           pt_saturate(sim, error);
}

pt_simulator *pt_simulator_new(const pt_fleet *fleet, const pt_demand *demand, pt_latency_goals goals,
                               pt_onlooker onlooker, pt_error *error) {
    pt_simulator *sim = malloc(sizeof *sim);
    if (!sim) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    *sim = (pt_simulator){*fleet, *demand, goals, .onlooker = onlooker};
    sim->demand.workload = pt_lengths_of(demand).mean;
    if (set_up(sim, error)) return sim;
    pt_simulator_free(sim);
    return NULL;
}

void pt_simulator_free(pt_simulator *sim) {
    if (!sim) return;
    pt_station_release(&sim->prefill);
    pt_station_release(&sim->decode);
    pt_recording_release(&sim->drawn);
    free(sim->intake.copy);
    free(sim);
}

double pt_max_requests_per_s(const pt_simulator *sim) {
    return sim->max_requests_per_s;
}

static pt_simulated unmeasured(const pt_simulator *sim) {
    const pt_intake *in = &sim->intake;
    pt_spread none = {NAN, NAN, NAN, NAN, NAN};
    return (pt_simulated){
        .serving = {.first_token_seconds = NAN,
                    .per_token_seconds = NAN,
                    .request_seconds = NAN,
                    .waiting_seconds = NAN},
        .workload = in->lengths.mean,
        .longest = in->lengths.longest,
        .first_token = none,
        .per_token = none,
        .request = none,
        .input_over_output = in->mean_prompt / in->mean_output,
        .max_requests_per_s = sim->max_requests_per_s,
        .rejected = in->offered - in->served.count,
        .first_rejected = in->first_rejected,
        .rejected_share = 1 - pt_served_share(in),
        .most_running =
            (int)pt_min((int64_t)sim->decode.crowd * sim->fleet.decode.replicas, PT_MAX_SEQUENCES),
        .mean_running = NAN,
        .mean_in_flight = NAN,
        .prefix_hit_rate = NAN,
    };
}

/* A short trace may come faster than the fleet could keep up with, and yet leave no more behind than it can
 * run at once. */
static bool is_absorbed(const pt_simulator *sim, double load) {
    const pt_recording *trace = sim->demand.recording;
    return trace && trace->count * (1 - PT_SUSTAINED_SHARE / load) <=
                        (double)sim->decode.crowd * sim->fleet.decode.replicas;
}

static pt_pressure pressure_at(const pt_simulator *sim, double requests_per_s) {
    if (sim->max_requests_per_s == 0) return PT_OVERLOADED;
    double band = pt_engine_of(sim->decode.deployment)->bands[PT_FIGURE_PER_TOKEN];
    double load = requests_per_s / sim->max_requests_per_s;
    if (load < fmin(1 / band, NEARLY_FULL)) return PT_KEEPS_UP;
    if (requests_per_s <= PT_SUSTAINED_SHARE * sim->max_requests_per_s || is_absorbed(sim, load))
        return PT_NEARLY_FULL;
    return load < band ? PT_JUST_OVER : PT_OVERLOADED;
}

/* The queue grows for as long as it lasts, so there are no times; only what the devices get through. */
static void overload(const pt_simulator *sim, pt_simulated *r) {
    r->requests_per_s = sim->max_requests_per_s * (1 - r->rejected_share);
    r->serving.tokens_per_s = r->requests_per_s * sim->intake.mean_output;
    r->serving.is_overloaded = true;
    if (r->requests_per_s == 0) return;
    r->serving.running = r->most_running;
    r->serving.prefill_share = sim->saturated_prefill_share;
    if (!pt_is_split(&sim->fleet)) return;
    r->serving.transfer_seconds = pt_transfer_seconds(&sim->fleet, r->workload.prompt_tokens);
    pt_share_split_fleet(sim, r->requests_per_s, &r->serving);
}

bool pt_simulate_rate(pt_simulator *sim, double requests_per_s, pt_simulated *result, pt_error *error) {
    *result = unmeasured(sim);
    result->offered_per_s = requests_per_s;
    result->pressure = pressure_at(sim, requests_per_s);
    if (result->pressure == PT_OVERLOADED) {
        overload(sim, result);
        return true;
    }
    if (result->pressure == PT_JUST_OVER) requests_per_s = PT_SUSTAINED_SHARE * sim->max_requests_per_s;
    return pt_run_traffic(sim, requests_per_s, 0, result, error);
}

bool pt_simulate_users(pt_simulator *sim, int users, pt_simulated *result, pt_error *error) {
    *result = unmeasured(sim);
    if (sim->max_requests_per_s == 0) {
        result->pressure = PT_OVERLOADED;
        overload(sim, result);
    } else if (!pt_run_traffic(sim, 0, users, result, error)) {
        return false;
    }
    result->workload.batch = users;
    result->serving.running = (int)pt_min(result->serving.running, users);
    result->offered_per_s = result->requests_per_s;
    result->max_requests_per_s = fmax(result->max_requests_per_s, result->requests_per_s);
    return true;
}

static double over_target(double seconds, double target) {
    return target > 0 ? seconds / target : 0;
}

pt_limit pt_missed_goal(const pt_simulated *r, pt_latency_goals goals, double *miss) {
    if (r->pressure >= PT_JUST_OVER) {
        *miss = r->max_requests_per_s > 0 ? r->offered_per_s / (PT_SUSTAINED_SHARE * r->max_requests_per_s)
                                          : INFINITY;
        return r->max_requests_per_s > 0 ? PT_LIMIT_THROUGHPUT : PT_LIMIT_MEMORY;
    }
    double first = over_target(r->first_token.judged, goals.first_token_seconds);
    double each = over_target(r->per_token.judged, goals.per_token_seconds);
    *miss = fmax(first, each);
    if (*miss <= 1) return PT_LIMIT_NONE;
    return first > each ? PT_LIMIT_FIRST_TOKEN : PT_LIMIT_PER_TOKEN;
}
