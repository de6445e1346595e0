/* /runnable: every preset on one machine, each in its best format there. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/handlers.h"
#include "api/home_format.h"
#include "api/machine/describe.h"
#include "api/presets.h"
#include "api/trial_out.h"
#include "base/names.h"
#include "formats/results.h"

enum { USUAL_CONTEXT = 8192, MAX_FIELDS = 32 };

pt_field pt_runnable_fields[MAX_FIELDS + 1];

/* An estimate's, less those that are about one model. Before main, since the table of routes has the list. */
__attribute__((constructor)) static void list_fields(void) {
    static const char *const left_out[] = {"model",        "overrides",         "tensor_split",
                                           "gpu_layers",   "cpu_moe_layers",    "draft_model",
                                           "draft_tokens", "acceptance_length", NULL};
    pt_field *own = pt_runnable_fields;
    for (const pt_field *field = pt_scenario_fields; field->name; field++) {
        if (!pt_field_serves(field, PT_FOR_ESTIMATE) || pt_name_index(left_out, field->name) >= 0) continue;
        assert(own < pt_runnable_fields + MAX_FIELDS);
        *own = *field;
        if (strcmp(own->name, "hardware") == 0)
            own->doc =
                "a profile's id, or the profile itself in JSON; none for the `host` alone; with no `host` "
                "either, this machine";
        if (strcmp(own->name, "context") == 0)
            own->doc =
                "tokens that each model needs room for, or its own maximum if that is less; by default 8192";
        if (strcmp(own->name, "weights") == 0)
            own->doc = "the one format to try; auto is each model's best here";
        own++;
    }
}

typedef struct {
    const char *id;
    pt_model *model;
    double parameters;
    bool fits;
    pt_out json;
} row;

typedef struct {
    cJSON *fields; /* the request's, with the machine */
    pt_scenario *scenario;
    int weights; /* as asked */
    int count;
    row *rows;
    pt_warnings warnings;
} survey;

static bool add_machine(pt_app *app, const pt_request *request, survey *v, pt_error *error) {
    pt_settings *given = calloc(1, sizeof *given);
    bool ok = (given || pt_fail_memory(error)) &&
              pt_fields_read(request->fields, "", pt_runnable_fields, given, error);
    bool has_hardware = ok && given->hardware, has_host = ok && given->host;
    free(given);
    if (!ok || has_hardware) return ok;
    if (has_host)
        return pt_refuse(error, "hardware",
                         "is required with a `host`: a device, or none for the host alone");
    return request->is_local
               ? pt_add_this_machine(app, v->fields, &v->warnings, error)
               : pt_refuse(
                     error, "hardware",
                     "is required: this server is shared, so its hardware is not yours. Choose a device "
                     "and a `host`, or run pertoken on your own machine");
}

static bool read_machine(pt_app *app, const pt_request *request, survey *v, pt_error *error) {
    v->fields = request->fields ? cJSON_Duplicate(request->fields, true) : cJSON_CreateObject();
    if (!v->fields) return pt_fail_memory(error);
    if (!add_machine(app, request, v, error)) return false;
    /* A scenario requires a model. Each preset then takes this one's place. */
    if (!cJSON_AddStringToObject(v->fields, "model", pt_presets->name)) return pt_fail_memory(error);
    pt_scenario *s = v->scenario = pt_scenario_parse(v->fields, PT_FOR_ESTIMATE, (pt_binding){0}, error);
    if (s) s->turn.client = request->client, v->weights = s->given.weights;
    return s && pt_scenario_equip(app, s, s->given.hardware, error) &&
           pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, error);
}

static bool read_presets(survey *v, pt_error *error) {
    int count = 0;
    while (pt_presets[count].name) count++;
    v->rows = calloc((size_t)count + 1, sizeof *v->rows);
    if (!v->rows) return pt_fail_memory(error);
    for (v->count = 0; v->count < count; v->count++) {
        row *r = &v->rows[v->count];
        r->id = pt_presets[v->count].name;
        cJSON *id = cJSON_CreateStringReference(r->id);
        if (!id) return pt_fail_memory(error);
        r->model = pt_model_resolve(id, &v->scenario->what_ifs, error);
        cJSON_Delete(id);
        if (!r->model) return false;
        r->model->warnings.count = 0; /* they would crowd out those about the machine */
        r->parameters = pt_model_total(r->model).parameters;
    }
    return true;
}

static bool take_turn(survey *v, pt_error *error) {
    pt_scenario *s = v->scenario;
    double work = 0;
    for (const row *r = v->rows; r < v->rows + v->count; r++) {
        pt_effort e = pt_effort_of(pt_bulk_of(r->model), &s->given.setup, &s->given.workload);
        double fitting = e.fitting; /* in the one placement */
        if (s->has_host && !s->is_host_alone && !e.rearranging)
            e = pt_effort_with_choices(e, pt_setup_stages(&s->given.setup));
        work += PT_MAX_HOME_TRIALS * (e.remaking + e.deploying + e.sizing) + fitting + 3 * e.step;
    }
    return pt_turn_take(&s->turn, work, "ask about fewer cards in `pipeline_parallel` and `other_gpus`",
                        error);
}

static void write_forecast(pt_out *out, const pt_scenario *s) {
    const pt_deployment *d = &s->deployment;
    const pt_placement *p = &d->placement;
    const pt_workload *workload = &s->given.workload;
    const pt_engine *engine = pt_engine_of(d);
    pt_model_totals totals = pt_model_total(s->model);
    pt_out_string(out, "weights", pt_scheme_names[s->given.weights]);
    pt_out_rounded(out, "bits_per_weight", 8 * totals.weight_bytes / totals.parameters, 5);
    pt_out_string(out, "engine", engine->id);
    pt_out_plain(out, "runs_on",
                 pt_scenario_pool(s)->hardware.is_cpu ? "host"
                 : pt_works_on_host(p)                ? "gpu_and_host"
                                                      : "gpu");
    pt_out_bool(out, "tight", pt_memory_of(p, workload).is_tight);
    pt_out_number(out, "context", workload->context);
    pt_out_number(out, "longest_context",
                  pt_within_model(s->model, pt_max_context(p, pt_as_placed(p), workload)).most);

    double seconds = pt_phase_cost(d, workload, PT_PHASE_DECODE, NULL).seconds;
    pt_interval band =
        pt_phase_band(engine, PT_PHASE_DECODE, seconds, pt_ideal_seconds(d, workload, PT_PHASE_DECODE));
    pt_out_number(out, "tokens_per_s", 1 / seconds);
    pt_out_number(out, "tokens_per_s_low", 1 / band.high);
    pt_out_number(out, "tokens_per_s_high", 1 / band.low);
    pt_out_number(
        out, "first_token_seconds",
        pt_first_token_seconds(engine, workload, pt_phase_cost(d, workload, PT_PHASE_PREFILL, NULL).seconds));
    pt_write_offload(out, d);
    pt_scenario_write_launch(out, s, *workload);
    char kv[PT_FORMAT_NAME_BYTES];
    pt_out_string(out, "kv", pt_format_name(p->setup.kv, kv));
    pt_out_bool(out, "request_fits", pt_scenario_request_fits(s));
}

static void write_row(row *r, const pt_scenario *s) {
    pt_out *out = &r->json;
    pt_out_object(out, NULL);
    pt_out_string(out, "model", r->id);
    pt_out_string(out, "name", r->model->name);
    pt_out_number(out, "parameters", r->parameters);
    pt_out_number(out, "active_parameters", pt_model_total(r->model).active_parameters);
    pt_out_bool(out, "fits", r->fits);
    if (r->fits) write_forecast(out, s);
    pt_out_end(out);
}

static bool try_asked_format(survey *v, bool *fits, pt_error *error) {
    pt_scenario *s = v->scenario;
    s->warnings.count = 0;
    s->given.weights = v->weights;
    if (!pt_scenario_reshape(s, error)) return false;
    pt_memory memory = pt_memory_of(&s->deployment.placement, &s->given.workload);
    *fits = memory.fits;
    if (memory.obstacle) pt_warn(&v->warnings, "Some presets do not start: %s.", memory.obstacle);
    return true;
}

static bool try_preset(survey *v, row *r, int context, pt_error *error) {
    pt_scenario *s = v->scenario;
    int stated = r->model->trained_context;
    s->given.workload.context = stated && stated < context ? stated : context;
    s->as_given = r->model;
    bool ok = v->weights ? try_asked_format(v, &r->fits, error) : pt_choose_home_format(s, &r->fits, error);
    s->as_given = NULL;
    r->fits &= ok;
    return ok;
}

/* A set-up may be refused for some models, as when it has more stages than they have layers. One that is
 * refused for all is the request's mistake. */
static bool try_presets(survey *v, pt_error *error) {
    pt_scenario *s = v->scenario;
    int context = s->given.workload.context ? s->given.workload.context : USUAL_CONTEXT, refused = 0;
    int cramped = 0;
    const char *last_refused = NULL;
    for (row *r = v->rows; r < v->rows + v->count; r++) {
        pt_error failure;
        if (!pt_turn_is_wanted(&s->turn, error)) return false;
        if (!try_preset(v, r, context, &failure)) {
            *error = failure;
            if (failure.kind >= PT_BUSY || ++refused == v->count) return false;
            last_refused = r->model->name;
        }
        if (r->fits) pt_warn_all(&v->warnings, &s->warnings);
        cramped += r->fits && !pt_scenario_request_fits(s);
        write_row(r, s);
        if (r->json.failed) return pt_fail_memory(error);
    }
    if (cramped)
        pt_warn(&v->warnings,
                "For %d of those that fit at this context, the whole request of %d tokens does not.", cramped,
                (int)pt_request_tokens(&s->given.workload));
    if (refused)
        pt_warn(&v->warnings,
                "This set-up is refused for %d of the presets, whatever the memory. For %s, %s.", refused,
                last_refused, error->text);
    return true;
}

static int by_rank(const void *left, const void *right) {
    const row *a = left, *b = right;
    if (a->fits != b->fits) return b->fits - a->fits;
    if (a->parameters == b->parameters) return strcmp(a->id, b->id);
    /* Of those that do not fit, the nearest to fitting lead. */
    return (a->parameters > b->parameters) == a->fits ? -1 : 1;
}

static void write_survey(pt_out *out, survey *v) {
    qsort(v->rows, (size_t)v->count, sizeof *v->rows, by_rank);
    pt_out_object(out, NULL);
    pt_out_array(out, "models");
    for (int i = 0; i < v->count; i++) pt_out_json(out, NULL, v->rows[i].json.text);
    pt_out_end(out);
    /* The rows have their own. */
    static const char *const left_out[] = {"model", "context", "draft_tokens", NULL};
    pt_open_settings(out, v->fields, left_out);
    pt_out_number(out, "devices", pt_setup_devices(&v->scenario->given.setup));
    pt_out_end(out);
    pt_out_warnings(out, &v->warnings);
    pt_out_end(out);
}

static void release(survey *v) {
    pt_scenario_free(v->scenario);
    for (int i = 0; i < v->count; i++) {
        pt_model_free(v->rows[i].model);
        pt_out_release(&v->rows[i].json);
    }
    free(v->rows);
    cJSON_Delete(v->fields);
    free(v);
}

bool pt_api_runnable(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    survey *v = calloc(1, sizeof *v);
    if (!v) return pt_fail_memory(error);
    bool ok = read_machine(app, request, v, error) && read_presets(v, error) && take_turn(v, error) &&
              try_presets(v, error);
    if (ok) write_survey(&reply->out, v);
    release(v);
    return ok;
}
