#include "formats/timings/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/table.h"
#include "formats/text.h"
#include "formats/timings/cells.h"
#include "formats/timings/console.h"

#define OWN_TIMES                                                                                            \
    "decode_seconds", "prefill_seconds", "request_seconds", "per_token_seconds", "first_token_seconds"

/* The columns that make a line a header. */
static const char *const landmarks[] = {OWN_TIMES, "avg_ts", "t/s", "s_tg_t/s", "mean_ttft_ms", NULL};
static const char *const own_times[] = {OWN_TIMES, NULL};

static pt_record_reader read_own;

static const struct {
    const char *keys; /* of which a record of this tool has one */
    pt_record_reader *read;
} tools[] = {
    [PT_TOOL_NONE] = {"decode_seconds|prefill_seconds|request_seconds|per_token_seconds|first_token_seconds",
                      read_own},
    [PT_TOOL_LLAMA_BENCH] = {"avg_ts|t/s", pt_read_llama_bench},
    [PT_TOOL_BATCHED_BENCH] = {"speed_tg|s_tg_t/s", pt_read_batched_bench},
    [PT_TOOL_SERVING] = {"mean_ttft_ms|total_output_tokens|metrics.inter_token_latency_ms",
                         pt_read_serving_bench},
};

/* Output that is known and not read, each with what to send in its place. */
static const struct {
    const char *sign, *advice;
} unread[] = {
    {"Run Info", "this is GuideLLM's CSV, whose rows need not line up with its header; send the run's JSON"},
    {"Successful Inter Token Latency", "this is GuideLLM's CSV; send the run's JSON"},
    {"Benchmarks Stats", "this is GuideLLM's summary, which is rounded and cut to fit; send the run's JSON"},
    {"Run Summary Info", "this is GuideLLM's summary, which is rounded and cut to fit; send the run's JSON"},
    {"INSERT INTO", "this is SQL; have llama-bench write md, csv, json or jsonl"},
};

typedef struct {
    pt_cursor cursor;
    char *line; /* as long as the text */
    pt_table table;
    pt_llama_log log;
    int first_unsigned; /* of the records that no footer has followed yet */
    cJSON *console;
    int console_line;
    pt_records *records;
    pt_warnings *warnings;
} finder;

/* Takes the cell out of the row, since api/timed places the layers. A count below 0 means all of them. */
static bool take_layers(cJSON *cells, const char *column, int *layers, pt_error *error) {
    const cJSON *cell = pt_cell_of(cells, column);
    if (cJSON_GetNumberValue(cell) < 0)
        *layers = PT_ALL_LAYERS;
    else if (cell && !pt_json_int(cell, column, 0, INT_MAX, layers, error))
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(cells, column);
    return true;
}

static bool read_own(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    double parameters = cJSON_GetNumberValue(pt_json_get(record->cells, "parameters"));
    if (parameters > 0) timed->stated.parameters = llround(fmin(parameters, 1e18));
    return take_layers(record->cells, "gpu_layers", &timed->stated.gpu_layers, error) &&
           take_layers(record->cells, "cpu_moe_layers", &timed->stated.cpu_moe_layers, error);
}

bool pt_record_read(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    *timed = (pt_timed){
        record->cells,
        {.tool = record->tool, .gpu_layers = PT_UNSTATED_LAYERS, .cpu_moe_layers = PT_UNSTATED_LAYERS}};
    return tools[record->tool].read(record, timed, warnings, error);
}

/* -1 if they are no tool's. A tool's own columns outrank a time that was added beside them. */
static int tool_of(const cJSON *cells) {
    static const pt_tool order[] = {PT_TOOL_LLAMA_BENCH, PT_TOOL_BATCHED_BENCH, PT_TOOL_NONE,
                                    PT_TOOL_SERVING};
    for (size_t i = 0; i < PT_COUNT(order); i++)
        if (pt_has_cell(cells, tools[order[i]].keys)) return (int)order[i];
    return -1;
}

/* Takes the cells, even when it fails. */
static bool add_record(finder *f, cJSON *cells, int line, pt_tool tool, pt_error *error) {
    pt_records *records = f->records;
    if (records->count == PT_MAX_RECORDS) {
        cJSON_Delete(cells);
        return pt_fail(error, PT_INVALID,
                       "the file has over %d rows of timings, from line %d on; it must have 1 to %d",
                       PT_MAX_RECORDS, line, PT_MAX_RECORDS);
    }
    records->at[records->count++] = (pt_record){cells, line, tool, f->log};
    f->log.has_results = f->log.load.has_results = true;
    return true;
}

/* Takes the value. Runs may lie at any depth in it, as in GuideLLM's list of benchmarks. */
static bool add_runs_within(finder *f, cJSON *value, int line, pt_error *error) {
    int tool = tool_of(value);
    if (tool >= 0) return add_record(f, value, line, tool, error);
    bool ok = true;
    while (ok && value->child)
        ok = add_runs_within(f, cJSON_DetachItemViaPointer(value, value->child), line, error);
    cJSON_Delete(value);
    return ok;
}

static bool opens_object(const char *at) {
    return *at == '{' && at[1 + strspn(at + 1, " \t\r\n")] == '"';
}

/* Moves past the brace that closes an object, or to the end of the text. */
static void pass_object(pt_cursor *c) {
    bool quoted = false;
    for (int depth = 0; *c->at;) {
        c->line += pt_is_line_break(c->at);
        char letter = *c->at++;
        if (quoted && letter == '\\' && *c->at) c->at++;
        if (letter == '"') quoted = !quoted;
        if (!quoted) depth += (letter == '{') - (letter == '}');
        if (depth == 0) return;
    }
}

/* Logs and prose have things that only look like JSON. One that is long may be a result that was cut short,
 * and would be scanned again for each line that is passed over. */
static bool may_hold_timings(const char *start, const char *end) {
    char text[256];
    if (end - start >= (ptrdiff_t)sizeof text) return true;
    *stpncpy(text, start, (size_t)(end - start)) = '\0';
    return pt_holds_any(text, "_seconds|avg_ts|speed_tg|_ms\"|_tokens\"|build_commit");
}

/* Only objects are parsed, not the list around them: a run that crashed leaves that open, and logs fall
 * between its entries. */
static bool take_object(finder *f, pt_error *error) {
    pt_cursor start = f->cursor;
    pass_object(&f->cursor);
    int before = f->records->count;
    cJSON *object =
        pt_json_parse(start.at, (size_t)(f->cursor.at - start.at), "the object that starts there", error);
    if (!object && error->kind != PT_INTERNAL && !may_hold_timings(start.at, f->cursor.at)) {
        f->cursor = start;
        pt_cursor_take_line(&f->cursor, f->line);
        pt_warn(f->warnings, "Broken JSON that seems to hold no timings was passed over.");
        return true;
    }
    if (!object) pt_error_prefix(error, "in line %d, ", start.line);
    if (!object || !add_runs_within(f, object, start.line, error)) return false;
    if (f->records->count == before) pt_warn(f->warnings, "JSON that holds no timings was passed over.");
    return true;
}

static bool is_own_table(const pt_table *table) {
    return table->landmark && pt_name_index(own_times, table->landmark) >= 0;
}

static bool take_row(finder *f, pt_error *error) {
    const pt_table *table = &f->table;
    int line = f->cursor.line;
    cJSON *cells;
    if (!pt_table_take_row(&f->table, &f->cursor, &cells, error)) return false;
    if (!cells) return true;
    int tool = tool_of(cells);
    if (!add_record(f, cells, line, tool < 0 ? PT_TOOL_NONE : tool, error)) return false;
    if (is_own_table(table)) return true;
    if (tool < 0 || (table->separator == '|' && table->row.count < table->header.count - 1))
        return pt_fail(error, PT_INVALID, "line %d lacks its time or other cells of the header in line %d",
                       line, table->header_line);
    /* An empty gpu_info says that there was no GPU. */
    return pt_table_column(table, "gpu_info") < 0 || pt_cell_of(cells, "gpu_info") ||
           cJSON_AddStringToObject(cells, "gpu_info", "") || pt_fail_memory(error);
}

static bool end_console_run(finder *f, pt_error *error) {
    cJSON *cells = f->console;
    f->console = NULL;
    return add_record(f, cells, f->console_line, PT_TOOL_SERVING, error);
}

static bool read_console(finder *f, int line, pt_error *error) {
    if (pt_console_ends_run(f->console, f->line) && !end_console_run(f, error)) return false;
    if (!f->console) f->console = cJSON_CreateObject();
    if (!pt_console_has_results(f->console)) f->console_line = line;
    return (f->console && pt_console_read(f->console, f->line)) || pt_fail_memory(error);
}

/* llama-bench's footer gives the build of the rows above it. */
static void end_table(finder *f, int build) {
    if (f->first_unsigned < f->records->count && f->table.separator == '|') f->table.landmark = NULL;
    while (f->first_unsigned < f->records->count) f->records->at[f->first_unsigned++].log.build = build;
}

/* An object after a log's own prefix: `[INFO] {"build_commit": ...`. */
static const char *logged_object(const char *at, size_t length) {
    const char *brace = memchr(at, '{', length);
    return brace && opens_object(brace) && at[length - 1] == '}' ? brace : NULL;
}

static bool take_line(finder *f, pt_error *error) {
    const char *entry = f->cursor.at + strspn(f->cursor.at, " \t[],");
    if (opens_object(entry)) {
        f->cursor.at = entry;
        return take_object(f, error);
    }
    if (is_own_table(&f->table) && pt_table_is_like_row(&f->table, f->cursor)) return take_row(f, error);
    if (pt_table_take_header(&f->table, &f->cursor)) return pt_table_check_header(&f->table, error);
    /* In a table of one's own, a line that is no row is a mistake. */
    if (is_own_table(&f->table)) return take_row(f, error);

    pt_cursor start = f->cursor;
    pt_cursor_take_line(&f->cursor, f->line);
    int build = pt_llama_footer(f->line);
    if (build >= 0) end_table(f, build);
    if (build >= 0 || pt_llama_log_read(&f->log, f->line)) return true;
    if (f->table.landmark && pt_table_is_like_row(&f->table, start)) {
        f->cursor = start;
        return take_row(f, error);
    }
    bool starts_line = start.line == 1 || start.at[-1] == '\n' || start.at[-1] == '\r';
    entry = starts_line ? logged_object(start.at, strcspn(start.at, "\r\n")) : NULL;
    if (!entry) return read_console(f, start.line, error);
    f->cursor = (pt_cursor){entry, start.line};
    return take_object(f, error);
}

/* Standard error may have been saved after the results. */
static void share_late_banner(finder *f) {
    for (pt_record *record = f->records->at; record < f->records->at + f->records->count; record++)
        if (!f->log.has_results && !record->log.gpus.count && !record->log.gpus.found_none)
            record->log.gpus = f->log.gpus;
}

static bool refuse_empty(const finder *f, const char *text, pt_error *error) {
    if (f->table.landmark)
        return pt_fail(error, PT_INVALID, "the file has 0 rows of timings; it must have 1 to %d",
                       PT_MAX_RECORDS);
    for (size_t i = 0; i < PT_COUNT(unread); i++)
        if (strstr(text, unread[i].sign)) return pt_fail(error, PT_UNSUPPORTED, "%s", unread[i].advice);
    char names[300];
    return pt_fail(
        error, PT_INVALID,
        "the file has no results of llama-bench, llama-batched-bench or a server's benchmark, and no "
        "header line with several columns, among them one of %s",
        pt_names_join(own_times, names, sizeof names));
}

static bool find(finder *f, const char *text, pt_error *error) {
    f->line = malloc(strlen(text) + 1);
    f->records->at = malloc(PT_MAX_RECORDS * sizeof *f->records->at);
    if (!f->line || !f->records->at) return pt_fail_memory(error);
    if (!pt_table_open(&f->table, text, landmarks, error)) return false;
    f->table.unescaped = "ot";
    f->cursor = (pt_cursor){text, 1};
    while (*f->cursor.at)
        if (!take_line(f, error)) return false;
    if (pt_console_has_results(f->console) && !end_console_run(f, error)) return false;
    share_late_banner(f);
    return f->records->count || refuse_empty(f, text, error);
}

bool pt_records_find(const char *file, size_t size, pt_records *records, pt_warnings *warnings,
                     pt_error *error) {
    char *text = pt_text_decode(file, size, "the timings' file", error);
    if (!text) return false;
    finder f = {.records = records, .warnings = warnings};
    bool ok = find(&f, text, error);
    pt_table_close(&f.table);
    cJSON_Delete(f.console);
    free(f.line);
    free(text);
    return ok;
}

void pt_records_release(pt_records *records) {
    for (int i = 0; i < records->count; i++) cJSON_Delete(records->at[i].cells);
    free(records->at);
    *records = (pt_records){0};
}
