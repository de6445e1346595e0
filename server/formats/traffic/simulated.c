#include "formats/traffic/simulated.h"

#include <math.h>

#include "formats/results.h"

static void write_means(pt_out *out, const pt_fleet *fleet, const pt_simulated *r) {
    pt_serving s = r->serving;
    s.first_token_seconds = r->first_token.mean;
    s.per_token_seconds = r->per_token.mean;
    s.request_seconds = r->request.mean;
    pt_write_serving_share(out, fleet, &s, r->workload.batch, r->requests_per_s, 1);
    /* Prices need only the ratio of the mean lengths, which whole tokens would round. */
    double unit = PT_MAX_LENGTH / fmax(r->input_over_output, 1);
    pt_workload ratio = {1, (int)ceil(unit * r->input_over_output), (int)ceil(unit)};
    if (s.tokens_per_s > 0) pt_write_prices(out, fleet, &ratio, &s);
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
    write_means(out, fleet, r);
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
