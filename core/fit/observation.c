#include "fit/observation.h"

#include <math.h>
#include <string.h>

#include "base/statistics.h"

const char *const pt_age_names[] = {"current", "old_scheduler", "no_graphs", NULL};

static double predict_request(const pt_deployment *d, const pt_observation *o) {
    pt_phase first = o->figure == PT_FIGURE_DECODE ? PT_PHASE_DECODE : PT_PHASE_PREFILL;
    double seconds = pt_phase_cost(d, &o->workload, first, NULL).seconds;
    if (o->figure != PT_FIGURE_REQUEST) return seconds;
    return pt_first_token_seconds(pt_engine_of(d), &o->workload, seconds) +
           pt_phase_cost(d, &o->workload, PT_PHASE_GENERATION, NULL).seconds;
}

/* Makes a copy's engine what it was in the observation's release. Deployments are large, and a handler's
 * stack small.
 */
static void set_as_timed(const pt_observation *o, const double *constants, pt_deployment *copy) {
    pt_engine *engine = &copy->placement.setup.pools[o->pool].engine;
    if (constants) {
        memcpy(engine->constants, constants, sizeof engine->constants);
        engine->has_no_dots = false; /* a fit is stored in today's terms, whatever it starts from */
    }
    double *k = engine->constants;
    if (constants || o->age) engine->has_no_prefill_graphs = o->age >= PT_AGE_OLD_SCHEDULER;
    if (o->age >= PT_AGE_OLD_SCHEDULER) k[PT_SEQUENCE_SECONDS] += k[PT_OLDER_SEQUENCE_SECONDS];
    if (o->age >= PT_AGE_NO_GRAPHS && o->figure == PT_FIGURE_DECODE)
        engine->decode_launch_seconds = k[PT_OLDER_LAUNCH_SECONDS];
}

bool pt_same_serving_run(const pt_observation *a, const pt_observation *b) {
    return pt_is_serving(a) && a->deployment == b->deployment &&
           a->rate.requests_per_s == b->rate.requests_per_s && a->rate.variability == b->rate.variability &&
           memcmp(&a->workload, &b->workload, sizeof a->workload) == 0;
}

static pt_serving predict_serving(const pt_deployment *d, const pt_observation *o, const double *constants) {
    pt_fleet fleet = {{d, (int)pt_max(o->replicas, 1), 0}, o->prefill};
    pt_deployment prefill;
    if (pt_is_split(&fleet)) {
        prefill = *o->prefill.deployment;
        set_as_timed(o, constants, &prefill);
        fleet.prefill.deployment = &prefill;
    }
    return o->rate.requests_per_s > 0 ? pt_fleet_serve_rate(&fleet, &o->workload, o->room, o->rate)
                                      : pt_fleet_serve(&fleet, &o->workload, o->room);
}

void pt_predict(const pt_observation *observations, int count, const double *constants, double *seconds) {
    pt_deployment d;
    pt_serving serving = {0};
    for (int i = 0; i < count; i++) {
        const pt_observation *o = &observations[i];
        if (i == 0 || o->deployment != o[-1].deployment || o->pool != o[-1].pool || o->age || o[-1].age) {
            d = *o->deployment;
            set_as_timed(o, constants, &d);
        }
        if (!pt_is_serving(o)) {
            seconds[i] = predict_request(&d, o);
            continue;
        }
        if (i == 0 || !pt_same_serving_run(o - 1, o)) serving = predict_serving(&d, o, constants);
        seconds[i] =
            o->figure == PT_FIGURE_PER_TOKEN ? serving.per_token_seconds : serving.first_token_seconds;
    }
}

void pt_scale_weight_reads(pt_deployment *d, double shared_scale, double routed_scale) {
    for (pt_op *op = d->ops.at; op < d->ops.at + d->ops.count; op++)
        for (int per = 0; per < PT_PER_COUNT; per++)
            op->bytes[PT_TRAFFIC_WEIGHTS][per] *= op->scope.experts ? routed_scale : shared_scale;
}

double pt_ratio(const pt_observation *o, const pt_engine *engine) {
    double seconds;
    pt_predict(o, 1, engine->constants, &seconds);
    return seconds / o->seconds;
}

pt_error_spread pt_spread_of(double *errors, int count) {
    double median = pt_quantile(errors, count, 0.5);
    return (pt_error_spread){count, median, pt_quantile(errors, count, 0.9)};
}

pt_errors pt_errors_of(const pt_observation *observations, const double *ratios, int count, double *scratch) {
    pt_errors errors;
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        int n = 0;
        for (int i = 0; i < count; i++)
            if (observations[i].figure == figure && !isnan(ratios[i])) scratch[n++] = fabs(ratios[i] - 1);
        errors.of[figure] = pt_spread_of(scratch, n);
    }
    return errors;
}

double pt_band(double *errors, int count, double prior) {
    const double prior_count = 10;
    double own = count ? pt_quantile(errors, count, 0.8) : 0;
    return exp(prior > 0 ? (count * own + prior_count * log(prior)) / (count + prior_count) : own);
}
