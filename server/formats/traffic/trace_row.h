/* One request of a trace, from a row of a table or a line of JSON. */
#pragma once

#include "formats/json_in.h"
#include "formats/traffic/trace_file.h"

/* Of one request as JSON, which becomes a tree of many times the size. It has room for the ids of 2^24
 * tokens. */
enum { PT_MAX_TRACE_ROW_BYTES = 1 << 20 };

/* The names that the input's tokens go by; NULL-ended. One of them tells a trace's header. */
extern const char *const pt_input_columns[];

typedef enum {
    PT_TIME_COLUMN,
    PT_INPUT_COLUMN,
    PT_OUTPUT_COLUMN,
    PT_CACHED_COLUMN,
    PT_TRACE_COLUMNS
} pt_trace_column;

/* What a trace calls each; NULL if it has none. */
typedef struct {
    const char *names[PT_TRACE_COLUMNS + 1];
    double time_unit; /* in seconds */
    bool has_decimal_commas;
    const char *layout;
} pt_trace_columns;

/* `has` tells whether the header, or the first object, has a column. Refuses a trace that lacks one. */
bool pt_find_trace_columns(bool (*has)(const void *header, const char *name), const void *header,
                           bool is_json, pt_trace_columns *columns, pt_error *error);

/* Records it, or counts it as skipped. */
bool pt_read_trace_row(pt_trace_file *trace, const pt_trace_columns *columns, const cJSON *row, int line,
                       pt_error *error);
