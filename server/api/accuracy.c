#include <math.h>
#include <stdlib.h>

#include "api/app.h"
#include "api/handlers.h"
#include "api/timings.h"
#include "api/turns.h"
#include "formats/engine_fit.h"

enum { ROW_WORK = 100 };

typedef struct {
    const cJSON *model, *hardware, *engine;
    int figure; /* -1: all */
} filters;

const pt_field pt_accuracy_fields[] = {
    {PT_FIELD(filters, model, JSON), .doc = "only rows of this preset"},
    {PT_FIELD(filters, hardware, JSON), .doc = "only rows of this device"},
    {PT_FIELD(filters, engine, JSON), .doc = "only rows of this engine"},
    {PT_FIELD(filters, figure, CHOICE), -1, .choices = pt_figure_names, .doc = "only rows of this figure"},
    {0},
};

typedef struct {
    int count, within_band;
    double *errors[PT_FIGURE_COUNT];
    int counts[PT_FIGURE_COUNT];
} tally;

static bool matches(const cJSON *row, const char *name, const cJSON *wanted) {
    return !wanted || cJSON_Compare(wanted, pt_json_get(row, name), true);
}

static bool is_wanted(const cJSON *row, const filters *asked) {
    return matches(row, "model", asked->model) && matches(row, "hardware", asked->hardware) &&
           matches(row, "engine", asked->engine) &&
           (asked->figure < 0 || pt_json_get(row, pt_figure_columns[asked->figure]));
}

static void write_observation(pt_out *out, const pt_observation *o, const cJSON *row, tally *t) {
    double predicted;
    pt_predict(o, 1, NULL, &predicted);
    double ratio = predicted / o->seconds, band = pt_engine_of(o->deployment)->bands[o->figure];
    t->errors[o->figure][t->counts[o->figure]++] = fabs(ratio - 1);
    t->count++;
    t->within_band += ratio <= band && ratio >= 1 / band;

    pt_out_object(out, NULL);
    pt_out_string(out, "figure", pt_figure_names[o->figure]);
    pt_out_number(out, "seconds", o->seconds);
    pt_out_rounded(out, "predicted_seconds", predicted, 6);
    pt_out_string(out, "source", o->source);
    pt_out_plain(out, "age", pt_age_names[o->age]);
    pt_out_object(out, "scenario");
    static const pt_field *const tables[] = {pt_scenario_fields, pt_rate_columns, NULL};
    for (pt_field_walk at = {tables}; pt_field_next(&at);)
        if (pt_json_get(row, at.field->name))
            pt_out_tree(out, at.field->name, pt_json_get(row, at.field->name));
    pt_out_end(out);
    pt_out_end(out);
}

/* One set-up is held at a time; all of them would take a hundred megabytes. */
static bool write_rows(pt_app *app, const cJSON *rows, const filters *asked, pt_out *out, tally *t,
                       pt_error *error) {
    pt_timings timings = {0};
    bool ok = true;
    pt_out_array(out, "rows");
    for (const cJSON *row = rows->child; ok && row; row = row->next) {
        if (!is_wanted(row, asked)) continue;
        if (timings.count && !pt_same_setup(row, timings.rows[0])) pt_timings_release(&timings);
        int first = timings.count;
        ok = pt_timings_add_published(app, &timings, row, error);
        for (int i = first; ok && i < timings.count; i++)
            if (asked->figure < 0 || asked->figure == (int)timings.observations[i].figure)
                write_observation(out, &timings.observations[i], row, t);
    }
    pt_out_end(out);
    pt_timings_release(&timings);
    return ok;
}

static bool take_turn(const cJSON *rows, const filters *asked, pt_turn *turn, pt_error *error) {
    double work = 0;
    for (const cJSON *row = rows->child; row; row = row->next) work += ROW_WORK * is_wanted(row, asked);
    return pt_turn_take(turn, work, "ask for one `hardware`", error);
}

bool pt_api_accuracy(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    filters asked;
    if (!pt_fields_read(request->fields, "", pt_accuracy_fields, &asked, error)) return false;
    size_t most = (size_t)cJSON_GetArraySize(app->published);
    double *room = calloc(most * PT_FIGURE_COUNT, sizeof *room);
    if (!room) return pt_fail_memory(error);
    tally t = {0};
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) t.errors[figure] = room + figure * most;

    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_turn turn = {0};
    bool ok = take_turn(app->published, &asked, &turn, error) &&
              write_rows(app, app->published, &asked, out, &t, error);
    pt_turn_end(&turn);
    pt_errors errors;
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        errors.of[figure] = pt_spread_of(t.errors[figure], t.counts[figure]);
    pt_write_errors(out, "errors", &errors);
    pt_out_rounded(out, "within_band", t.count ? (double)t.within_band / t.count : 0, 3);
    pt_out_tree(out, "validation", pt_json_get(app->fitted, "validation"));
    pt_out_end(out);
    free(room);
    return ok;
}
