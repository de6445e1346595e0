#include "api/calibrate.h"

#include <stdlib.h>
#include <string.h>

#include "api/timings.h"
#include "base/names.h"
#include "formats/engine_fit.h"
#include "formats/llama_bench.h"
#include "formats/table.h"
#include "formats/text.h"

enum { MAX_ROWS = 500, MAX_SETUPS = 64 };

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

static const pt_pool *pool_of(const pt_scenario *scenario) {
    return pt_main_pool(&scenario->given.setup);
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
    bool all_on_cpu = gpu_layers == 0 && strcmp(pool_of(scenario)->hardware.device_class, "cpu") == 0;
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
            !pt_field_find(pt_scenario_fields, cell->string))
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
    if (strcmp(pool_of(first)->engine.id, pool_of(last)->engine.id) != 0 ||
        strcmp(pool_of(first)->hardware.id, pool_of(last)->hardware.id) != 0)
        return pt_fail(error, PT_INVALID,
                       "the engine or the device changes; a calibration is for one of each, so name both");
    return check_model(row, last, error);
}

static bool add_rows(pt_app *app, calibration *c, cJSON *rows, const cJSON *scenario, pt_error *error) {
    int count = cJSON_GetArraySize(rows);
    if (!rows->child || count > MAX_ROWS)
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

static bool write_fit(pt_out *out, calibration *c, pt_error *error) {
    pt_calibration fit;
    if (!pt_calibrate(c->timings.observations, c->timings.count, &fit, error)) return false;
    pt_out_string(out, "engine", fit.engine.traits->id);
    pt_out_string(out, "hardware", pool_of(c->timings.scenarios[0])->hardware.id);
    pt_engine_fit_write(out, &fit.engine, PT_TODAYS_CONSTANTS);
    pt_out_object(out, "errors");
    pt_write_errors(out, "before", &fit.before);
    pt_write_errors(out, "after", &fit.after);
    pt_write_errors(out, "left_out", &fit.left_out);
    pt_out_end(out);
    pt_out_warnings(out, &c->warnings);
    return true;
}

bool pt_calibrate_on_file(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_out *out,
                          pt_error *error) {
    cJSON *rows = parse_rows(file, size, error);
    if (!rows) {
        pt_error_blame_file(error, "timings");
        return false;
    }
    calibration *c = calloc(1, sizeof *c);
    bool ok =
        (c || pt_fail_memory(error)) && add_rows(app, c, rows, scenario, error) && write_fit(out, c, error);
    if (c) pt_timings_release(&c->timings);
    free(c);
    cJSON_Delete(rows);
    return ok;
}
