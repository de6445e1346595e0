/* /shortlist: one scenario on each of a few devices, in each of a few number formats. */
#include <math.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/home.h"
#include "api/remedies.h"
#include "api/scenario.h"
#include "base/names.h"
#include "formats/memory_out.h"
#include "formats/results.h"
#include "serve/search.h"

enum { MAX_DEVICES = 16 };

typedef struct {
    const cJSON *hardware, *weights;
} lists;

const pt_field pt_shortlist_fields[] = {
    {PT_FIELD(lists, hardware, JSON), .shape = PT_SHAPE_DEVICES, .required = true,
     .doc = "the devices to compare, up to 16"},
    {PT_FIELD(lists, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try, up to 8; by default the model's own and the engine's narrower ones"},
    {0},
};

static bool write_format(pt_out *out, const pt_scenario *s, double bits, const pt_memory *memory,
                         pt_error *error) {
    const pt_deployment *d = &s->deployment;
    double seconds = pt_phase_cost(d, &s->given.workload, PT_PHASE_DECODE, NULL).seconds;
    pt_interval band = pt_phase_band(pt_engine_of(&s->deployment), PT_PHASE_DECODE, seconds,
                                     pt_ideal_seconds(d, &s->given.workload, PT_PHASE_DECODE));
    char own[PT_FORMAT_NAME_BYTES];
    pt_out_object(out, NULL);
    pt_out_string(out, "weights", pt_scheme_names[s->given.weights]);
    pt_out_string(out, "main_format", pt_format_name(pt_model_total(s->model).main_format, own));
    pt_out_rounded(out, "bits_per_weight", bits, 5);
    pt_out_string(out, "engine", pt_engine_of(d)->id);
    pt_write_verdict(out, memory);
    pt_out_number(out, "total_bytes", memory->total_bytes);
    pt_out_number(out, "budget_bytes", memory->taken.budget_bytes);
    pt_capacity context;
    if (!pt_find_capacity(d, &s->given.workload, NULL, &context, error)) return false;
    pt_out_number(out, "max_context", context.most);
    pt_out_number(out, "longest_context", pt_within_model(s->model, context).most);
    pt_out_number(out, "per_token_seconds", seconds);
    pt_out_number(out, "per_token_seconds_low", band.low);
    pt_out_number(out, "per_token_seconds_high", band.high);
    pt_out_number(out, "tokens_per_s", 1 / seconds);
    double prefill = pt_phase_cost(d, &s->given.workload, PT_PHASE_PREFILL, NULL).seconds;
    pt_out_number(out, "first_token_seconds",
                  pt_first_token_seconds(pt_engine_of(d), &s->given.workload, prefill));
    pt_write_offload(out, d);
    pt_scenario_write_launch(out, s, s->given.workload);
    pt_out_end(out);
    return true;
}

/* Unasked, those that the device's usual engine lists. */
static bool read_schemes(pt_scenario *s, const cJSON *given, int *schemes, int *count, pt_error *error) {
    if (given) return pt_schemes_read(given, schemes, count, error);
    pt_engine usual;
    pt_warnings ignored = {0}; /* each format has an engine of its own */
    pt_engine_choice choice = {s->given.engine, PT_PACKING_PLAIN, pt_asked_cache(&s->given)};
    if (!choice.id && pt_home_wants_engine(s, choice.packing)) choice.id = pt_home_engine()->id;
    if (!pt_engine_resolve(s->app, choice, &pt_main_pool(&s->given.setup)->hardware, &usual, &ignored, error))
        return false;
    for (*count = 0; usual.traits->listed_schemes[*count]; ++*count)
        schemes[*count] = pt_name_index(pt_scheme_names, usual.traits->listed_schemes[*count]);
    return true;
}

static bool write_formats(pt_out *out, pt_scenario *s, const cJSON *given, pt_error *error) {
    int schemes[PT_MAX_TRIED_SCHEMES] = {0}, count;
    if (!read_schemes(s, given, schemes, &count, error)) return false;

    const char *best = NULL;
    pt_engine engine = {0}; /* the best format's, else the first's */
    double best_bits = 0, own_bits = INFINITY;
    pt_out_array(out, "formats");
    for (int i = 0; i < count; i++) {
        s->given.weights = schemes[i];
        if (!pt_scenario_reshape(s, error)) return false;
        pt_model_totals totals = pt_model_total(s->model);
        double bits = 8 * totals.weight_bytes / totals.parameters;
        if (!given && bits > PT_WORTHWHILE_SHRINKAGE * own_bits) continue;
        pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
        if (i == 0 && !memory.obstacle) own_bits = bits;
        if (memory.fits) pt_scenario_warn_of_memory(s, &memory);
        if (!write_format(out, s, bits, &memory, error)) return false;
        bool is_best = memory.fits && bits > best_bits;
        if (i == 0 || is_best) engine = *pt_engine_of(&s->deployment);
        if (!is_best) continue;
        best = pt_scheme_names[s->given.weights];
        best_bits = bits;
    }
    pt_out_end(out);
    pt_out_string(out, "best", best);
    pt_out_string(out, "engine", engine.id);
    if (best) return true;
    s->given.weights = schemes[0];
    return pt_scenario_reshape(s, error) && pt_write_remedies(out, s, error);
}

static bool write_device(pt_out *out, pt_scenario *s, const cJSON *weights, pt_error *error) {
    const pt_pool *pool = pt_main_pool(&s->given.setup);
    pt_out_object(out, NULL);
    pt_out_string(out, "hardware", s->is_host_alone ? PT_NO_HARDWARE : pool->hardware.id);
    pt_out_string(out, "hardware_name", pool->hardware.name);
    if (!write_formats(out, s, weights, error)) return false;
    pt_out_end(out);
    pt_scenario_warn_of_workload(s, &s->given.workload);
    return true;
}

/* Before any device is looked up, so as if each left all its choices open. */
static bool take_turn(pt_scenario *s, const lists *asked, pt_error *error) {
    pt_effort e = pt_scenario_effort(s);
    int cards = s->given.setup.pipeline_parallel + pt_json_item_count(s->given.other_gpus);
    if (s->given.host || s->given.other_gpus) e = pt_effort_with_choices(e, cards);
    double formats = asked->weights ? pt_json_item_count(asked->weights) : PT_MAX_TRIED_SCHEMES;
    double each = fmin(formats, PT_MAX_TRIED_SCHEMES) * (e.remaking + e.deploying + e.fitting + 3 * e.step);
    return pt_turn_take(&s->turn, pt_json_item_count(asked->hardware) * (each + pt_remedies_work(&e)),
                        "ask for fewer devices in `hardware`, fewer `weights`", error);
}

static bool write_shortlist(pt_app *app, pt_out *out, pt_scenario *s, const lists *asked, pt_error *error) {
    int count = pt_json_item_count(asked->hardware);
    if (count < 1 || count > MAX_DEVICES)
        return pt_refuse(error, "hardware", "must list 1 to %d devices to compare", MAX_DEVICES);
    if (!pt_scenario_keep_model(s, error) || !pt_scenario_make_model(s, error) || !take_turn(s, asked, error))
        return false;
    pt_out_object(out, NULL);
    pt_out_array(out, "devices");
    for (int i = 0; i < count; i++)
        if (!pt_turn_is_wanted(&s->turn, error) ||
            !pt_scenario_equip(app, s, pt_json_item(asked->hardware, i), error) ||
            !pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, error) ||
            !write_device(out, s, asked->weights, error))
            return false;
    pt_out_end(out);
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_shortlist(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    lists asked;
    pt_scenario *s =
        pt_scenario_parse(request->fields, PT_FOR_ESTIMATE, (pt_binding){pt_shortlist_fields, &asked}, error);
    if (s) s->turn.client = request->client;
    bool ok = s && write_shortlist(app, &reply->out, s, &asked, error);
    pt_scenario_free(s);
    return ok;
}
