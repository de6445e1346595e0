/* Times that measure something other than the scenario's devices at work. */
#include <math.h>

#include "api/catalog.h"
#include "api/fleet.h"
#include "api/timed/checks.h"
#include "fit/calibration.h"

/* A first token that takes this many times what is expected of it was mostly waited for. */
static const double QUEUED = 3;

/* No prefill takes so small a share of its roofline. */
static const double CACHED = 0.7;

static double seconds_in(const cJSON *row, const char *column) {
    return cJSON_GetNumberValue(pt_json_get(row, column));
}

/* Without a queue, a request waits about two steps and is then prefilled. Those that replace one another also
 * come in bunches, which the steady state allows for. The later tokens show how slow this machine is. */
static double expected_first_token(const pt_timed *timed, const pt_fleet *fleet, pt_workload workload) {
    double per_token = seconds_in(timed->row, "per_token_seconds");
    workload.batch = timed->decoding;
    pt_serving steady = pt_fleet_serve(fleet, &workload, timed->decoding);
    double slowness = fmax(1, per_token / steady.per_token_seconds);
    if (timed->arrivals == PT_ARRIVALS_CAPPED) return slowness * steady.first_token_seconds;
    workload.batch = 1;
    return slowness * pt_fleet_serve(fleet, &workload, 1).first_token_seconds + 2 * per_token;
}

static bool sift_serving(pt_timed *timed, int line, const pt_scenario *s, pt_workload workload,
                         pt_warnings *warnings, pt_error *error) {
    double first_token = seconds_in(timed->row, "first_token_seconds");
    pt_fleet fleet = pt_scenario_fleet(s, 0);
    const pt_deployment *d = (pt_is_split(&fleet) ? fleet.prefill : fleet.decode).deployment;
    pt_workload alone = workload;
    alone.batch = 1;
    if (first_token < CACHED * pt_ideal_seconds(d, &alone, PT_PHASE_PREFILL))
        return pt_fail(error, PT_UNSUPPORTED,
                       "the first token came in %.3g s, before the device could have read the prompt; it was "
                       "cached (set `cached_tokens`), or the set-up was another",
                       first_token);

    if (timed->arrivals != PT_ARRIVALS_BURST &&
        first_token <= QUEUED * expected_first_token(timed, &fleet, workload))
        return true;
    pt_warn(warnings,
            "In line %d, the first token's %.3g s were mostly queueing, so only the later tokens' time is "
            "fitted.",
            line, first_token);
    cJSON_DeleteItemFromObjectCaseSensitive(timed->row, "first_token_seconds");
    cJSON_DeleteItemFromObjectCaseSensitive(timed->row, "requests_per_s");
    cJSON_SetNumberValue(cJSON_GetObjectItemCaseSensitive(timed->row, "batch"), timed->decoding);
    return true;
}

/* Some drivers spill a long context's cache to the host without a word. The margin is for a file whose size
 * is not quite its scheme's. */
static bool check_cache_room(const pt_placement *p, const pt_workload *workload, pt_error *error) {
    for (const pt_place *site = p->sites; site < p->sites + p->site_count; site++) {
        const pt_hardware *hardware = &p->setup.pools[site->pool].hardware;
        pt_allocation taken = pt_allocation_at(p, workload, *site);
        double bytes = taken.weight_bytes + taken.kv_bytes;
        if (bytes > 1.15 * hardware->memory_bytes && hardware->memory_bytes > 0)
            return pt_fail(error, PT_UNSUPPORTED,
                           "the weights and this run's cache take %.3g GiB, and %s has %.3g GiB, so %s",
                           bytes / PT_GIB, hardware->name, hardware->memory_bytes / PT_GIB,
                           hardware->is_cpu ? PT_HOST_OVERFLOWED
                                            : "a part was on the host, or `kv` was narrower");
    }
    return true;
}

bool pt_sift_times(pt_timed *timed, int line, const pt_scenario *s, pt_workload workload,
                   pt_warnings *warnings, pt_error *error) {
    cJSON *row = timed->row;
    if (timed->stated.tool == PT_TOOL_SERVING) return sift_serving(timed, line, s, workload, warnings, error);
    if (timed->stated.tool == PT_TOOL_NONE) return true;
    if (pt_judges_room(s) && !check_cache_room(&s->deployment.placement, &workload, error)) return false;
    if (!pt_is_on_cpu(s) || timed->stated.presence != PT_GPU_PRESENT || timed->stated.keeps_prefill)
        return true;
    if (pt_json_get(row, "prefill_seconds") || pt_json_get(row, "request_seconds"))
        pt_warn(warnings,
                "Even with -ngl 0, llama.cpp gives prompts to the GPU, so their times were left out. "
                "Time the CPU with -dev none, or give the GPU as `hardware` and the CPU as its `host`.");
    cJSON_DeleteItemFromObjectCaseSensitive(row, "prefill_seconds");
    cJSON_DeleteItemFromObjectCaseSensitive(row, "request_seconds");
    timed->is_spent = !pt_json_get(row, "decode_seconds");
    return true;
}

/* Backends and releases differ by a factor of two or so. A spill to the host or to the disk costs ten. */
static bool check_side_pace(pt_side side, const pt_observation *observations, int count, pt_error *error) {
    const double most_slowness = 5;
    const pt_hardware *hardware = NULL;
    double slowness = INFINITY, forecast;
    for (const pt_observation *o = observations; o < observations + count; o++) {
        if (o->figure != PT_FIGURE_DECODE || pt_side_of(o->deployment) != side) continue;
        pt_predict(o, 1, NULL, &forecast);
        slowness = fmin(slowness, o->seconds / forecast);
        hardware = &o->deployment->placement.setup.pools[o->pool].hardware;
    }
    bool is_host = side == PT_HOST_SIDE;
    return !hardware || slowness <= most_slowness ||
           !pt_asset_find(is_host ? pt_hosts : pt_profiles, hardware->id) ||
           pt_fail_in(
               error, "timings", PT_UNSUPPORTED,
               "decode is at best %.0f times slower than is forecast for %s, so it probably ran %s. If "
               "it did not, fit it to a copy of that profile",
               slowness, hardware->name,
               is_host ? "from the disk or on another machine" : "on the CPU or another device");
}

bool pt_check_timed_pace(const pt_stated *stated, const pt_observation *observations, int count,
                         pt_error *error) {
    return stated->tool == PT_TOOL_NONE || stated->tool == PT_TOOL_SERVING ||
           (check_side_pace(PT_CARD_SIDE, observations, count, error) &&
            check_side_pace(PT_HOST_SIDE, observations, count, error));
}
