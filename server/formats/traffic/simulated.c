#include "formats/traffic/simulated.h"

#include <math.h>

#include "formats/results.h"

static void write_times(pt_out *out, const pt_engine *engine, const pt_simulated *r) {
    double first = r->first_token.mean, each = r->per_token.mean;
    pt_out_number(out, "batch", r->workload.batch);
    pt_out_number(out, "running", r->serving.running);
    pt_out_number(out, "first_token_seconds", first);
    pt_out_number(out, "first_token_seconds_low", first / engine->bands[PT_FIGURE_FIRST_TOKEN]);
    pt_out_number(out, "first_token_seconds_high", first * engine->bands[PT_FIGURE_FIRST_TOKEN]);
    pt_out_number(out, "per_token_seconds", each);
    pt_out_number(out, "per_token_seconds_low", each / engine->bands[PT_FIGURE_PER_TOKEN]);
    pt_out_number(out, "per_token_seconds_high", each * engine->bands[PT_FIGURE_PER_TOKEN]);
    pt_out_number(out, "request_seconds", r->request.mean);
    pt_out_number(out, "waiting_seconds", r->serving.waiting_seconds);
    pt_out_number(out, "tokens_per_s_per_user", 1 / each);
}

static void write_throughput(pt_out *out, const pt_fleet *fleet, const pt_simulated *r) {
    const pt_serving *s = &r->serving;
    pt_out_number(out, "prefill_share", s->prefill_share);
    pt_out_number(out, "tokens_per_s", s->tokens_per_s);
    pt_out_number(out, "tokens_per_s_per_device", s->tokens_per_s / pt_fleet_devices(fleet));
    pt_out_number(out, "requests_per_s", r->requests_per_s);
    if (pt_is_split(fleet)) {
        pt_out_number(out, "transfer_seconds", s->transfer_seconds);
        pt_out_number(out, "prefill_utilisation", s->prefill_utilisation);
    }
    /* Prices need only the ratio of the mean lengths, which whole tokens would round. */
    double unit = PT_MAX_LENGTH / fmax(r->input_over_output, 1);
    pt_workload ratio = {1, (int)ceil(unit * r->input_over_output), (int)ceil(unit)};
    if (s->tokens_per_s > 0) pt_write_prices(out, fleet, &ratio, s);
}

static void write_spread(pt_out *out, const char *key, pt_spread spread) {
    enum { KEPT_DIGITS = 7 };
    pt_out_object(out, key);
    pt_out_rounded(out, "p50", spread.p50, KEPT_DIGITS);
    pt_out_rounded(out, "p95", spread.p95, KEPT_DIGITS);
    pt_out_rounded(out, "p99", spread.p99, KEPT_DIGITS);
    pt_out_rounded(out, "judged", spread.judged, KEPT_DIGITS);
    pt_out_end(out);
}

static void write_counts(pt_out *out, const pt_simulated *r) {
    pt_out_object(out, "traffic");
    pt_out_number(out, "requests", r->requests);
    pt_out_number(out, "requests_per_s", r->offered_per_s);
    pt_out_number(out, "seconds", r->seconds);
    pt_out_number(out, "prompt_tokens", r->workload.prompt_tokens);
    pt_out_number(out, "output_tokens", r->workload.output_tokens);
    pt_out_number(out, "mean_running", r->mean_running);
    pt_out_number(out, "mean_in_flight", r->mean_in_flight);
    pt_out_number(out, "most_in_flight", r->most_in_flight);
    pt_out_number(out, "preemptions", r->preemptions);
    pt_out_number(out, "prefix_hit_rate", r->prefix_hit_rate);
    pt_out_number(out, "rejected", r->rejected);
    pt_out_end(out);
}

void pt_write_simulated(pt_out *out, const pt_fleet *fleet, const pt_simulated *r, bool has_targets) {
    write_times(out, pt_engine_of(fleet->decode.deployment), r);
    write_throughput(out, fleet, r);
    pt_out_bool(out, "overloaded", r->pressure == PT_OVERLOADED);
    pt_out_bool(out, "near_overload", r->pressure == PT_NEARLY_FULL || r->pressure == PT_JUST_OVER);
    pt_out_object(out, "percentiles");
    write_spread(out, "first_token_seconds", r->first_token);
    write_spread(out, "per_token_seconds", r->per_token);
    write_spread(out, "request_seconds", r->request);
    pt_out_end(out);
    if (has_targets) pt_out_number(out, "within_targets", r->pressure < PT_JUST_OVER ? r->within_targets : 0);
    write_counts(out, r);
}
