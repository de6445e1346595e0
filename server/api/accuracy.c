#include <stdlib.h>

#include "api/app.h"
#include "api/handlers.h"
#include "api/timings.h"

typedef struct {
    const cJSON *model, *hardware, *engine;
} filters;

const pt_field pt_accuracy_fields[] = {
    {PT_FIELD(filters, model, JSON), .doc = "only rows of this preset"},
    {PT_FIELD(filters, hardware, JSON), .doc = "only rows of this device"},
    {PT_FIELD(filters, engine, JSON), .doc = "only rows of this engine"},
    {0},
};

typedef struct {
    int count, within_band;
    pt_figure *figures;
    double *ratios;
} tally;

static bool is_wanted(const cJSON *row, const cJSON *request) {
    for (const pt_field *field = pt_accuracy_fields; field->name; field++) {
        const cJSON *wanted = pt_json_get(request, field->name);
        if (wanted && !cJSON_IsNull(wanted) && !cJSON_Compare(wanted, pt_json_get(row, field->name), true))
            return false;
    }
    return true;
}

static void write_observation(pt_out *out, const pt_observation *o, const cJSON *row, tally *t) {
    const pt_engine *engine = &o->deployment->setup.engine;
    double predicted = pt_predict(o, NULL), ratio = predicted / o->seconds, band = engine->bands[o->figure];
    t->figures[t->count] = o->figure;
    t->ratios[t->count++] = ratio;
    t->within_band += ratio <= band && ratio >= 1 / band;

    pt_out_object(out, NULL);
    pt_out_string(out, "figure", pt_figure_names[o->figure]);
    pt_out_number(out, "seconds", o->seconds);
    pt_out_rounded(out, "predicted_seconds", predicted, 6);
    pt_out_string(out, "source", pt_json_text(row, "source", ""));
    pt_out_object(out, "scenario");
    for (const pt_field *const *table = (const pt_field *[]){pt_setup_fields, pt_workload_fields, NULL};
         *table; table++)
        for (const pt_field *field = *table; field->name; field++)
            if (pt_json_get(row, field->name)) pt_out_tree(out, field->name, pt_json_get(row, field->name));
    pt_out_end(out);
    pt_out_end(out);
}

/* One set-up is held at a time; all of them would take a hundred megabytes. */
static bool write_rows(pt_app *app, const cJSON *rows, const cJSON *request, pt_out *out, tally *t,
                       pt_error *error) {
    pt_timings timings = {0};
    bool ok = true;
    pt_out_array(out, "rows");
    for (const cJSON *row = rows->child; ok && row; row = row->next) {
        if (!is_wanted(row, request)) continue;
        if (timings.count && !pt_same_setup(row, timings.rows[0])) pt_timings_release(&timings);
        int first = timings.count;
        ok = pt_timings_add(app, &timings, row, NULL, error);
        for (int i = first; ok && i < timings.count; i++)
            write_observation(out, &timings.observations[i], row, t);
    }
    pt_out_end(out);
    pt_timings_release(&timings);
    return ok;
}

bool pt_api_accuracy(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    filters checked;
    if (!pt_fields_read(request->fields, "", pt_accuracy_fields, &checked, error)) return false;
    size_t most = (size_t)cJSON_GetArraySize(app->published) * PT_FIGURE_COUNT;
    tally t = {.figures = calloc(most, sizeof *t.figures), .ratios = calloc(most, sizeof *t.ratios)};
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    bool ok = ((t.figures && t.ratios) || pt_fail_memory(error)) &&
              write_rows(app, app->published, request->fields, out, &t, error);
    if (ok) pt_write_errors(out, "errors", t.figures, t.ratios, t.count);
    pt_out_rounded(out, "within_band", t.count ? (double)t.within_band / t.count : 0, 3);
    pt_out_tree(out, "validation", pt_json_get(app->fitted, "validation"));
    pt_out_end(out);
    free(t.figures);
    free(t.ratios);
    return ok;
}
