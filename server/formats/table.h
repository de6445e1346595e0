/* Reads a table however it was saved: CSV with commas, semicolons or tabs, or a Markdown
 * table. Lines before the header, such as a title or a log, are passed over. */
#pragma once

#include "formats/json_in.h"

enum { PT_MAX_TABLE_ROWS = 20000, PT_MAX_TABLE_COLUMNS = 128 };

/* Returns a list with an object for each row: its cells by column name, in lower case with "_" for spaces,
 * and its "line". Numbers and truth values get their JSON types; empty cells are left out. The header is the
 * first line that has one of `landmarks`, a NULL-ended list of column names. The caller deletes it; NULL on
 * failure. */
cJSON *pt_table_parse(const char *text, const char *const *landmarks, pt_error *error);
