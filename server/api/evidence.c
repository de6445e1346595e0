/* /accuracy/device: how wrong forecasts have been for a scenario's device and engine. */
#include "api/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/documents.h"
#include "api/engines.h"
#include "api/handlers.h"
#include "api/timings.h"
#include "formats/engine_fit.h"

enum { ROW_WORK = 100 };

#define USUAL_MODEL "llama-3.1-8b"

typedef struct {
    const cJSON *model;
    int figure; /* -1: all */
} options;

const pt_field pt_evidence_fields[] = {
    {PT_FIELD(options, model, JSON), .shape = PT_SHAPE_MODEL,
     .doc = "it decides only the usual engine, and whether a `host` holds weights; by default " USUAL_MODEL},
    {PT_FIELD(options, figure, CHOICE), -1, .choices = pt_figure_names, .doc = "only this figure"},
    {0},
};

static const char *const basis_names[] = {"calibration", "device", "class", "none", "roofline"};

typedef struct {
    pt_app *app;
    const cJSON *published;
    pt_subject subject;
    const char *runs_on;
    const cJSON *class_devices; /* that the engine was timed on, by id */
    cJSON *calibration;
    double *errors; /* room for one of each published row */
} inquiry;

static const char *runs_on(const cJSON *row) {
    if (!pt_json_get(row, "host")) return "gpu";
    return strcmp(pt_json_text(row, "hardware", ""), PT_NO_HARDWARE) == 0 ? "host" : "gpu_and_host";
}

/* As in the fit, a row with a host counts as the host's. */
static const char *timed_on(const cJSON *row) {
    const cJSON *host = pt_json_get(row, "host");
    return pt_json_text(row, host ? "host" : "hardware", pt_json_text(host, "id", ""));
}

static pt_basis basis_of(const inquiry *q, const cJSON *row, pt_figure figure) {
    const pt_pool *pool = q->subject.pool;
    if (!pt_json_get(row, pt_figure_columns[figure]) ||
        strcmp(pt_json_text(row, "engine", ""), pool->engine.traits->id) != 0 ||
        strcmp(runs_on(row), q->runs_on) != 0 || !pt_json_get(q->class_devices, timed_on(row)))
        return PT_OF_NOTHING;
    return q->subject.is_built_in && strcmp(timed_on(row), pool->hardware.id) == 0 ? PT_OF_DEVICE
                                                                                   : PT_OF_CLASS;
}

/* Gives the work of predicting the nearest rows of each figure. */
static double count_rows(inquiry *q, int asked_figure) {
    pt_subject *of = &q->subject;
    double work = 0;
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        for (const cJSON *row = q->published->child; row; row = row->next) {
            pt_basis basis = basis_of(q, row, figure);
            of->device_timings[figure] += basis == PT_OF_DEVICE;
            of->class_timings[figure] += basis != PT_OF_NOTHING;
        }
        int rows = of->device_timings[figure] ? of->device_timings[figure] : of->class_timings[figure];
        if (asked_figure < 0 || asked_figure == (int)figure) work += ROW_WORK * rows;
    }
    return work;
}

/* Also lists their devices in the array that is open. One set-up is held at a time. */
static bool predict_rows(pt_out *out, const inquiry *q, pt_evidence *e, pt_error *error) {
    const char *devices[PT_MAX_TIMED_DEVICES];
    pt_timings timings = {0};
    int count = 0;
    bool ok = true;
    for (const cJSON *row = q->published->child; ok && row; row = row->next) {
        if (basis_of(q, row, e->figure) != e->basis) continue;
        if (timings.count && !pt_same_setup(row, timings.rows[0])) pt_timings_release(&timings);
        int first = timings.count, known = 0;
        ok = pt_timings_add_published(q->app, &timings, row, error);
        for (int i = first; ok && i < timings.count; i++) {
            const pt_observation *o = &timings.observations[i];
            if (o->figure != e->figure) continue;
            double predicted;
            pt_predict(o, 1, NULL, &predicted);
            q->errors[count++] = fabs(predicted / o->seconds - 1);
            e->older += o->age != PT_AGE_CURRENT;
        }
        while (known < e->devices && strcmp(devices[known], timed_on(row)) != 0) known++;
        if (known == e->devices) pt_out_string(out, NULL, devices[e->devices++] = timed_on(row));
    }
    pt_timings_release(&timings);
    e->error = pt_spread_of(q->errors, count);
    return ok;
}

/* Of no rows if it is not there. A calibration's may have been typed in. */
static pt_error_spread stored_spread(const cJSON *errors, const char *trial, pt_figure figure) {
    const cJSON *of = pt_json_get(pt_json_get(errors, trial), pt_figure_names[figure]);
    const cJSON *count = pt_json_get(of, "count");
    double median = cJSON_GetNumberValue(pt_json_get(of, "median"));
    double p90 = cJSON_GetNumberValue(pt_json_get(of, "p90"));
    bool is_sound = count && count->valueint > 0 && median >= 0 && p90 >= median && p90 <= PT_MAX_BAND;
    return is_sound ? (pt_error_spread){count->valueint, median, p90} : (pt_error_spread){0};
}

static pt_evidence stored_evidence(const inquiry *q, pt_figure figure) {
    const pt_subject *of = &q->subject;
    pt_evidence e = {figure, PT_OF_ROOFLINE, .band = pt_engine_of(&of->scenario->deployment)->bands[figure]};
    if (of->pool->engine.traits->is_roofline) return e;
    const cJSON *own =
        q->calibration ? pt_calibration_errors(q->app, q->calibration, &of->pool->hardware) : NULL;
    e.basis = PT_OF_CALIBRATION;
    e.error = stored_spread(own, "after", figure);
    e.left_out = stored_spread(own, "left_out", figure);
    if (e.error.count) return e;

    e.basis = of->device_timings[figure]  ? PT_OF_DEVICE
              : of->class_timings[figure] ? PT_OF_CLASS
                                          : PT_OF_NOTHING;
    const cJSON *validation = pt_json_get(q->app->fitted, "validation");
    if (of->is_class_fitted && of->pool->hardware.is_cpu) validation = pt_json_get(validation, "hosts");
    e.left_out = stored_spread(validation, of->is_class_fitted ? "unseen_device" : "unseen_class", figure);
    return e;
}

static bool write_figure(pt_out *out, const inquiry *q, pt_figure figure, pt_error *error) {
    pt_evidence e = stored_evidence(q, figure);
    pt_out_object(out, NULL);
    pt_out_plain(out, "figure", pt_figure_names[figure]);
    pt_out_plain(out, "basis", basis_names[e.basis]);
    pt_out_array(out, "timed_on");
    if ((e.basis == PT_OF_DEVICE || e.basis == PT_OF_CLASS) && !predict_rows(out, q, &e, error)) return false;
    pt_out_end(out);
    pt_write_error_spread(out, "error", e.error);
    pt_write_error_spread(out, "left_out", e.left_out);
    pt_out_number(out, "device_timings", q->subject.device_timings[figure]);
    pt_out_rounded(out, "band", e.band, 3);
    pt_write_evidence_words(out, &q->subject, &e);
    pt_out_end(out);
    return true;
}

static bool find_subject(inquiry *q, const pt_scenario *s, pt_error *error) {
    const pt_placement *p = &s->deployment.placement;
    const pt_pool *card = pt_main_pool(&p->setup);
    bool is_beside_card = !card->hardware.is_cpu && pt_works_on_host(p);
    const pt_pool *pool = is_beside_card ? &p->setup.pools[PT_HOST_POOL] : card;
    const pt_hardware *device = &pool->hardware;
    /* A profile of the user's may have a built-in one's id, and be of another device. */
    bool is_spelt_out =
        cJSON_IsObject(is_beside_card || s->is_host_alone ? s->given.host : s->given.hardware);
    q->runs_on = is_beside_card ? "gpu_and_host" : device->is_cpu ? "host" : "gpu";
    q->class_devices = pt_json_get(pt_engine_class_fit(q->app->fitted, pool->engine.traits, device), "timed");
    q->subject = (pt_subject){
        s,
        pool,
        .is_calibrated = !pt_engine_find(card->engine.id),
        .is_built_in =
            !is_spelt_out && pt_built_in_profile(q->app, device->is_cpu ? pt_hosts : pt_profiles, device->id),
        .is_class_fitted = q->class_devices != NULL,
    };
    return !q->subject.is_calibrated ||
           pt_document_find(q->app, &pt_calibration_type, card->engine.id, &q->calibration, error);
}

static bool write_evidence(pt_out *out, inquiry *q, pt_scenario *s, int asked_figure, pt_error *error) {
    if (!find_subject(q, s, error) ||
        !pt_turn_take(&s->turn, count_rows(q, asked_figure), "ask for one `figure`", error))
        return false;
    const pt_pool *card = pt_scenario_pool(s);
    pt_out_object(out, NULL);
    pt_out_string(out, "hardware", s->is_host_alone ? PT_NO_HARDWARE : card->hardware.id);
    pt_out_string(out, "hardware_name", card->hardware.name);
    pt_out_string(out, "engine", card->engine.id);
    pt_out_string(out, "published_engine", card->engine.traits->id);
    pt_out_plain(out, "runs_on", q->runs_on);
    pt_out_array(out, "figures");
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        if ((asked_figure < 0 || asked_figure == (int)figure) && !write_figure(out, q, figure, error))
            return false;
    pt_out_end(out);
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_evidence(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    options asked;
    pt_scenario *s =
        pt_scenario_parse(request->fields, PT_FOR_ESTIMATE, (pt_binding){pt_evidence_fields, &asked}, error);
    if (!s) return false;
    cJSON usual = {.type = cJSON_String, .valuestring = (char *)USUAL_MODEL};
    s->given.model = asked.model ? asked.model : &usual;
    /* Only a server keeps them. */
    cJSON *loaded = app->published ? NULL : pt_published_rows(error);
    inquiry q = {app, app->published ? app->published : loaded};
    if (q.published) q.errors = calloc((size_t)cJSON_GetArraySize(q.published), sizeof *q.errors);
    bool ok = q.published && (q.errors || pt_fail_memory(error)) &&
              pt_scenario_equip(app, s, s->given.hardware, error) && pt_scenario_reshape(s, error) &&
              write_evidence(&reply->out, &q, s, asked.figure, error);
    cJSON_Delete(loaded);
    free(q.errors);
    cJSON_Delete(q.calibration);
    pt_scenario_free(s);
    return ok;
}
