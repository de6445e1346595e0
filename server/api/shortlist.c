/* /shortlist: one scenario on each of some devices, in each of some number formats. */
#include <math.h>
#include <stdlib.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/fewest.h"
#include "api/handlers.h"
#include "api/home.h"
#include "api/remedies.h"
#include "api/trial_out.h"
#include "base/names.h"
#include "serve/search.h"

/* Remedies take longer than all else, and nobody reads a hundred lists of them. */
enum { MAX_DEVICES = 256, MAX_REMEDIED = 16 };
enum { AUTO = 0 };

typedef struct {
    const cJSON *hardware, *weights;
    bool usual_formats;
} lists;

const pt_field pt_shortlist_fields[] = {
    {PT_FIELD(lists, hardware, JSON), .shape = PT_SHAPE_DEVICES, .required = true,
     .doc = "the devices to compare, up to 256"},
    {PT_FIELD(lists, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try; by default the model's own and the engine's narrower ones. Devices are "
            "counted for the first"},
    {PT_FIELD(lists, usual_formats, BOOL), .doc = "try those default formats too, after `weights`"},
    {0},
};

typedef struct {
    lists asked;
    pt_scenario *scenario;
    int schemes[PT_MAX_SCHEMES + PT_MAX_TRIED_SCHEMES]; /* those asked for, then a device's usual ones */
    int asked_count;
    pt_fewest fewest; /* has no trial if counting would be too much work */
    int remedied;
    pt_warnings warnings; /* of all the devices; the scenario has those of one */
} shortlist;

static bool read_schemes(shortlist *l, pt_error *error) {
    const cJSON *given = l->asked.weights;
    l->asked.usual_formats |= !given;
    l->asked_count = pt_json_item_count(given);
    if (given && (l->asked_count < 1 || l->asked_count > PT_MAX_SCHEMES))
        return pt_refuse(error, "weights", "must list 1 to %d formats", PT_MAX_SCHEMES);
    pt_field field = {"weights", .type = PT_FIELD_CHOICE, .choices = pt_scheme_names};
    for (int i = 0; i < l->asked_count; i++)
        if (!pt_field_set(&field, pt_json_item(given, i), "", &l->schemes[i], error)) return false;
    return true;
}

/* Those that the device's usual engine lists. */
static bool add_usual_schemes(shortlist *l, int *count, pt_error *error) {
    pt_scenario *s = l->scenario;
    pt_engine usual;
    pt_warnings ignored = {0}; /* each format has an engine of its own */
    pt_engine_choice choice = {s->given.engine, PT_PACKING_PLAIN, pt_asked_cache(&s->given)};
    if (!choice.id && pt_home_wants_engine(s, choice.packing)) choice.id = pt_home_engine()->id;
    if (!pt_engine_resolve(s->app, choice, &pt_main_pool(&s->given.setup)->hardware, &usual, &ignored, error))
        return false;
    for (const char *const *name = usual.traits->listed_schemes; *name; name++)
        if (!l->asked_count ||
            pt_model_check_scheme(s->as_given, pt_name_index(pt_scheme_names, *name), error))
            l->schemes[(*count)++] = pt_name_index(pt_scheme_names, *name);
    return true;
}

/* What one device's formats have come to so far. */
typedef struct {
    const char *best;
    pt_engine engine; /* the best format's, else the first's */
    double best_bits, own_bits;
    int rows;
    struct {
        pt_type type;
        double bits;
    } written[PT_MAX_SCHEMES + PT_MAX_TRIED_SCHEMES];
} tally;

/* Two names may mean one format: auto is often bf16. */
static bool is_written(const tally *t, pt_type type, double bits) {
    for (int i = 0; i < t->rows; i++)
        if (t->written[i].type == type && t->written[i].bits == bits) return true;
    return false;
}

static bool try_format(pt_out *out, shortlist *l, int index, tally *t, pt_error *error) {
    pt_scenario *s = l->scenario;
    s->given.weights = l->schemes[index];
    if (!pt_scenario_reshape(s, error)) return false;
    pt_model_totals totals = pt_model_total(s->model);
    double bits = 8 * totals.weight_bytes / totals.parameters;
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    if (index >= l->asked_count) {
        if (bits > PT_WORTHWHILE_SHRINKAGE * t->own_bits) return true;
        if (l->schemes[index] == AUTO && !memory.obstacle) t->own_bits = bits;
        if (is_written(t, totals.main_format.type, bits)) return true;
    }
    if (memory.fits) pt_scenario_warn_of_memory(s, &memory);
    pt_scenario_warn_of_request(s, &memory);
    pt_scenario_warn_of_workload(s, &s->given.workload);
    pt_out_object(out, NULL);
    if (!pt_write_trial(out, s, &memory, error)) return false;
    pt_out_end(out);

    bool is_best = memory.fits && bits > t->best_bits;
    if (!t->rows || is_best) t->engine = *pt_engine_of(&s->deployment);
    t->written[t->rows].type = totals.main_format.type;
    t->written[t->rows++].bits = bits;
    if (!is_best) return true;
    t->best = pt_scheme_names[s->given.weights];
    t->best_bits = bits;
    return true;
}

static bool write_formats(pt_out *out, shortlist *l, pt_error *error) {
    pt_scenario *s = l->scenario;
    int count = l->asked_count;
    if (l->asked.usual_formats && !add_usual_schemes(l, &count, error)) return false;
    tally t = {.own_bits = INFINITY};
    pt_out_array(out, "formats");
    for (int i = 0; i < count; i++)
        if (!try_format(out, l, i, &t, error)) return false;
    pt_out_end(out);
    pt_out_string(out, "best", t.best);
    pt_out_string(out, "engine", t.engine.id);
    if (t.best || l->remedied++ >= MAX_REMEDIED) return true;
    s->given.weights = l->schemes[0];
    return pt_scenario_reshape(s, error) && pt_write_remedies(out, s, error);
}

static void write_name(pt_out *out, const pt_scenario *s) {
    const pt_hardware *hardware = &pt_scenario_pool(s)->hardware;
    pt_out_string(out, "hardware", s->is_host_alone ? PT_NO_HARDWARE : hardware->id);
    pt_out_string(out, "hardware_name", hardware->name);
}

/* Adds it to the array that is open, whole or not at all. */
static bool write_device(pt_out *out, shortlist *l, const cJSON *hardware, pt_error *error) {
    pt_scenario *s = l->scenario;
    pt_out own = {0};
    s->warnings.count = 0;
    pt_out_object(&own, NULL);
    write_name(&own, s);
    bool ok = pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, error) &&
              write_formats(&own, l, error) &&
              (!l->fewest.trial || pt_write_needed(&own, &l->fewest, hardware, error));
    pt_out_warnings(&own, &s->warnings);
    pt_out_end(&own);
    ok = ok && (!own.failed || pt_fail_memory(error));
    if (ok) pt_out_json(out, NULL, own.text);
    if (ok) pt_warn_all(&l->warnings, &s->warnings);
    pt_out_release(&own);
    return ok;
}

/* A set-up may be refused for some devices, as a split is for a host alone. One that is refused for all is
 * the request's mistake. */
static bool write_devices(pt_out *out, shortlist *l, pt_out *left_out, pt_error *error) {
    pt_scenario *s = l->scenario;
    int count = pt_json_item_count(l->asked.hardware), refused = 0;
    pt_out_array(out, "devices");
    pt_out_array(left_out, NULL);
    for (int i = 0; i < count; i++) {
        const cJSON *hardware = pt_json_item(l->asked.hardware, i);
        if (!pt_turn_is_wanted(&s->turn, error) || !pt_scenario_equip(s->app, s, hardware, error))
            return false;
        if (write_device(out, l, hardware, error)) continue;
        if (error->kind >= PT_BUSY || ++refused == count) return false;
        pt_warn(&l->warnings, "%s is left out: %s.", pt_scenario_pool(s)->hardware.name, error->text);
        pt_out_object(left_out, NULL);
        write_name(left_out, s);
        pt_out_unmarked(left_out, "reason", error->text);
        pt_out_end(left_out);
    }
    pt_out_end(left_out);
    pt_out_end(out);
    if (left_out->failed) return pt_fail_memory(error);
    pt_out_json(out, "left_out", left_out->text);
    return true;
}

static int most_usual_schemes(void) {
    int most = 0;
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++)
        while (traits->listed_schemes[most]) most++;
    return most;
}

/* Before any device is looked up, so as if each left all its choices open. The counts give way to the rows.
 */
static bool take_turn(shortlist *l, pt_error *error) {
    pt_scenario *s = l->scenario;
    pt_effort e = pt_scenario_effort(s);
    int devices = pt_json_item_count(l->asked.hardware);
    int cards = s->given.setup.pipeline_parallel + pt_json_item_count(s->given.other_gpus);
    if (s->given.host || s->given.other_gpus) e = pt_effort_with_choices(e, cards);
    int formats = l->asked_count + (l->asked.usual_formats ? most_usual_schemes() : 0);
    double rows = devices * formats * (e.remaking + e.deploying + e.fitting + 3 * e.step) +
                  fmin(devices, MAX_REMEDIED) * pt_remedies_work(&e);
    double counts = pt_fewest_work(s, devices);
    bool can_count = rows + counts <= PT_MAX_WORK;
    if (!pt_turn_take(&s->turn, rows + can_count * counts,
                      "ask for fewer devices in `hardware`, fewer `weights`", error))
        return false;
    if (!can_count) {
        pt_warn(&l->warnings,
                "Devices are not counted, and the smallest is not sought: with this model and so "
                "many candidates, that would pass the limit on one calculation's work.");
        return true;
    }
    l->fewest = (pt_fewest){s, pt_scenario_fork(s, error), l->schemes[0]};
    return l->fewest.trial;
}

static void write_settings(pt_out *out, const pt_scenario *s, const cJSON *fields) {
    static const char *const left_out[] = {"model", "hardware", "weights", "context", NULL};
    const pt_setup *setup = &s->given.setup;
    pt_open_settings(out, fields, left_out);
    pt_out_string(out, "model", pt_json_text(fields, "model", s->as_given->name));
    pt_out_string(out, "model_name", s->as_given->name);
    pt_out_number(out, "context", pt_workload_context(&s->given.workload));
    pt_out_number(out, "devices", setup->degrees.tensor_parallel * pt_setup_stages(setup));
    pt_out_end(out);
}

static bool write_shortlist(pt_out *out, shortlist *l, const cJSON *fields, pt_error *error) {
    pt_scenario *s = l->scenario;
    int count = pt_json_item_count(l->asked.hardware);
    if (count < 1 || count > MAX_DEVICES)
        return pt_refuse(error, "hardware", "must list 1 to %d devices to compare", MAX_DEVICES);
    if (!read_schemes(l, error) || !pt_scenario_keep_model(s, error) || !pt_scenario_make_model(s, error) ||
        !take_turn(l, error))
        return false;
    pt_out left_out = {0};
    pt_out_object(out, NULL);
    bool ok = write_devices(out, l, &left_out, error) &&
              (!l->fewest.trial || pt_write_smallest(out, &l->fewest, error));
    pt_out_release(&left_out);
    if (!ok) return false;
    write_settings(out, s, fields);
    pt_out_warnings(out, &l->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_shortlist(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    shortlist *l = calloc(1, sizeof *l);
    if (!l) return pt_fail_memory(error);
    pt_scenario *s = l->scenario = pt_scenario_parse(request->fields, PT_FOR_ESTIMATE,
                                                     (pt_binding){pt_shortlist_fields, &l->asked}, error);
    if (s) s->app = app, s->turn.client = request->client;
    bool ok = s && write_shortlist(&reply->out, l, request->fields, error);
    pt_scenario_free(l->fewest.trial);
    pt_scenario_free(s);
    free(l);
    return ok;
}
