#include "api/timings.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "api/fleet.h"
#include "base/asset.h"
#include "base/names.h"
#include "formats/table.h"

extern const pt_asset pt_engine_data[];

const char *const pt_figure_columns[] = {"decode_seconds",    "prefill_seconds",     "request_seconds",
                                         "per_token_seconds", "first_token_seconds", NULL};

bool pt_same_setup(const cJSON *row, const cJSON *other) {
    for (const pt_field *field = pt_scenario_fields; field->name; field++) {
        if (pt_is_workload_field(field)) continue;
        if (!pt_json_same(pt_json_get(row, field->name), pt_json_get(other, field->name))) return false;
    }
    return true;
}

/* An object that refers to the row's fields of a scenario, else to the defaults'. */
static cJSON *picked(const cJSON *row, const cJSON *defaults) {
    cJSON *object = cJSON_CreateObject();
    for (const pt_field *field = pt_scenario_fields; object && field->name; field++) {
        const cJSON *value = pt_json_get(row, field->name);
        if (!value) value = pt_json_get(defaults, field->name);
        if (!value || pt_json_lend(object, field->name, value)) continue;
        cJSON_Delete(object);
        return NULL;
    }
    return object;
}

bool pt_timings_workload(const cJSON *row, const cJSON *defaults, pt_workload *workload, pt_error *error) {
    pt_settings given;
    cJSON *fields = picked(row, defaults);
    bool ok =
        (fields || pt_fail_memory(error)) && pt_fields_read(fields, "", pt_scenario_fields, &given, error);
    if (ok) *workload = given.workload;
    cJSON_Delete(fields);
    return ok;
}

bool pt_timings_open(pt_app *app, pt_timings *t, const cJSON *row, const cJSON *defaults, pt_error *error) {
    void *scenarios = realloc((void *)t->scenarios, ((size_t)t->scenario_count + 1) * sizeof(void *));
    if (!scenarios) return pt_fail_memory(error);
    t->scenarios = scenarios;
    if (!t->fields) t->fields = cJSON_CreateArray();
    cJSON *fields = t->fields ? picked(row, defaults) : NULL;
    if (!fields) return pt_fail_memory(error);
    pt_scenario *scenario = pt_scenario_read(app, fields, PT_FOR_SERVING, (pt_binding){0}, error);
    if (!scenario) {
        cJSON_Delete(fields);
        return false;
    }
    t->scenarios[t->scenario_count++] = scenario;
    cJSON_AddItemToArray(t->fields, fields);
    return true;
}

static bool make_room(pt_timings *t, pt_error *error) {
    size_t most = (size_t)t->count + PT_FIGURE_COUNT;
    void *observations = realloc(t->observations, most * sizeof *t->observations);
    if (observations) t->observations = observations;
    void *rows = realloc((void *)t->rows, most * sizeof(void *));
    if (rows) t->rows = rows;
    return (observations && rows) || pt_fail_memory(error);
}

typedef struct {
    double requests_per_s;
    int arrivals;
} pace;

static const char *const arrival_names[] = {"poisson", "even", NULL};

const pt_field pt_rate_columns[] = {
    {PT_FIELD(pace, requests_per_s, REAL), 0, 1e-6, 1e6},
    {PT_FIELD(pace, arrivals, CHOICE), .choices = arrival_names},
    {0},
};

static bool describe_load(const pt_scenario *s, const cJSON *row, pt_observation *o, pt_error *error) {
    pace given = {0};
    for (const pt_field *column = pt_rate_columns; column->name; column++) {
        const cJSON *cell = pt_json_get(row, column->name);
        if (cell && !pt_field_set(column, cell, "", &given, error)) return false;
    }
    o->rate = (pt_rate){given.requests_per_s, .variability = given.arrivals == 0};
    o->room = pt_serving_room(o->deployment, &o->workload);
    o->replicas = s->given.replicas;
    o->prefill = pt_scenario_fleet(s, 0).prefill;
    return true;
}

static bool add_observations(pt_timings *t, const cJSON *row, pt_workload workload, pt_error *error) {
    int before = t->count;
    const pt_scenario *s = t->scenarios[t->scenario_count - 1];
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        const cJSON *value = pt_json_get(row, pt_figure_columns[figure]);
        if (!value) continue;
        pt_observation o = {
            .deployment = &s->deployment,
            .workload = workload,
            .figure = figure,
            .source = pt_json_text(row, "source", ""),
            .release = pt_json_text(row, "version", ""),
        };
        if (pt_works_on_host(&o.deployment->placement)) o.pool = PT_HOST_POOL;
        pt_field seconds = {pt_figure_columns[figure], .type = PT_FIELD_REAL, .min = 1e-7, .max = 1e6};
        if (!pt_field_set(&seconds, value, "", &o.seconds, error)) return false;
        if (pt_is_serving(&o) && !describe_load(s, row, &o, error)) return false;
        t->rows[t->count] = row;
        t->observations[t->count++] = o;
    }
    return t->count > before ||
           pt_fail(error, PT_INVALID, "there is no time, such as decode_seconds or prefill_seconds");
}

bool pt_timings_observe(pt_timings *t, const cJSON *row, const cJSON *defaults, pt_error *error) {
    pt_workload workload;
    return pt_timings_workload(row, defaults, &workload, error) && make_room(t, error) &&
           add_observations(t, row, workload, error);
}

bool pt_timings_add_published(pt_app *app, pt_timings *t, const cJSON *row, pt_error *error) {
    int first = t->count, age = pt_name_index(pt_age_names, pt_json_text(row, "age", "current"));
    assert(age >= 0);
    bool is_open = first && pt_same_setup(row, t->rows[first - 1]);
    if (!(is_open || pt_timings_open(app, t, row, NULL, error)) || !pt_timings_observe(t, row, NULL, error))
        return false;
    for (pt_observation *o = t->observations + first; o < t->observations + t->count; o++) {
        o->age = age;
        o->pool = pt_has_host(&o->deployment->placement.setup) ? PT_HOST_POOL : 0;
    }
    return true;
}

void pt_timings_release(pt_timings *t) {
    for (int i = 0; i < t->scenario_count; i++) pt_scenario_free(t->scenarios[i]);
    cJSON_Delete(t->fields);
    free(t->observations);
    free((void *)t->rows);
    free((void *)t->scenarios);
    *t = (pt_timings){0};
}

/* Turns columns such as host.cores into members of objects. */
static bool nest(cJSON *row, pt_error *error) {
    for (cJSON *cell = row->child, *next; cell; cell = next) {
        next = cell->next;
        if (!strchr(cell->string, '.')) continue;
        char quote[PT_QUOTE_BYTES];
        if (!pt_fields_put(row, cell->string, pt_json_quote(cell, quote), error)) return false;
        cJSON_Delete(cJSON_DetachItemViaPointer(row, cell));
    }
    return true;
}

static bool add_table(cJSON *rows, const char *name, pt_error *error) {
    cJSON *table = pt_table_parse(pt_asset_find(pt_engine_data, name)->data, pt_figure_columns, error);
    bool ok = table;
    while (ok && table->child) {
        ok = nest(table->child, error);
        cJSON_AddItemToArray(rows, cJSON_DetachItemViaPointer(table, table->child));
    }
    cJSON_Delete(table);
    return ok;
}

cJSON *pt_published_rows(pt_error *error) {
    static const char *const tables[] = {"measured/timings.csv", "measured/serving.csv", "measured/wide.csv",
                                         "measured/rates.csv", "measured/home.csv"};
    cJSON *rows = cJSON_CreateArray();
    bool ok = rows || pt_fail_memory(error);
    for (size_t i = 0; ok && i < PT_COUNT(tables); i++) ok = add_table(rows, tables[i], error);
    if (ok) return rows;
    cJSON_Delete(rows);
    return NULL;
}
