#include "serve/traffic/tally.h"

static double within_window(const pt_tally *t, double from, double to) {
    double starts = from > t->opens ? from : t->opens, ends = to < t->closes ? to : t->closes;
    return ends > starts ? ends - starts : 0;
}

void pt_tally_time(pt_tally *t, double from, double to, int in_flight) {
    double seconds = within_window(t, from, to);
    t->seconds += seconds;
    if (seconds > 0 && in_flight > t->most_in_flight) t->most_in_flight = in_flight;
    t->in_flight_seconds += seconds * in_flight;
}

void pt_tally_stretch(pt_tally *t, const pt_scheduler *w) {
    const pt_stretch *s = &w->stretch;
    double seconds = within_window(t, s->starts, s->ends);
    if (seconds == 0) return;
    t->running_seconds += seconds * pt_scheduler_running(w);
    t->most_running = (int)pt_max(t->most_running, pt_scheduler_running(w));
    t->reading_seconds += seconds * pt_reading_seconds(s) / (s->ends - s->starts);
}

void pt_tally_job(pt_tally *t, const pt_serving_job *job, double now) {
    pt_add_sample(&t->samples, job->first_token - job->arrived, now - job->arrived, job->output_tokens);
    t->waiting_seconds += job->waiting_seconds;
    t->preemptions += job->preemptions;
    t->input_tokens += job->input_tokens;
    t->found_tokens += job->found_tokens;
}

/* What a total comes to for each second of the window. Requests that all arrive at once leave it none. */
static double over_time(const pt_tally *t, double total) {
    return t->seconds > 0 ? total / t->seconds : 0;
}

static pt_serving serving_of(const pt_tally *t, const pt_simulator *sim, pt_fleet_cell cell,
                             const pt_simulated *r) {
    const pt_fleet *fleet = &sim->fleet;
    pt_serving s = {
        .running = (int)pt_min(pt_max(t->most_running, 1) * fleet->decode.replicas, PT_MAX_SEQUENCES),
        .first_token_seconds = r->first_token.mean,
        .per_token_seconds = r->per_token.mean,
        .request_seconds = r->request.mean,
        .waiting_seconds = t->waiting_seconds / r->requests,
        .prefill_share = fmin(over_time(t, t->reading_seconds) / cell.decode, 1),
        .tokens_per_s = r->requests_per_s * sim->intake.mean_output,
    };
    if (!pt_is_split(fleet)) return s;
    s.transfer_seconds = t->transfer_seconds / r->requests;
    pt_share_split_fleet(sim, r->requests_per_s, &s);
    return s;
}

void pt_tally_up(pt_tally *t, pt_simulator *sim, pt_fleet_cell cell, double copies, pt_simulated *r) {
    pt_decode_step alone =
        pt_tabled_decode(&sim->decode.steps, 1, pt_mean_context(&sim->intake.lengths.mean));
    pt_summarise(&t->samples, alone.seconds / sim->decode.yield, r);
    r->requests = t->samples.request.count;
    r->seconds = t->seconds;
    r->mean_running = copies * over_time(t, t->running_seconds);
    r->mean_in_flight = copies * over_time(t, t->in_flight_seconds);
    r->most_in_flight = round(copies * t->most_in_flight);
    r->preemptions = t->preemptions;
    r->prefix_hit_rate = t->found_tokens / t->input_tokens;
    r->serving = serving_of(t, sim, cell, r);
    r->workload.batch = (int)fmin(fmax(ceil(r->mean_in_flight - 1e-6), 1), PT_MAX_SEQUENCES);
}
