/* Reads tables however they were saved: CSV with commas, semicolons or tabs, or Markdown. It goes a line at a
 * time, since a file may hold several tables with other text between them. */
#pragma once

#include "formats/json_in.h"

enum { PT_MAX_TABLE_COLUMNS = 128 };

typedef struct {
    const char *at;
    int line; /* from 1 */
} pt_cursor;

/* True at the last byte of a line's end, in any system's spelling. */
static inline bool pt_is_line_break(const char *at) {
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* Copies the rest of the line, with plain spaces for no-break ones, and moves to the next. */
void pt_cursor_take_line(pt_cursor *cursor, char *out);

typedef struct {
    char *text; /* one after another, each with its zero */
    int count;
} pt_cells;

typedef struct {
    const char *const *landmarks; /* NULL-ended: a line that has one of these columns is a header */
    const char *landmark;         /* that the last header had; NULL before the first */
    const char *unescaped;        /* a column whose text may hold Markdown's bars; or NULL */
    const char *const *counts;    /* columns of whole numbers, beside the usual ones; or NULL */
    char separator;
    int header_line;
    pt_cells header, row;
} pt_table;

/* Makes room for any line of `text`. Close it even after a failure. */
bool pt_table_open(pt_table *table, const char *text, const char *const *landmarks, pt_error *error);
void pt_table_close(pt_table *table);

/* If the line is a header, starts a new table and passes the line. Columns are named in lower case, with "_"
 * for spaces. */
bool pt_table_take_header(pt_table *table, pt_cursor *cursor);

/* Refuses a header with too many columns. */
bool pt_table_check_header(const pt_table *table, pt_error *error);

/* A column's position, or -1. */
int pt_table_column(const pt_table *table, const char *wanted);

/* Tells a row from a program's other output: it has most of the header's cells, and a number among them. */
bool pt_table_is_like_row(pt_table *table, pt_cursor cursor);

/* Passes a row, and makes an object of its cells by column, which the caller deletes; NULL for a blank row.
 * Numbers and truth values get their JSON types; empty cells are left out. */
bool pt_table_take_row(pt_table *table, pt_cursor *cursor, cJSON **row, pt_error *error);

/* The rows of a text that is one table. The caller deletes the list; NULL on failure. */
cJSON *pt_table_parse(const char *text, const char *const *landmarks, pt_error *error);
