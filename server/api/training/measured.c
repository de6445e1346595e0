/* A row is a request of /training, with `peak_gib` and its source besides. Its `model`, `hardware` and `host`
 * may name an entry of training-shapes.json, for those that pertoken has no preset or profile of. */
#include "api/training/measured.h"

#include <stdlib.h>

#include "api/app.h"
#include "api/handlers.h"
#include "base/asset.h"
#include "formats/framework_fit.h"
#include "formats/table.h"

extern const pt_asset pt_engine_data[];

enum { ROW_WORK = 100 };

static cJSON *parse_asset(const char *name, pt_error *error) {
    const pt_asset *file = pt_asset_find(pt_engine_data, name);
    return pt_json_parse(file->data, file->size, file->name, error);
}

cJSON *pt_frameworks_load(pt_error *error) {
    return parse_asset("engines/training.json", error);
}

typedef struct {
    cJSON *rows, *shapes;
} table;

/* Close it even after a failure. */
static bool open_table(table *t, pt_error *error) {
    static const char *const landmarks[] = {"framework", NULL};
    t->shapes = parse_asset("measured/training-shapes.json", error);
    t->rows = pt_table_parse(pt_asset_find(pt_engine_data, "measured/training.csv")->data, landmarks, error);
    return t->shapes && t->rows;
}

static void close_table(table *t) {
    cJSON_Delete(t->rows);
    cJSON_Delete(t->shapes);
}

/* Whether the column says what was run, rather than what was found. */
static bool describes_run(const cJSON *cell) {
    const pt_field *own = pt_field_find(pt_training_fields, cell->string);
    return own ? !own->uses : pt_field_find(pt_scenario_fields, cell->string) != NULL;
}

static double number_in(const cJSON *row, const char *column) {
    const cJSON *cell = pt_json_get(row, column);
    return cell ? cell->valuedouble : 0;
}

/* The result borrows from the question, which the caller frees; NULL on failure. */
static pt_training_question *read_row(pt_app *app, const table *t, const cJSON *row, pt_measured_run *result,
                                      pt_error *error) {
    cJSON *fields = cJSON_CreateObject();
    bool ok = fields;
    for (const cJSON *cell = row->child; ok && cell; cell = cell->next) {
        const cJSON *shape = cJSON_IsString(cell) ? pt_json_get(t->shapes, cell->valuestring) : NULL;
        if (describes_run(cell)) ok = pt_json_lend(fields, cell->string, shape ? shape : cell);
    }
    pt_training_question *q =
        ok || pt_fail_memory(error) ? pt_training_read(app, fields, PT_FOR_TRAINING, error) : NULL;
    cJSON_Delete(fields);
    if (q)
        *result = (pt_measured_run){q->run,
                                    q->cluster,
                                    &q->pipeline,
                                    pt_json_text(row, "model", ""),
                                    pt_json_text(row, "source", ""),
                                    {number_in(row, "tokens_per_s"), PT_GIB * number_in(row, "peak_gib")}};
    return q;
}

static bool study_table(pt_app *app, const table *t, pt_constant_set held, pt_constant_set freed, pt_out *out,
                        pt_error *error) {
    size_t most = (size_t)cJSON_GetArraySize(t->rows);
    pt_training_question **questions = (pt_training_question **)calloc(most, sizeof(void *));
    pt_measured_run *runs = calloc(most, sizeof *runs);
    int count = 0;
    bool ok = (questions && runs) || pt_fail_memory(error);
    for (const cJSON *row = t->rows->child; ok && row; row = row->next, count++) {
        questions[count] = read_row(app, t, row, &runs[count], error);
        ok = questions[count];
    }
    pt_training_study study;
    ok = ok && pt_study_frameworks(runs, count, held, freed, &study, error);
    if (ok) pt_write_training_study(out, &study);
    while (count--) pt_training_free(questions[count]);
    free((void *)questions);
    free(runs);
    return ok;
}

bool pt_study_measured_runs(pt_app *app, pt_constant_set held, pt_constant_set freed, pt_out *out,
                            pt_error *error) {
    table t;
    bool ok = open_table(&t, error) && study_table(app, &t, held, freed, out, error);
    close_table(&t);
    return ok && (!out->failed || pt_fail_memory(error));
}

/* ---- /training/accuracy ---- */

typedef struct {
    const cJSON *model, *hardware, *framework;
} filters;

const pt_field pt_training_accuracy_fields[] = {
    {PT_FIELD(filters, model, JSON), .doc = "only runs of this model"},
    {PT_FIELD(filters, hardware, JSON), .doc = "only runs on this device"},
    {PT_FIELD(filters, framework, JSON), .doc = "only runs of this framework"},
    {0},
};

static bool is_wanted(const cJSON *row, const cJSON *asked) {
    for (const pt_field *filter = pt_training_accuracy_fields; filter->name; filter++) {
        const cJSON *wanted = pt_json_get(asked, filter->name);
        if (wanted && !pt_json_same(wanted, pt_json_get(row, filter->name))) return false;
    }
    return true;
}

typedef struct {
    double *errors[PT_TRAINING_FIGURE_COUNT];
    int counts[PT_TRAINING_FIGURE_COUNT], within_band;
} score;

static void write_row(pt_out *out, const cJSON *row, const pt_measured_run *run, score *s) {
    static const char *const predicted_names[] = {"predicted_tokens_per_s", "predicted_peak_bytes"};
    pt_out_object(out, NULL);
    for (pt_training_figure figure = 0; figure < PT_TRAINING_FIGURE_COUNT; figure++) {
        if (run->measured[figure] == 0) continue;
        double predicted = pt_predict_run(run, figure), ratio = predicted / run->measured[figure];
        s->errors[figure][s->counts[figure]++] = fabs(ratio - 1);
        s->within_band += figure == PT_TOKEN_RATE && fmax(ratio, 1 / ratio) <= run->cluster.framework.band;
        pt_out_rounded(out, pt_training_figure_names[figure], run->measured[figure], 6);
        pt_out_rounded(out, predicted_names[figure], predicted, 6);
    }
    pt_out_string(out, "source", run->source);
    pt_out_object(out, "run");
    for (const cJSON *cell = row->child; cell; cell = cell->next)
        if (describes_run(cell)) pt_out_tree(out, cell->string, cell);
    pt_out_end(out);
    pt_out_end(out);
}

static bool write_rows(pt_app *app, const table *t, const cJSON *asked, pt_out *out, score *s,
                       pt_error *error) {
    pt_out_array(out, "rows");
    for (const cJSON *row = t->rows->child; row; row = row->next) {
        if (!is_wanted(row, asked)) continue;
        pt_measured_run run;
        pt_training_question *q = read_row(app, t, row, &run, error);
        if (!q) return false;
        write_row(out, row, &run, s);
        pt_training_free(q);
    }
    pt_out_end(out);
    return true;
}

static bool write_accuracy(pt_app *app, const table *t, const cJSON *asked, pt_out *out, pt_error *error) {
    size_t most = (size_t)cJSON_GetArraySize(t->rows);
    double *room = calloc(most * PT_TRAINING_FIGURE_COUNT, sizeof *room);
    if (!room) return pt_fail_memory(error);
    score s = {{room, room + most}};
    pt_out_object(out, NULL);
    bool ok = write_rows(app, t, asked, out, &s, error);
    pt_error_spread errors[PT_TRAINING_FIGURE_COUNT];
    for (pt_training_figure figure = 0; figure < PT_TRAINING_FIGURE_COUNT; figure++)
        errors[figure] = pt_spread_of(s.errors[figure], s.counts[figure]);
    pt_write_training_errors(out, "errors", errors);
    pt_out_rounded(out, "within_band", s.within_band / fmax(s.counts[PT_TOKEN_RATE], 1), 3);
    pt_out_tree(out, "validation", pt_json_get(app->frameworks, "validation"));
    pt_out_tree(out, "frameworks", pt_json_get(app->frameworks, "frameworks"));
    pt_out_tree(out, "shapes", t->shapes);
    pt_out_end(out);
    free(room);
    return ok;
}

bool pt_api_training_accuracy(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_fields_read(request->fields, "", pt_training_accuracy_fields, &(filters){0}, error)) return false;
    table t;
    pt_turn turn = {0};
    bool ok = open_table(&t, error) &&
              pt_turn_take(&turn, ROW_WORK * cJSON_GetArraySize(t.rows), "", error) &&
              write_accuracy(app, &t, request->fields, &reply->out, error);
    pt_turn_end(&turn);
    close_table(&t);
    return ok;
}
