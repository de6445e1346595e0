#include "api/calibrate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/timings.h"
#include "base/names.h"
#include "formats/engine_fit.h"
#include "formats/llama_bench.h"
#include "formats/table.h"
#include "formats/text.h"

enum { MAX_ROWS = 500, MAX_SETUPS = 64, FOLDS = 5 };

/* Loose, since the rows are about the very machine; the prior only settles what they leave open. */
static const double STIFFNESS = 0.15;

/* A fit that still misses by more than this has not described the machine. */
static const double MAX_MEDIAN_ERROR = 0.3;

/* The sizes that each figure cannot be read without. */
static const char *const needs[PT_FIGURE_COUNT][4] = {
    [PT_FIGURE_DECODE] = {"context"},
    [PT_FIGURE_PREFILL] = {"prompt_tokens"},
    [PT_FIGURE_REQUEST] = {"prompt_tokens", "output_tokens"},
    [PT_FIGURE_PER_TOKEN] = {"prompt_tokens", "output_tokens", "batch"},
    [PT_FIGURE_FIRST_TOKEN] = {"prompt_tokens", "output_tokens", "batch"},
};

typedef struct {
    pt_timings timings;
    pt_figure figures[MAX_ROWS * PT_FIGURE_COUNT];
    double before[MAX_ROWS * PT_FIGURE_COUNT], after[MAX_ROWS * PT_FIGURE_COUNT],
        left_out[MAX_ROWS * PT_FIGURE_COUNT];
    pt_warnings warnings;
} calibration;

static bool number_rows(cJSON *rows, pt_error *error) {
    int number = 0;
    for (cJSON *row = rows->child; row; row = row->next) {
        if (!cJSON_IsObject(row))
            return pt_fail(error, PT_INVALID, "each entry of the list must be an object");
        if (!cJSON_AddNumberToObject(row, "line", ++number)) return pt_fail_memory(error);
    }
    return true;
}

static cJSON *parse_rows(const char *file, size_t size, pt_error *error) {
    static const char *const landmarks[] = {"decode_seconds",
                                            "prefill_seconds",
                                            "request_seconds",
                                            "per_token_seconds",
                                            "first_token_seconds",
                                            "avg_ts",
                                            "t/s",
                                            NULL};
    char *text = pt_text_decode(file, size, "the timings' file", error);
    if (!text) return NULL;
    const char *start = text + strspn(text, " \t\r\n");
    bool is_json = *start == '[' && start[1 + strspn(start + 1, " \t\r\n")] == '{';
    cJSON *rows = is_json ? pt_json_parse(text, strlen(text), "the timings' file", error)
                          : pt_table_parse(text, landmarks, error);
    free(text);
    if (!is_json || !rows || number_rows(rows, error)) return rows;
    cJSON_Delete(rows);
    return NULL;
}

/* Timings of one model would be fitted to another's shape without a murmur. */
static bool check_model(const cJSON *row, const pt_scenario *scenario, pt_error *error) {
    const pt_model *model = scenario->model;
    double stated = cJSON_GetNumberValue(pt_json_get(row, "parameters")),
           own = pt_model_total(model).parameters;
    double gpu_layers = cJSON_GetNumberValue(pt_json_get(row, "gpu_layers"));
    /* A GGUF may hold a tied head twice. */
    if (stated < 0.97 * own || stated > 1.03 * own + (double)model->tied * model->vocab * model->hidden)
        return pt_fail(error, PT_INVALID,
                       "the timed model has %.3g billion parameters, but %s has %.3g billion; choose "
                       "the model that was timed",
                       stated / 1e9, model->name, own / 1e9);
    bool all_on_cpu = gpu_layers == 0 && strcmp(scenario->setup.hardware.device_class, "cpu") == 0;
    if (gpu_layers < model->layer_count && !all_on_cpu)
        return pt_fail(error, PT_UNSUPPORTED,
                       "only %g of the %d layers ran on the GPU; a model split with the CPU is "
                       "not modelled",
                       gpu_layers, model->layer_count);
    return true;
}

static void warn_of_unused_columns(const cJSON *row, pt_warnings *warnings) {
    for (const cJSON *cell = row->child; cell; cell = cell->next)
        if (strcmp(cell->string, "line") != 0 && pt_name_index(pt_figure_columns, cell->string) < 0 &&
            !pt_field_find(pt_setup_fields, cell->string) && !pt_field_find(pt_workload_fields, cell->string))
            pt_warn(warnings, "The column \"%.64s\" is not a field of a scenario, and was ignored.",
                    cell->string);
}

static bool add_row(pt_app *app, calibration *c, cJSON *row, const cJSON *scenario, pt_error *error) {
    if (!pt_is_llama_bench(row))
        warn_of_unused_columns(row, &c->warnings);
    else if (!pt_read_llama_bench(row, error))
        return false;
    else if (!pt_json_get(row, "weights"))
        pt_warn(&c->warnings, "The file does not name a known weight format, so the scenario's is assumed.");
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        for (const char *const *need = needs[figure]; pt_json_get(row, pt_figure_columns[figure]) && *need;
             need++)
            if (!pt_json_get(row, *need) && !cJSON_IsNumber(pt_json_get(scenario, *need)))
                return pt_fail(error, PT_INVALID, "%s needs %s", pt_figure_columns[figure], *need);
    if (!pt_timings_add(app, &c->timings, row, scenario, error)) return false;

    const pt_scenario *first = c->timings.scenarios[0],
                      *last = c->timings.scenarios[c->timings.scenario_count - 1];
    if (c->timings.scenario_count > MAX_SETUPS)
        return pt_fail(error, PT_INVALID,
                       "the set-up changes more often than the limit of %d times; sort the rows", MAX_SETUPS);
    if (strcmp(first->setup.engine.id, last->setup.engine.id) != 0 ||
        strcmp(first->setup.hardware.id, last->setup.hardware.id) != 0)
        return pt_fail(error, PT_INVALID,
                       "the engine or the device changes; a calibration is for one of each");
    return check_model(row, last, error);
}

static bool add_rows(pt_app *app, calibration *c, cJSON *rows, const cJSON *scenario, pt_error *error) {
    int count = cJSON_GetArraySize(rows);
    if (count < 1 || count > MAX_ROWS)
        return pt_fail_in(error, "timings", PT_INVALID,
                          "the file has %d rows of timings; it must have 1 to %d", count, MAX_ROWS);
    cJSON *defaults = cJSON_Duplicate(scenario, true);
    bool ok = defaults && (!pt_is_llama_bench(rows->child) || pt_json_text(scenario, "engine", NULL) ||
                           cJSON_AddStringToObject(defaults, "engine", "llama.cpp"));
    if (!ok) pt_error_set(error, PT_INTERNAL, "out of memory");
    for (cJSON *row = rows->child; ok && row; row = row->next) {
        ok = add_row(app, c, row, defaults, error);
        if (ok) continue;
        pt_error_blame_file(error, "timings");
        pt_error_prefix(error, "in line %g, ", cJSON_GetNumberValue(pt_json_get(row, "line")));
    }
    cJSON_Delete(defaults);
    return ok;
}

/* Fits all but every FOLDS-th observation from `fold` on; all of them if it is negative. */
static void fit(calibration *c, int fold, const pt_engine *prior, pt_engine *engine) {
    pt_timings *t = &c->timings;
    *engine = *prior;
    for (int serves = 0; serves < 2; serves++) {
        for (int i = 0; i < t->count; i++)
            t->observations[i].weight = i % FOLDS != fold && (c->figures[i] >= PT_FIGURE_PER_TOKEN) == serves;
        double *constants = serves ? engine->serving_constants : engine->constants;
        /* What the other timings taught about the machine holds under continuous batching too. */
        for (int k = 0; serves && k < PT_CONSTANT_COUNT; k++)
            constants[k] =
                fmin(fmax(constants[k] * engine->constants[k] / prior->constants[k], pt_constants[k].min),
                     pt_constants[k].max);
        double start[PT_CONSTANT_COUNT];
        pt_fit(t->observations, t->count, memcpy(start, constants, sizeof start), STIFFNESS, constants);
    }
}

static bool check_fit(const calibration *c, pt_error *error) {
    int missed = 0;
    for (int i = 0; i < c->timings.count; i++) missed += fabs(c->after[i] - 1) > MAX_MEDIAN_ERROR;
    return 2 * missed <= c->timings.count ||
           pt_fail_in(error, "timings", PT_INVALID,
                      "no constants bring most of these timings within %.0f%%; the first is %.3g times the "
                      "forecast. Check that they are in seconds, and the model, its weights and the device",
                      100 * MAX_MEDIAN_ERROR, 1 / c->before[0]);
}

static void write_fit(pt_out *out, calibration *c, const pt_setup *setup) {
    pt_timings *t = &c->timings;
    pt_engine engine;
    for (int i = 0; i < t->count; i++) c->figures[i] = t->observations[i].figure;
    for (int fold = 0; fold < FOLDS && fold < t->count; fold++) {
        fit(c, fold, &setup->engine, &engine);
        for (int i = fold; i < t->count; i += FOLDS) c->left_out[i] = pt_ratio(&t->observations[i], &engine);
    }
    fit(c, -1, &setup->engine, &engine);
    for (int i = 0; i < t->count; i++) {
        c->before[i] = pt_ratio(&t->observations[i], &setup->engine);
        c->after[i] = pt_ratio(&t->observations[i], &engine);
    }
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        double errors[MAX_ROWS];
        int count = 0;
        for (int i = 0; i < t->count; i++)
            if (c->figures[i] == figure) errors[count++] = fabs(log(c->left_out[i]));
        engine.bands[figure] = fmin(pt_band(errors, count, setup->engine.bands[figure]), PT_MAX_BAND);
    }
    pt_out_string(out, "engine", setup->engine.base);
    pt_out_string(out, "hardware", setup->hardware.id);
    pt_engine_fit_write(out, &engine);
    pt_out_object(out, "errors");
    pt_write_errors(out, "before", c->figures, c->before, t->count);
    pt_write_errors(out, "after", c->figures, c->after, t->count);
    pt_write_errors(out, "left_out", c->figures, c->left_out, t->count);
    pt_out_end(out);
    pt_out_warnings(out, &c->warnings);
}

bool pt_calibrate(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_out *out,
                  pt_error *error) {
    calibration *c = calloc(1, sizeof *c);
    if (!c) return pt_fail_memory(error);
    cJSON *rows = parse_rows(file, size, error);
    if (!rows) pt_error_blame_file(error, "timings");
    bool ok = rows && add_rows(app, c, rows, scenario, error);
    const pt_setup *setup = ok && c->timings.scenarios ? &c->timings.scenarios[0]->setup : NULL;
    if (setup && setup->engine.is_roofline)
        ok = pt_refuse(error, "engine",
                       "is \"%s\", which has no constants to fit; name the engine that was timed",
                       setup->engine.id);
    if (setup && ok) write_fit(out, c, setup);
    ok = ok && check_fit(c, error);
    pt_timings_release(&c->timings);
    cJSON_Delete(rows);
    free(c);
    return ok;
}
