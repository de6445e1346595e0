#include "api/serving_options.h"

#include "api/catalog.h"
#include "api/fleet.h"
#include "api/handlers.h"

#define OPTION(member, kind) PT_FIELD(pt_serving_options, member, kind)
#define GOAL(member) #member, .type = PT_FIELD_REAL, .offset = offsetof(pt_serving_options, goals.member)

/* clang-format off */
const pt_field pt_serving_fields[] = {
    {OPTION(price_per_hour, REAL), 0, 0, 1e9, .doc = "of one device, in any currency"},
    {GOAL(first_token_seconds), 0, 1e-6, 1e6,
     .doc = "a target; adds the most users, or the highest rate, that keeps it"},
    {GOAL(per_token_seconds), 0, 1e-6, 1e6, .doc = "a target for each later token, likewise"},
    {OPTION(tokens_per_s_per_user, REAL), 0, 1e-6, 1e6, .doc = "that same target, as a speed"},
    {GOAL(percentile), 0, 50, 99.9, .doc = "of the requests that must keep each target; by default their means must"},
    {OPTION(capacity, BOOL), .doc = "add the most users, or the highest rate, even with no target"},
    {OPTION(curve, BOOL), .doc = "also answer for each batch from 1 to the most that fit, or each rate up to overload"},
    {OPTION(requests_per_s, REAL), 0, 1e-6, 1e9,
     .doc = "simulate requests that arrive at this mean rate, over all replicas"},
    {OPTION(speedup, REAL), 0, 1e-6, 1e9, .uses = PT_FOR_TRACE, .doc = "play the trace so many times as fast"},
    {OPTION(arrivals, CHOICE), -1, .choices = pt_pace_names, .uses = PT_FOR_DRAWN,
     .doc = "how they are spaced; by default poisson"},
    {OPTION(burstiness, REAL), 0, 1, 100, .uses = PT_FOR_DRAWN,
     .doc = "of bursty arrivals: the gaps' variance over their mean squared, which is 1 for poisson; by default 4"},
    {OPTION(length_spread, REAL), 0, 0, 1, .uses = PT_FOR_DRAWN,
     .doc = "prompts and outputs lie evenly within this share of their lengths, on either side"},
    {OPTION(prefix_hit_rate, REAL), 1, 0, 1, .uses = PT_FOR_DRAWN,
     .doc = "the share of requests that find their `cached_tokens`; the others read them too"},
    {OPTION(simulate, BOOL), .uses = PT_FOR_DRAWN, .doc = "run the `batch` of users in the simulator, for percentiles"},
    {OPTION(requests, INT), 0, 1, PT_MAX_DRAWN_REQUESTS, .uses = PT_FOR_DRAWN,
     .doc = "how many to measure; by default 10,000 or more"},
    {OPTION(seed, INT), 0, 0, INT32_MAX, .uses = PT_FOR_DRAWN, .doc = "of what is left to chance"},
    {OPTION(progress_id, TEXT), .max = PT_MAX_ID_BYTES - 1,
     .doc = "a name of your choice, under which /simulations shows the progress and cancels"},
    {0},
};
/* clang-format on */

static bool settle_goals(pt_serving_options *o, pt_error *error) {
    if (o->tokens_per_s_per_user == 0) return true;
    if (o->goals.per_token_seconds > 0)
        return pt_refuse(error, "tokens_per_s_per_user",
                         "and `per_token_seconds` are one target; give either");
    o->goals.per_token_seconds = 1 / o->tokens_per_s_per_user;
    return true;
}

static bool settle_arrivals(pt_serving_options *o, int batch, pt_error *error) {
    if (o->requests_per_s > 0 && o->speedup > 0)
        return pt_refuse(error, "speedup", "and `requests_per_s` both scale the trace; give either");
    if (o->requests_per_s > 0 && batch > 1)
        return pt_refuse(error, "requests_per_s", "and `batch` both set the load; give either");
    if (o->requests_per_s == 0 && (o->arrivals >= 0 || o->burstiness > 0))
        return pt_refuse(error, o->arrivals >= 0 ? "arrivals" : "burstiness", "needs `requests_per_s`");
    if (o->arrivals < 0) o->arrivals = o->burstiness > 0 ? PT_PACE_BURSTY : PT_PACE_POISSON;
    return o->burstiness == 0 || o->arrivals == PT_PACE_BURSTY ||
           pt_refuse(error, "burstiness", "is for bursty `arrivals`, not %s ones",
                     pt_pace_names[o->arrivals]);
}

pt_scenario *pt_serving_read(pt_app *app, const pt_request *request, unsigned use, pt_serving_options *o,
                             pt_error *error) {
    pt_scenario *s = pt_scenario_read(app, request->fields, PT_FOR_SERVING,
                                      (pt_binding){pt_serving_fields, o, use}, error);
    if (!s || !pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, error) || !settle_goals(o, error) ||
        !settle_arrivals(o, s->given.workload.batch, error)) {
        pt_scenario_free(s);
        return NULL;
    }
    o->simulate |= o->requests_per_s > 0 || o->goals.percentile > 0 || o->length_spread > 0 ||
                   o->prefix_hit_rate < 1 || o->requests;
    return s;
}

pt_demand pt_drawn_demand(const pt_serving_options *o, const pt_workload *workload) {
    return (pt_demand){
        .workload = *workload,
        .pace = (pt_pace)o->arrivals,
        .burstiness = o->burstiness,
        .length_spread = o->length_spread,
        .prefix_miss_rate = 1 - o->prefix_hit_rate,
        .requests = o->requests,
        .seed = (uint64_t)o->seed,
    };
}

void pt_warn_of_options(pt_scenario *s, const pt_serving_options *o) {
    if (s->given.workload.context)
        pt_warn(&s->warnings, "`context` plays no part in serving; the lengths decide it.");
    if (o->prefix_hit_rate < 1 && !s->given.workload.cached_tokens)
        pt_warn(&s->warnings, "`prefix_hit_rate` plays no part without `cached_tokens`.");
    pt_fleet fleet = pt_scenario_fleet(s, o->price_per_hour);
    if (o->price_per_hour > 0 && pt_fleet_price_per_hour(&fleet) == 0)
        pt_warn(&s->warnings,
                "Tokens have no price until `prefill_fleet.price_per_hour` gives the other device's.");
}
