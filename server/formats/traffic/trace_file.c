#include "formats/traffic/trace_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/table.h"
#include "formats/text.h"
#include "formats/traffic/trace_row.h"

enum { ROWS_BETWEEN_REPORTS = 1 << 14 };

/* A title or notes may come before the header. */
enum { MOST_LEADING_LINES = 64 };

typedef struct {
    pt_trace_file *trace;
    pt_trace_source source;
    const char *text;
    size_t length;
    pt_cursor cursor;
    pt_trace_columns columns;
    int rows;
} reader;

static void pass(pt_cursor *c) {
    c->line += pt_is_line_break(c->at++);
}

/* Passes empty lines and comments. A spreadsheet's #REF! is none. False at the end of the text. */
static bool pass_notes(pt_cursor *c) {
    while (*c->at == '\r' || *c->at == '\n' || strncmp(c->at, "# ", 2) == 0 || strncmp(c->at, "//", 2) == 0) {
        c->at += strcspn(c->at, "\r\n");
        if (*c->at) pass(c);
    }
    return *c->at;
}

static bool blame_line(int line, pt_error *error) {
    pt_error_prefix(error, "in line %d of the trace, ", line);
    return false;
}

/* Deletes the row. */
static bool take(reader *r, cJSON *row, int line, pt_error *error) {
    bool ok = pt_read_trace_row(r->trace, &r->columns, row, line, error);
    cJSON_Delete(row);
    if (!ok) return blame_line(line, error);
    if (r->trace->recording.count > r->source.most_requests)
        return pt_fail(error, PT_INVALID, "the trace has more than the limit of %d requests",
                       r->source.most_requests);
    const pt_onlooker *onlooker = &r->source.onlooker;
    return r->rows++ % ROWS_BETWEEN_REPORTS || !onlooker->report ||
           onlooker->report(onlooker->context, (double)(r->cursor.at - r->text) / (double)r->length, error);
}

static bool table_has(const void *table, const char *name) {
    return pt_table_column(table, name) >= 0;
}

static bool find_header(reader *r, pt_table *table, pt_error *error) {
    while (!pt_table_take_header(table, &r->cursor)) {
        if (!*r->cursor.at || r->cursor.line > MOST_LEADING_LINES)
            return pt_fail(
                error, PT_INVALID,
                "the trace has no header that names its columns, such as time,prompt_tokens,output_tokens; "
                "Azure's, BurstGPT's and Mooncake's layouts are read as they are");
        pt_cursor_take_line(&r->cursor, table->row.text);
    }
    table->counts = r->columns.names + PT_INPUT_COLUMN;
    r->columns.has_decimal_commas = table->separator == ';';
    return pt_table_check_header(table, error) &&
           (pt_find_trace_columns(table_has, table, false, &r->columns, error) ||
            blame_line(table->header_line, error));
}

/* Files that were joined have their header again. */
static bool is_header(const reader *r, const cJSON *row) {
    const char *name = r->columns.names[PT_INPUT_COLUMN], *cell = pt_json_text(row, name, "");
    for (; *name && (*cell == ' ' || *cell == '-' ? '_' : tolower((unsigned char)*cell)) == *name; cell++)
        name++;
    return !*name && !*cell;
}

static bool take_rows(reader *r, pt_table *table, pt_error *error) {
    while (pass_notes(&r->cursor)) {
        int line = r->cursor.line;
        cJSON *row;
        if (!pt_table_take_row(table, &r->cursor, &row, error)) {
            pt_error_prefix(error, "the trace's ");
            return false;
        }
        if (!row || is_header(r, row))
            cJSON_Delete(row);
        else if (!take(r, row, line, error))
            return false;
    }
    return true;
}

static bool read_table(reader *r, pt_error *error) {
    pt_table table;
    bool ok = pt_table_open(&table, r->text, pt_input_columns, error) && find_header(r, &table, error) &&
              take_rows(r, &table, error);
    pt_table_close(&table);
    return ok;
}

/* Passes an object, however many lines it takes. One that is never closed ends with the text, or the limit.
 */
static void pass_object(pt_cursor *c) {
    const char *start = c->at;
    bool is_quoted = false;
    int depth = 0;
    do {
        if (*c->at == '"') is_quoted = !is_quoted;
        if (is_quoted && *c->at == '\\' && c->at[1]) pass(c);
        if (!is_quoted) depth += (*c->at == '{') - (*c->at == '}');
        pass(c);
    } while (*c->at && depth > 0 && c->at - start < PT_MAX_TRACE_ROW_BYTES);
}

static bool object_has(const void *object, const char *name) {
    return pt_json_get(object, name);
}

static cJSON *parse_object(reader *r, pt_error *error) {
    const char *start = r->cursor.at;
    pass_object(&r->cursor);
    cJSON *row = *start == '{' ? pt_json_parse(start, (size_t)(r->cursor.at - start), "", error) : NULL;
    if (!row && (*start != '{' || error->kind != PT_INTERNAL))
        pt_error_set(error, PT_INVALID, "a request is not a whole JSON object of at most %d MiB",
                     PT_MAX_TRACE_ROW_BYTES >> 20);
    for (cJSON *member = row ? row->child : NULL; member; member = member->next)
        for (char *c = member->string; *c; c++) *c = (char)(*c == ' ' ? '_' : tolower((unsigned char)*c));
    return row;
}

/* An object on each line, or a list of them. A mark of byte order is left where files were joined. */
static bool read_objects(reader *r, pt_error *error) {
    for (;;) {
        while (pass_notes(&r->cursor) && strchr(" \t\r\n,[]\xEF\xBB\xBF", *r->cursor.at)) pass(&r->cursor);
        if (!*r->cursor.at) return true;
        int line = r->cursor.line;
        cJSON *row = parse_object(r, error);
        if (!row || (!r->rows && !pt_find_trace_columns(object_has, row, true, &r->columns, error))) {
            cJSON_Delete(row);
            return blame_line(line, error);
        }
        if (!take(r, row, line, error)) return false;
    }
}

bool pt_trace_file_read(pt_trace_file *trace, pt_trace_source source, pt_warnings *warnings,
                        pt_error *error) {
    char *text = pt_text_decode(source.size ? source.bytes : "", source.size, "the trace", error);
    if (!text) return false;
    reader r = {trace, source, text, strlen(text), {text, 1}};
    pass_notes(&r.cursor);
    char first = r.cursor.at[strspn(r.cursor.at, " \t\r\n")];
    bool ok = !first || (first == '{' || first == '[' ? read_objects : read_table)(&r, error);
    free(text);
    if (!ok) return false;
    if (!trace->recording.count)
        return pt_fail(error, PT_INVALID, "the trace has no requests%s",
                       trace->skipped ? " with tokens both in and out" : "");
    if (trace->skipped)
        pt_warn(warnings, "Left out as failed, with no tokens in or none out: %d of the trace's requests.",
                trace->skipped);
    trace->layout = r.columns.layout;
    pt_recording_settle(&trace->recording);
    return true;
}

void pt_write_trace_file(pt_out *out, const pt_trace_file *trace) {
    const pt_recording *r = &trace->recording;
    pt_out_object(out, "trace");
    pt_out_plain(out, "layout", trace->layout);
    pt_out_number(out, "requests", r->count);
    pt_out_number(out, "skipped", trace->skipped);
    pt_out_number(out, "seconds", r->requests[r->count - 1].seconds);
    pt_out_number(out, "requests_per_s", pt_recorded_rate(r));
    pt_out_end(out);
}
