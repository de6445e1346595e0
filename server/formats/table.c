#include "formats/table.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/names.h"

/* A heading may be wrapped within its quotes. Any line may be tried as a header, so that must end soon. */
enum { MAX_HEADER_LINES = 4 };

/* A spreadsheet may pad a table with empty columns, to its own width. */
enum { MAX_HEADER_CELLS = 16384 };

typedef struct {
    pt_cursor cursor;
    int last_line; /* that the row may reach */
    char separator;
} scanner;

static bool ends_line(char c) {
    return !c || c == '\n' || c == '\r';
}

/* Copies one byte. Spreadsheets and web pages write no-break spaces where people see spaces. */
static void copy(pt_cursor *from, char **out) {
    const char *at = from->at;
    size_t space = strncmp(at, "\xC2\xA0", 2) == 0 ? 2 : strncmp(at, "\xE2\x80\xAF", 3) == 0 ? 3 : 0;
    *(*out)++ = (char)(space ? ' ' : *at);
    from->line += pt_is_line_break(at);
    from->at += space ? space : 1;
}

static void pass_line_end(pt_cursor *cursor) {
    cursor->at += *cursor->at == '\r';
    cursor->at += *cursor->at == '\n';
    cursor->line++;
}

void pt_cursor_take_line(pt_cursor *cursor, char *out) {
    while (!ends_line(*cursor->at)) copy(cursor, &out);
    *out = '\0';
    pass_line_end(cursor);
}

/* Copies up to the closing quote, and passes it. Two quotes stand for one. False if it never comes. */
static bool copy_quoted(scanner *s, char **out) {
    pt_cursor *c = &s->cursor;
    c->at++;
    while (*c->at && c->line <= s->last_line) {
        if (*c->at == '"') {
            c->at++;
            if (*c->at != '"') return true;
        }
        copy(c, out);
    }
    return false;
}

/* Copies one cell to `start`, trimmed, and returns where the next goes. NULL if a quote is left open. */
static char *scan_cell(scanner *s, char *start) {
    pt_cursor *c = &s->cursor;
    char *end = start, *first = start;
    while (*c->at == ' ') c->at++;
    bool is_quoted = *c->at == '"' && s->separator != '|';
    if (is_quoted && !copy_quoted(s, &end)) return NULL;
    while (!ends_line(*c->at) && *c->at != s->separator) copy(c, &end);
    while (first < end && isspace((unsigned char)*first)) first++;
    while (first < end && isspace((unsigned char)end[-1])) end--;
    memmove(start, first, (size_t)(end - first));
    start[end - first] = '\0';
    return start + (end - first) + 1;
}

/* False if a quote is left open. */
static bool scan_row(scanner *s, pt_cells *cells) {
    char *out = cells->text;
    for (cells->count = 1;; cells->count++, s->cursor.at++) {
        out = scan_cell(s, out);
        if (!out) return false;
        if (ends_line(*s->cursor.at)) break;
    }
    pass_line_end(&s->cursor);
    return true;
}

static char *next(const char *cell) {
    return strchr(cell, '\0') + 1;
}

bool pt_table_open(pt_table *table, const char *text, const char *const *landmarks, pt_error *error) {
    size_t size = strlen(text) + 1;
    *table = (pt_table){.landmarks = landmarks, .header.text = malloc(size), .row.text = malloc(size)};
    return (table->header.text && table->row.text) || pt_fail_memory(error);
}

void pt_table_close(pt_table *table) {
    free(table->header.text);
    free(table->row.text);
}

/* Spells the cells as columns are named, and returns the first landmark among them; or NULL. */
static const char *name_columns(pt_cells *cells, const char *const *landmarks) {
    int found = -1;
    char *cell = cells->text;
    for (int i = 0; i < cells->count; i++, cell = next(cell)) {
        for (char *c = cell; *c; c++) *c = *c == ' ' || *c == '-' ? '_' : (char)tolower((unsigned char)*c);
        if (found < 0 && *cell) found = pt_name_index(landmarks, cell);
    }
    return found < 0 ? NULL : landmarks[found];
}

bool pt_table_take_header(pt_table *table, pt_cursor *cursor) {
    for (const char *separator = ",;\t|"; *separator; separator++) {
        scanner s = {*cursor, cursor->line + MAX_HEADER_LINES - 1, *separator};
        if (!scan_row(&s, &table->row) || table->row.count < 2) continue;
        const char *landmark = name_columns(&table->row, table->landmarks);
        if (!landmark) continue;
        pt_cells spare = table->header;
        table->header = table->row;
        table->row = spare;
        table->landmark = landmark;
        table->separator = *separator;
        table->header_line = cursor->line;
        *cursor = s.cursor;
        return true;
    }
    return false;
}

bool pt_table_check_header(const pt_table *table, pt_error *error) {
    if (table->header.count > MAX_HEADER_CELLS)
        return pt_fail(error, PT_INVALID,
                       "line %d has %d cells, more than the limit of %d, empty ones included",
                       table->header_line, table->header.count, MAX_HEADER_CELLS);
    int named = 0;
    const char *name = table->header.text;
    for (int i = 0; i < table->header.count; i++, name = next(name)) named += *name != '\0';
    return named <= PT_MAX_TABLE_COLUMNS ||
           pt_fail(error, PT_INVALID, "line %d has %d columns, more than the limit of %d columns",
                   table->header_line, named, PT_MAX_TABLE_COLUMNS);
}

int pt_table_column(const pt_table *table, const char *wanted) {
    const char *name = table->header.text;
    for (int i = 0; i < table->header.count; i++, name = next(name))
        if (strcmp(name, wanted) == 0) return i;
    return -1;
}

bool pt_table_is_like_row(pt_table *table, pt_cursor cursor) {
    scanner s = {cursor, cursor.line, table->separator};
    if (!scan_row(&s, &table->row) || 2 * table->row.count <= table->header.count) return false;
    const char *cell = table->row.text;
    if (table->separator == '|' && !*table->header.text && *cell) return false;
    for (int i = 0; i < table->row.count; i++, cell = next(cell))
        if (isdigit((unsigned char)*cell)) return true;
    return false;
}

/* 16,384 or 16.384 or 16 384, as a spreadsheet shows a count. */
static bool is_grouped(const char *cell, char *digits) {
    size_t lead = strspn(cell, "0123456789");
    if (lead < 1 || lead > 3 || *cell == '0' || !cell[lead]) return false;
    digits = stpncpy(digits, cell, lead);
    for (const char *at = cell + lead; *at; at += 3) {
        size_t mark = strspn(at, ",.' ");
        if (!mark || strspn(at += mark, "0123456789") != 3) return false;
        digits = stpncpy(digits, at, 3);
    }
    *digits = '\0';
    return true;
}

/* "1,250" is a thousand in a column of counts. In a column of times it could be either, so it stays text, and
 * is refused by whoever wanted a number. */
static cJSON *typed(const char *cell, bool is_count) {
    if (strcasecmp(cell, "true") == 0 || strcasecmp(cell, "false") == 0)
        return cJSON_CreateBool(strlen(cell) == 4);
    char digits[40], *end;
    if (strlen(cell) >= sizeof digits) return cJSON_CreateString(cell);
    bool grouped = is_grouped(cell, digits);
    if (!grouped || !is_count) {
        stpcpy(digits, cell);
        char *comma = strchr(digits, ',');
        if (comma && !grouped) *comma = '.';
    }
    double number = strtod(digits, &end);
    bool is_number = !*end && isfinite(number) && !digits[strspn(digits, "0123456789+-.eE")];
    return is_number ? cJSON_CreateNumber(number) : cJSON_CreateString(cell);
}

static bool holds_counts(const pt_table *table, const char *column) {
    static const char *const others[] = {"context",    "batch", "parameters", "model_n_params",
                                         "model_size", "pp",    "tg",         NULL};
    if (table->counts && pt_name_index(table->counts, column) >= 0) return true;
    return strstr(column, "_tokens") || strncmp(column, "n_", 2) == 0 || pt_name_index(others, column) >= 0;
}

/* Markdown's rules and fences count as blank, as does the text between its tables. */
static bool is_blank(const pt_table *table) {
    const char *cell = table->row.text;
    if (table->separator == '|' && table->row.count == 1) return true;
    for (int i = 0; i < table->row.count; i++, cell = next(cell))
        if (cell[strspn(cell, "-: `")]) return false;
    return true;
}

/* Puts back the bars that were part of the text in the unescaped column. */
static void rejoin(pt_table *table) {
    int column = table->unescaped && table->separator == '|' ? pt_table_column(table, table->unescaped) : -1;
    if (column < 0 || table->row.count <= table->header.count) return;
    char *cell = table->row.text;
    for (int i = 0; i < column; i++) cell = next(cell);
    for (; table->row.count > table->header.count; table->row.count--) {
        cell = next(cell);
        cell[-1] = '|';
    }
}

static bool fill_row(const pt_table *table, int line, cJSON *row, pt_error *error) {
    const char *cell = table->row.text, *name = table->header.text;
    for (int i = 0; i < table->row.count; i++, cell = next(cell)) {
        if (i > 0 && i < table->header.count) name = next(name);
        if (!*cell) continue;
        if (i >= table->header.count)
            return pt_fail(error, PT_INVALID, "line %d has more cells than the header has columns", line);
        if (pt_json_get(row, name) && !*name) continue;
        if (pt_json_get(row, name))
            return pt_fail(error, PT_INVALID, "line %d has two values for \"%.64s\"", line, name);
        if (!pt_json_add(row, name, typed(cell, holds_counts(table, name)))) return pt_fail_memory(error);
    }
    return true;
}

bool pt_table_take_row(pt_table *table, pt_cursor *cursor, cJSON **row, pt_error *error) {
    scanner s = {*cursor, INT_MAX, table->separator};
    int line = cursor->line;
    *row = NULL;
    if (!scan_row(&s, &table->row))
        return pt_fail(error, PT_INVALID, "line %d opens a quote that is never closed", line);
    *cursor = s.cursor;
    if (is_blank(table)) return true;
    rejoin(table);
    cJSON *cells = cJSON_CreateObject();
    if (!cells) return pt_fail_memory(error);
    if (fill_row(table, line, cells, error))
        *row = cells;
    else
        cJSON_Delete(cells);
    return *row;
}

static bool take_rows(pt_table *table, pt_cursor cursor, cJSON *rows, pt_error *error) {
    if (!pt_table_take_header(table, &cursor))
        return pt_fail(error, PT_INVALID, "the table does not start with its header");
    if (!pt_table_check_header(table, error)) return false;
    while (*cursor.at) {
        cJSON *row;
        if (!pt_table_take_row(table, &cursor, &row, error)) return false;
        if (row) cJSON_AddItemToArray(rows, row);
    }
    return true;
}

cJSON *pt_table_parse(const char *text, const char *const *landmarks, pt_error *error) {
    pt_table table;
    cJSON *rows = cJSON_CreateArray();
    bool ok = pt_table_open(&table, text, landmarks, error) && (rows || pt_fail_memory(error)) &&
              take_rows(&table, (pt_cursor){text, 1}, rows, error);
    pt_table_close(&table);
    if (ok) return rows;
    cJSON_Delete(rows);
    return NULL;
}
