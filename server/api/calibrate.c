#include "api/calibrate.h"

#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/timed/checks.h"
#include "api/timings.h"
#include "base/marks.h"
#include "base/names.h"
#include "formats/engine_fit.h"
#include "formats/timings/cells.h"
#include "formats/timings/file.h"

enum { MAX_SETUPS = 64 };

/* The sizes that each figure cannot be read without. */
static const char *const needs[PT_FIGURE_COUNT][4] = {
    [PT_FIGURE_DECODE] = {"context"},
    [PT_FIGURE_PREFILL] = {"prompt_tokens"},
    [PT_FIGURE_REQUEST] = {"prompt_tokens", "output_tokens"},
    [PT_FIGURE_PER_TOKEN] = {"prompt_tokens", "output_tokens", "batch"},
    [PT_FIGURE_FIRST_TOKEN] = {"prompt_tokens", "output_tokens", "batch"},
};

static pt_timed_check *const checks[] = {
    pt_check_timed_engine, pt_check_timed_model,    pt_check_timed_layout,   pt_settle_timed_host,
    pt_settle_timed_cards, pt_settle_timed_threads, pt_settle_timed_weights, pt_check_timed_buffers};

typedef struct {
    pt_app *app;
    cJSON *defaults; /* the request's fields */
    pt_records records;
    pt_timings timings;
    pt_timed opener;  /* the run that the last scenario was made for */
    pt_error verdict; /* on that scenario; of no kind if it passed */
    pt_error first_left_out, last_left_out;
    pt_warnings warnings;
    pt_calibration fit;
    char engine[PT_STATED_BYTES];
    char device[PT_STATED_BYTES], host[PT_STATED_BYTES]; /* their ids; empty until a run has one */
    int threads;                                         /* on a CPU whose cores are not known */
} calibration;

static pt_scenario *last_scenario(const calibration *c) {
    return c->timings.scenarios[c->timings.scenario_count - 1];
}

static void warn_of_unused_columns(const cJSON *row, pt_warnings *warnings) {
    for (const cJSON *cell = row->child; cell; cell = cell->next)
        if (pt_name_index(pt_figure_columns, cell->string) < 0 &&
            !pt_field_find(pt_scenario_fields, cell->string) && !pt_field_find(pt_rate_columns, cell->string))
            pt_warn(warnings, "The column \"%.64s\" is not a field of a scenario, and was ignored.",
                    cell->string);
}

static bool has_size(const cJSON *row, const cJSON *defaults, const char *name) {
    return pt_json_get(row, name) || cJSON_IsNumber(pt_json_get(defaults, name)) ||
           (strcmp(name, "batch") == 0 && pt_json_get(row, "requests_per_s"));
}

static bool check_sizes(const cJSON *row, const cJSON *defaults, pt_error *error) {
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        for (const char *const *need = needs[figure]; pt_json_get(row, pt_figure_columns[figure]) && *need;
             need++)
            if (!has_size(row, defaults, *need))
                return pt_fail(error, PT_INVALID, "%s needs %s", pt_figure_columns[figure], *need);
    return true;
}

/* A tool says more of the engine than the device's class does. */
static bool choose_engine(calibration *c, const pt_timed *timed, pt_error *error) {
    const char *stated = timed->stated.engine, *engine = *stated ? stated : timed->usual_engine;
    if (timed->stated.tool == PT_TOOL_NONE || pt_json_text(c->defaults, "engine", NULL)) return true;
    if (!engine)
        return pt_fail(error, PT_INVALID, "the file does not name the engine that was timed; set `engine`");
    if (!pt_engine_find(engine))
        return pt_fail(error, PT_UNSUPPORTED, "the engine that was timed is %s, which is not modelled",
                       engine);
    if (!*stated)
        pt_warn(
            &c->warnings,
            "The file does not name its engine, so its tool's own is assumed: %s. Set `engine` for another.",
            engine);
    return cJSON_AddStringToObject(c->defaults, "engine", engine) || pt_fail_memory(error);
}

/* Keeps the first id that it is given, and says whether this is that one. */
static bool stays(char kept[PT_STATED_BYTES], const char *id) {
    if (!*kept) pt_state(kept, id, PT_STATED_BYTES);
    return strcmp(kept, id) == 0;
}

/* Before the run is placed, while the scenario has the device that was asked for. */
static bool note_machine(calibration *c, const pt_scenario *s, pt_error *error) {
    const pt_pool *pool = pt_scenario_pool(s);
    if (!stays(c->engine, pool->engine.id) || (!s->is_host_alone && !stays(c->device, pool->hardware.id)))
        return pt_fail(error, PT_INVALID,
                       "the engine or the device changes; a calibration is for one of each, so name both");
    if (!pool->hardware.is_cpu) c->fit.engines[PT_CARD_SIDE] = pool->engine;
    return true;
}

/* Once it is placed. Where a CPU's cores are not known, the runs' threads stand for all of them. */
static bool note_cpu(calibration *c, const pt_scenario *s, int threads, pt_error *error) {
    const pt_hardware *cpu = pt_timed_cpu(&s->deployment);
    if (!cpu) return true;
    if (!stays(c->host, cpu->id))
        return pt_fail(error, PT_INVALID, "the host changes; a calibration is for one");
    c->fit.engines[PT_HOST_SIDE] = s->given.setup.pools[pt_is_on_cpu(s) ? 0 : PT_HOST_POOL].engine;
    if (!threads || (cpu->cores && !cpu->assumes_cores)) return true;
    if (!c->threads) c->threads = threads;
    return threads == c->threads ||
           pt_fail(error, PT_UNSUPPORTED,
                   "the threads change from %d to %d, and the profile of %s %s; keep the runs of one count",
                   c->threads, threads, cpu->name,
                   cpu->cores ? "has no `cores` to set them against" : "was measured with one count");
}

static bool open_scenario(calibration *c, const pt_timed *timed, pt_error *error) {
    if (c->timings.scenario_count == MAX_SETUPS)
        return pt_fail(error, PT_INVALID,
                       "the set-up changes more often than the limit of %d times; sort the rows", MAX_SETUPS);
    if (!pt_timings_open(c->app, &c->timings, timed->row, c->defaults, error) ||
        !note_machine(c, last_scenario(c), error))
        return false;
    c->opener = *timed;
    bool passes = true;
    for (size_t i = 0; passes && i < PT_COUNT(checks); i++)
        passes = checks[i](&timed->stated, last_scenario(c), &c->warnings, &c->verdict);
    if (!passes) return true;
    c->verdict = (pt_error){0};
    return note_cpu(c, last_scenario(c), timed->stated.threads, error);
}

/* Neighbouring runs of one set-up share a scenario, and the verdict on it. */
static bool find_scenario(calibration *c, const pt_timed *timed, pt_error *error) {
    bool is_same = c->opener.row && pt_same_setup(timed->row, c->opener.row) &&
                   memcmp(&timed->stated, &c->opener.stated, sizeof timed->stated) == 0;
    if (!is_same && !open_scenario(c, timed, error)) return false;
    if (c->verdict.kind) *error = c->verdict;
    return !c->verdict.kind;
}

static bool add_record(calibration *c, pt_record *record, pt_error *error) {
    pt_timed timed;
    pt_workload workload;
    if (record->tool == PT_TOOL_NONE) warn_of_unused_columns(record->cells, &c->warnings);
    return pt_record_read(record, &timed, &c->warnings, error) &&
           check_sizes(timed.row, c->defaults, error) && choose_engine(c, &timed, error) &&
           pt_timings_workload(timed.row, c->defaults, &workload, error) && find_scenario(c, &timed, error) &&
           pt_sift_times(&timed, record->line, last_scenario(c), workload, &c->warnings, error) &&
           (timed.is_spent || pt_timings_observe(&c->timings, timed.row, c->defaults, error)) &&
           pt_check_calibration_work(c->timings.observations, c->timings.count, error);
}

static void locate(const pt_record *record, pt_error *error) {
    if (record->tool == PT_TOOL_NONE) pt_unmark(error->text); /* the names are those of its columns */
    pt_error_prefix(error, "in line %d, ", record->line);
}

/* Of neighbours that share a cause, only the first is told. */
static void leave_out(calibration *c, const pt_record *record, const pt_error *cause) {
    if (strcmp(cause->text, c->last_left_out.text) != 0)
        pt_warn(&c->warnings, "The run in line %d was left out, with any like it: %s.", record->line,
                cause->text);
    c->last_left_out = *cause;
    if (c->first_left_out.kind) return;
    c->first_left_out = *cause;
    locate(record, &c->first_left_out);
}

/* A sweep of a server goes on until it fails, and one file gathers many sweeps. So a run of those that cannot
 * be fitted is only left out. */
static bool add_records(calibration *c, pt_error *error) {
    for (pt_record *record = c->records.at; record < c->records.at + c->records.count; record++) {
        if (add_record(c, record, error)) continue;
        if (record->tool != PT_TOOL_SERVING || error->kind != PT_UNSUPPORTED) {
            locate(record, error);
            return false;
        }
        leave_out(c, record, error);
    }
    if (c->timings.count) return true;
    if (!c->first_left_out.kind)
        return pt_fail(error, PT_UNSUPPORTED,
                       "even with -ngl 0, llama.cpp gives prompts to the GPU; time the CPU with -dev none");
    *error = c->first_left_out;
    return false;
}

static bool read_file(calibration *c, const char *file, size_t size, pt_error *error) {
    if (!pt_records_find(file, size, &c->records, &c->warnings, error)) {
        pt_error_blame_file(error, "timings");
        return false;
    }
    if (add_records(c, error)) return true;
    pt_error_blame(error, "timings");
    return false;
}

static void warn_of_misses(const pt_errors *after, pt_warnings *warnings) {
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        if (after->of[figure].count && after->of[figure].p90 > PT_MAX_MISS)
            pt_warn(warnings,
                    "The fit misses some %s timings by %.0f%% or more. Check them, and time them again.",
                    pt_figure_names[figure], 100 * after->of[figure].p90);
}

/* A CPU that was given as the device has its constants where release 0.1.0 put them. */
static void write_engines(pt_out *out, calibration *c) {
    const pt_engine *card = &c->fit.engines[PT_CARD_SIDE], *host = &c->fit.engines[PT_HOST_SIDE];
    bool is_cpu = *c->device && !card->traits;
    pt_out_string(out, "engine", (card->traits ? card : host)->traits->id);
    pt_out_string(out, "hardware", *c->device ? c->device : PT_NO_HARDWARE);
    if (*c->device) {
        pt_out_bool(out, "on_cpu", is_cpu);
        pt_engine_fit_write(out, is_cpu ? host : card, PT_DEVICE_FIT, PT_TODAYS_CONSTANTS);
    }
    if (is_cpu || !c->fit.counts[PT_HOST_SIDE]) return;
    pt_out_string(out, "host", c->host);
    pt_engine_fit_write(out, host, PT_HOST_FIT, PT_TODAYS_CONSTANTS);
    if (card->traits && !c->fit.counts[PT_CARD_SIDE])
        pt_warn(
            &c->warnings,
            "No run was wholly on the GPU, so %s keeps the constants of %s, and only the host's are fitted.",
            c->device, c->engine);
}

static bool write_fit(pt_out *out, calibration *c, pt_error *error) {
    pt_calibration *fit = &c->fit;
    if (!pt_check_timed_pace(&c->opener.stated, c->timings.observations, c->timings.count, error) ||
        !pt_calibrate(c->timings.observations, c->timings.count, fit, error))
        return false;
    warn_of_misses(&fit->after, &c->warnings);
    write_engines(out, c);
    pt_out_object(out, "errors");
    pt_write_errors(out, "before", &fit->before);
    pt_write_errors(out, "after", &fit->after);
    pt_write_errors(out, "left_out", &fit->left_out);
    pt_out_end(out);
    pt_out_warnings(out, &c->warnings);
    return true;
}

/* A run had what its file or the request says, and otherwise everything on the cards. */
static bool leave_no_choice(cJSON *defaults) {
    return (pt_cell_of(defaults, "gpu_layers") ||
            pt_json_set(defaults, "gpu_layers", cJSON_CreateNumber(PT_ALL_LAYERS))) &&
           (pt_cell_of(defaults, "cpu_moe_layers") ||
            pt_json_set(defaults, "cpu_moe_layers", cJSON_CreateNumber(0)));
}

bool pt_calibrate_on_file(pt_app *app, const cJSON *scenario, const char *file, size_t size, pt_out *out,
                          pt_error *error) {
    calibration *c = calloc(1, sizeof *c);
    if (!c) return pt_fail_memory(error);
    c->app = app;
    c->defaults = cJSON_Duplicate(scenario, true);
    bool ok = ((c->defaults && leave_no_choice(c->defaults)) || pt_fail_memory(error)) &&
              read_file(c, file, size, error) && write_fit(out, c, error);
    pt_timings_release(&c->timings);
    pt_records_release(&c->records);
    cJSON_Delete(c->defaults);
    free(c);
    return ok;
}
