#include "formats/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/names.h"

typedef struct {
    const char *at;
    char separator;
    int line;
    char *buffer; /* as long as the text; holds the cells of the last row */
    int count;
    char *cells[PT_MAX_TABLE_COLUMNS];
} scanner;

static bool ends_line(char c) {
    return !c || c == '\n' || c == '\r';
}

static char *trimmed(char *start, char *end) {
    while (start < end && isspace((unsigned char)*start)) start++;
    while (start < end && isspace((unsigned char)end[-1])) end--;
    *end = '\0';
    return start;
}

/* Copies one byte. Spreadsheets and web pages write no-break spaces where people see spaces. */
static void copy(scanner *s, char **out) {
    size_t space = strncmp(s->at, "\xC2\xA0", 2) == 0 ? 2 : strncmp(s->at, "\xE2\x80\xAF", 3) == 0 ? 3 : 0;
    *(*out)++ = (char)(space ? ' ' : *s->at);
    s->at += space ? space : 1;
}

/* Copies up to the closing quote, and passes it. Two quotes stand for one. False if it never comes. */
static bool copy_quoted(scanner *s, char **out) {
    s->at++;
    while (*s->at) {
        if (*s->at == '"') {
            s->at++;
            if (*s->at != '"') return true;
        }
        if (*s->at == '\n') s->line++;
        copy(s, out);
    }
    return false;
}

/* Copies one cell to `out`, and returns its end there. NULL if a quote is left open. */
static char *scan_cell(scanner *s, char *out) {
    while (*s->at == ' ') s->at++;
    bool is_quoted = *s->at == '"' && s->separator != '|';
    if (is_quoted && !copy_quoted(s, &out)) return NULL;
    while (!ends_line(*s->at) && *s->at != s->separator) copy(s, &out);
    return out;
}

static bool scan_row(scanner *s, pt_error *error) {
    int line = ++s->line;
    char *out = s->buffer;
    for (s->count = 0;; s->at++) {
        char *end = scan_cell(s, out);
        if (!end) return pt_fail(error, PT_INVALID, "line %d opens a quote that is never closed", line);
        char *cell = trimmed(out, end);
        if (s->count < PT_MAX_TABLE_COLUMNS)
            s->cells[s->count++] = cell;
        else if (*cell)
            return pt_fail(error, PT_INVALID, "line %d has more than the limit of %d columns", line,
                           PT_MAX_TABLE_COLUMNS);
        out = end + 1;
        if (ends_line(*s->at)) break;
    }
    s->at += *s->at == '\r';
    s->at += *s->at == '\n';
    return true;
}

static bool is_header(scanner *s, const char *const *landmarks) {
    bool found = false;
    for (int i = 0; i < s->count; i++) {
        for (char *c = s->cells[i]; *c; c++)
            *c = *c == ' ' || *c == '-' ? '_' : (char)tolower((unsigned char)*c);
        found |= pt_name_index(landmarks, s->cells[i]) >= 0;
    }
    return found;
}

/* Tries each separator on each line, until one yields a landmark. */
static bool find_header(scanner *s, const char *const *landmarks, pt_error *error) {
    while (*s->at && s->line < PT_MAX_TABLE_ROWS) {
        const char *start = s->at;
        int line = s->line;
        for (const char *separator = ",;\t|"; *separator; separator++) {
            s->at = start, s->line = line, s->separator = *separator;
            if (scan_row(s, error) && s->count > 1 && is_header(s, landmarks)) return true;
        }
    }
    char names[300];
    return pt_fail(error, PT_INVALID,
                   "the table has no header line with several columns, among them one of %s",
                   pt_names_join(landmarks, names, sizeof names));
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

static bool holds_counts(const char *column) {
    return strstr(column, "_tokens") || strcmp(column, "context") == 0 || strcmp(column, "batch") == 0 ||
           strncmp(column, "n_", 2) == 0;
}

static bool add_row(const scanner *s, const cJSON *header, cJSON *rows, pt_error *error) {
    bool is_blank = true, is_repeat = true;
    const cJSON *name = header->child;
    for (int i = 0; i < s->count; i++, name = name ? name->next : NULL) {
        is_blank &= !s->cells[i][strspn(s->cells[i], "-: `")]; /* Markdown's rules and fences too */
        is_repeat &= name && strcasecmp(name->valuestring, s->cells[i]) == 0;
    }
    if (is_blank || is_repeat || (s->separator == '|' && s->count == 1)) return true;

    cJSON *row = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(rows, row) || !cJSON_AddNumberToObject(row, "line", s->line))
        return pt_fail_memory(error);
    name = header->child;
    for (int i = 0; i < s->count; i++, name = name ? name->next : NULL) {
        if (!*s->cells[i]) continue;
        if (!name)
            return pt_fail(error, PT_INVALID, "line %d has more cells than the header has columns", s->line);
        if (pt_json_get(row, name->valuestring) && *name->valuestring)
            return pt_fail(error, PT_INVALID, "line %d has two values for \"%.64s\"", s->line,
                           name->valuestring);
        if (!pt_json_add(row, name->valuestring, typed(s->cells[i], holds_counts(name->valuestring))))
            return pt_fail_memory(error);
    }
    return true;
}

cJSON *pt_table_parse(const char *text, const char *const *landmarks, pt_error *error) {
    scanner s = {.at = text, .buffer = malloc(strlen(text) + 1)};
    cJSON *rows = cJSON_CreateArray(), *header = NULL;
    bool ok = ((s.buffer && rows) || pt_fail_memory(error)) && find_header(&s, landmarks, error);
    if (ok) header = cJSON_CreateStringArray((const char *const *)s.cells, s.count);
    ok = ok && (header || pt_fail_memory(error));
    for (int count = 0; ok && *s.at; count++)
        ok =
            (count < PT_MAX_TABLE_ROWS ||
             pt_fail(error, PT_INVALID, "the table has more than the limit of %d rows", PT_MAX_TABLE_ROWS)) &&
            scan_row(&s, error) && add_row(&s, header, rows, error);
    free(s.buffer);
    cJSON_Delete(header);
    if (ok) return rows;
    cJSON_Delete(rows);
    return NULL;
}
