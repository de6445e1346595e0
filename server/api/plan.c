/* /plan: reads the demand, the targets and what may be tried, and runs the search. */
#include "api/plan.h"

#include <stdlib.h>

#include "api/catalog.h"
#include "api/handlers.h"
#include "api/speculation.h"

typedef pt_plan_question question;

/* For users and targets on the means, which the steady state answers by itself. */
enum { USUALLY_CONFIRMED = 3 };

/* clang-format off */
const pt_field pt_plan_fields[] = {
    {PT_FIELD(question, users, INT), 1, 1, PT_MAX_SEQUENCES, .doc = "requests in flight"},
    {PT_FIELD(question, requests_per_s, REAL), 0, 1e-6, 1e6, .doc = "that arrive, in place of `users`"},
    {PT_FIELD(question, arrivals, CHOICE), PT_OPEN, .choices = pt_pace_names,
     .doc = "how they are spaced; by default poisson"},
    {PT_FIELD(question, burstiness, REAL), 0, 1, 100,
     .doc = "of bursty arrivals: the gaps' variance over their mean squared; by default 4"},
    {PT_FIELD(question, length_spread, REAL), 0, 0, 1,
     .doc = "prompts and outputs lie evenly within this share of their stated lengths"},
    {PT_FIELD(question, first_token_seconds, REAL), 0, 1e-6, 1e6, .doc = "the most that the first token may take"},
    {PT_FIELD(question, per_token_seconds, REAL), 0, 1e-6, 1e6, .doc = "the most that each other may take"},
    {PT_FIELD(question, tokens_per_s_per_user, REAL), 0, 1e-6, 1e6,
     .doc = "the least that each user gets, in place of `per_token_seconds`"},
    {PT_FIELD(question, percentile, REAL), 0, 50, 99.9,
     .doc = "of the requests that must keep the targets, such as 95; by default their means must"},
    {PT_FIELD(question, hardware, JSON), .shape = PT_SHAPE_DEVICES, .doc = "the devices to try; by default all"},
    {PT_FIELD(question, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try; by default the model's own, 8 bits and 4 bits"},
    {PT_FIELD(question, layouts, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_way_names,
     .doc = "the ways of using several devices that may be tried, besides replicas; by default all"},
    {PT_FIELD(question, prices, JSON), .shape = PT_SHAPE_PRICES,
     .doc = "hourly prices by device id; ranks by price, and only those devices"},
    {PT_FIELD(question, max_devices, INT), 72, 1, PT_MAX_WORKER_DEVICES, .doc = "in one replica or prefill worker"},
    {PT_FIELD(question, limit, INT), 20, 1, 1000, .doc = "how many set-ups to list"},
    {PT_FIELD(question, confirm, INT), PT_OPEN, 0, 1000,
     .doc = "the most of those to confirm in the simulator; by default all for a rate or a percentile, and 3 for other targets"},
    {PT_FIELD(question, frontier, BOOL), .doc = "add each user's speed against output a device, at its best"},
    {PT_FIELD(question, frontier_devices, INT), 12, 1, PT_MAX_FRONTIER_DEVICES,
     .doc = "how many devices the `frontier` has at most"},
    {0},
};
/* clang-format on */

static bool is_given(const pt_plan *p, const char *field) {
    const cJSON *value = pt_json_get(p->fields, field);
    return value && !cJSON_IsNull(value);
}

static bool read_demand(pt_plan *p, pt_error *error) {
    const question *q = &p->q;
    pt_search *search = &p->search;
    if (q->requests_per_s > 0 && is_given(p, "users"))
        return pt_refuse(error, "requests_per_s", "stands in for `users`; give one or the other");
    if (q->requests_per_s == 0 && (q->arrivals != PT_OPEN || q->burstiness > 0))
        return pt_refuse(error, q->arrivals != PT_OPEN ? "arrivals" : "burstiness", "needs `requests_per_s`");
    pt_pace usual = q->burstiness > 0 ? PT_PACE_BURSTY : PT_PACE_POISSON;
    pt_pace pace = q->arrivals == PT_OPEN ? usual : (pt_pace)q->arrivals;
    if (q->burstiness > 0 && pace != PT_PACE_BURSTY)
        return pt_refuse(error, "burstiness", "is for bursty `arrivals`, not %s ones", pt_pace_names[pace]);
    search->requests_per_s = q->requests_per_s;
    search->users = q->requests_per_s > 0 ? 0 : q->users;
    search->demand = (pt_demand){p->scenario->given.workload, pace, q->burstiness, q->length_spread};
    return true;
}

static bool read_goals(pt_plan *p, pt_error *error) {
    const question *q = &p->q;
    pt_latency_goals *goals = &p->search.goals;
    if (q->tokens_per_s_per_user > 0 && q->per_token_seconds > 0)
        return pt_refuse(error, "tokens_per_s_per_user",
                         "is another way to give `per_token_seconds`; give one or the other");
    *goals = (pt_latency_goals){q->first_token_seconds, q->per_token_seconds, q->percentile};
    if (q->tokens_per_s_per_user > 0) goals->per_token_seconds = 1 / q->tokens_per_s_per_user;
    bool has_target = goals->first_token_seconds > 0 || goals->per_token_seconds > 0;
    if (q->percentile > 0 && !has_target)
        pt_warn(&p->warnings, "`percentile` plays no part without a target.");
    bool needs_simulator = q->requests_per_s > 0 || (has_target && q->percentile > 0);
    int usual = needs_simulator ? q->limit : has_target * USUALLY_CONFIRMED;
    p->search.confirmed = (int)pt_min(q->confirm == PT_OPEN ? usual : q->confirm, q->limit);
    return true;
}

static bool read_ways(const cJSON *layouts, unsigned *ways, pt_error *error) {
    int count = pt_json_item_count(layouts), way;
    if (count > PT_WAY_COUNT)
        return pt_refuse(error, "layouts", "lists %d; there are %d", count, PT_WAY_COUNT);
    pt_field field = {"layouts", .type = PT_FIELD_CHOICE, .choices = pt_way_names};
    *ways = layouts ? 0 : (1U << PT_WAY_COUNT) - 1;
    for (int i = 0; i < count; i++) {
        if (!pt_field_set(&field, pt_json_item(layouts, i), "", &way, error)) return false;
        *ways |= 1U << way;
    }
    return true;
}

/* Unasked, only a draft that is known to exist is tried. */
static bool read_draft(pt_plan *p, pt_error *error) {
    pt_scenario *s = p->scenario;
    bool is_open = !is_given(p, "draft_tokens");
    if (is_open && s->given.setup.speculation.acceptance_length > 0)
        return pt_refuse(error, "acceptance_length",
                         "depends on the draft's length, so it needs `draft_tokens`");
    p->search.leaves_draft_open = is_open && (s->model->draft_layers || s->given.draft_model);
    return pt_read_draft(s, error) && pt_check_speculation(s, error);
}

static bool read_model(pt_plan *p, pt_error *error) {
    pt_scenario *s = p->scenario;
    if (!pt_scenario_keep_model(s, error) || !pt_scenario_make_model(s, error) ||
        !pt_model_generates(s->model, error) || !read_draft(p, error))
        return false;
    p->search.model = s->model;
    p->search.setup = s->given.setup;
    pt_warn_all(&p->warnings, &s->model->warnings);
    pt_warn_of_length(s->model, &s->given.workload, &p->warnings);
    return true;
}

/* Each set-up that is listed is made again, with any prefill workers, and so is a point of each frontier. */
static bool take_turn(pt_plan *p, pt_error *error) {
    pt_effort e = pt_scenario_effort(p->scenario);
    int schemes = p->search.scheme_count ? p->search.scheme_count : PT_MAX_TRIED_SCHEMES;
    double listed = (double)pt_min(p->q.limit, (int64_t)p->search.offer_count * schemes);
    double writing = (listed + p->search.frontier_devices) * 2 * (e.remaking + e.deploying);
    p->search.most_work = PT_MAX_WORK - writing;
    return pt_turn_take(
        &p->scenario->turn, pt_search_work(&p->search) + writing,
        "ask for fewer devices in `hardware`, fewer `weights`, a lower `max_devices` or `limit`", error);
}

static bool is_wanted(void *turn, pt_error *error) {
    return pt_turn_is_wanted(turn, error);
}

static bool run_search(pt_plan *p, pt_error *error) {
    const question *q = &p->q;
    pt_search *search = &p->search;
    *search = (pt_search){
        .leaves_cache_open = !p->scenario->given.kv,
        .max_devices = q->max_devices,
        .listed = q->limit,
        .frontier_devices = q->frontier ? q->frontier_devices : 0,
        .obstacles = &p->obstacles,
        .may_go_on = is_wanted,
        .context = &p->scenario->turn,
    };
    return read_demand(p, error) && read_goals(p, error) && read_ways(q->layouts, &search->ways, error) &&
           pt_plan_read_offers(p, error) &&
           (!q->weights || pt_schemes_read(q->weights, search->schemes, &search->scheme_count, error)) &&
           read_model(p, error) && take_turn(p, error) && pt_search_setups(search, &p->found, error);
}

bool pt_api_plan(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_plan *p = calloc(1, sizeof *p);
    if (!p) return pt_fail_memory(error);
    p->fields = request->fields;
    p->scenario = pt_scenario_parse(request->fields, PT_FOR_PLAN, (pt_binding){pt_plan_fields, &p->q}, error);
    if (p->scenario) {
        p->scenario->app = app;
        p->scenario->turn.client = request->client;
    }
    bool ok = p->scenario && run_search(p, error) && pt_plan_write_reply(&reply->out, p, error);
    pt_search_result_release(&p->found);
    pt_scenario_free(p->scenario);
    cJSON_Delete(p->own_ids);
    cJSON_Delete(p->prefill_fields);
    free(p);
    return ok;
}
