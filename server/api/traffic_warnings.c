#include "api/fleet.h"
#include "api/traffic.h"

/* Fewer requests than this for each one in flight leave the figures to chance. */
enum { LEAST_LIVES = 2 };

/* The steady state's first token is worth mentioning if it is this many times later. */
static const double NOTABLE_WAVES = 1.5;

/* And a backlog, if this many times as many requests are in flight as can run. */
static const double NOTABLE_BACKLOG = 2;

static void warn_of_pressure(pt_warnings *warnings, const pt_simulated *r) {
    double most = r->max_requests_per_s, sustained = PT_SUSTAINED_SHARE * most;
    if (most == 0)
        pt_warn(warnings, "Not even one request fits in memory, so there are no times.");
    else if (r->pressure == PT_OVERLOADED)
        pt_warn(warnings,
                "It is overloaded: requests arrive faster than the %.3g a second that it can finish, so the "
                "backlog never clears and there are no times.",
                most);
    else if (r->pressure == PT_JUST_OVER)
        pt_warn(
            warnings,
            "It may be overloaded: %.3g requests a second is within the forecast's error of the %.3g that it "
            "can finish. The times are those of %.3g a second, the most that it sustains, and no target "
            "counts as met.",
            r->offered_per_s, most, sustained);
    else if (r->offered_per_s > sustained && r->pressure == PT_NEARLY_FULL)
        pt_warn(
            warnings,
            "The trace is short enough to be absorbed, but kept up it would overload the set-up, which can "
            "finish %.3g such requests a second.",
            most);
    else if (r->pressure == PT_NEARLY_FULL)
        pt_warn(warnings,
                "It is near overload, at %.0f%% of the %.3g requests a second that it can finish. A small "
                "error in "
                "the forecast makes a large one in these times.",
                100 * r->offered_per_s / most, most);
}

static void warn_of_rejected(const pt_traffic_question *q, const pt_simulated *r) {
    if (!r->rejected || r->max_requests_per_s == 0) return;
    pt_warnings *warnings = &q->scenario->warnings;
    if (!q->trace) {
        pt_warn(warnings,
                "%.3g%% of the requests are too long for a worker's memory, and are rejected. The longest "
                "that is "
                "served has %d tokens.",
                100.0 * r->rejected_share, pt_request_tokens(&r->longest));
        return;
    }
    const pt_recorded *first = &q->trace->recording.requests[r->first_rejected];
    pt_warn(warnings,
            "Rejected as too long for a worker's memory: %d of the requests. The first is in line %d, with "
            "%d tokens "
            "in and %d out.",
            r->rejected, first->line, first->input_tokens, first->output_tokens);
}

static void warn_of_peak(pt_warnings *warnings, const pt_simulated *r) {
    if (r->most_in_flight > NOTABLE_BACKLOG * r->most_running)
        pt_warn(
            warnings,
            "The trace overloads it for a while: at the peak %.0f requests are in flight, and there is room "
            "for about %d. That backlog clears only when the load eases.",
            r->most_in_flight, r->most_running);
}

static void warn_of_waves(pt_scenario *s, const pt_simulated *r) {
    pt_fleet fleet = pt_scenario_fleet(s, 0);
    const pt_workload *workload = &s->given.workload;
    double steady =
        pt_fleet_serve(&fleet, workload, pt_serving_room(&s->deployment, workload)).first_token_seconds;
    if (steady > NOTABLE_WAVES * r->first_token.mean)
        pt_warn(&s->warnings,
                "The simulated users are out of step with each other. Users who start together, as a load "
                "generator's do, wait %.3g s for the first token in the mean.",
                steady);
}

void pt_warn_of_traffic(const pt_traffic_question *q, const pt_simulated *r) {
    pt_scenario *s = q->scenario;
    const pt_serving_options *o = &q->options;
    warn_of_pressure(&s->warnings, r);
    warn_of_rejected(q, r);
    if (q->trace) warn_of_peak(&s->warnings, r);
    if (o->requests && o->requests_per_s > 0 && o->requests > 1 &&
        o->requests < LEAST_LIVES * r->mean_in_flight / s->given.replicas)
        pt_warn(&s->warnings,
                "So few `requests` cannot show how the traffic varies; leave that out for steady figures.");
    if (!q->trace && o->requests_per_s == 0) warn_of_waves(s, r);
    if (s->deployment.asked && (pt_asks_capacity(o) || o->curve))
        pt_warn(&s->warnings,
                "The layers stay where they are best for the load that was asked for. For a much "
                "higher one, other places may do better.");
    pt_warn_of_options(s, o);
    pt_scenario_warn_of_workload(s, &r->longest);
}
