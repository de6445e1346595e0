/* Writing JSON, or any text, straight into a growing buffer. cJSON's printer is slow and rounds large counts.
 *
 * Start from a zeroed pt_out. `key` is a name of ours, written as it is, or NULL at the top level and within
 * arrays. Running out of memory sets `failed` and makes later calls do nothing, so only the last reader need
 * check. */
#pragma once

#include <cjson/cJSON.h>

#include "base/error.h"

typedef struct {
    char *text; /* NUL-ended once anything is written */
    size_t length, capacity;
    bool failed, needs_comma;
    uint64_t open_arrays; /* a bit for each open bracket, innermost lowest: is it an array's? */
    pt_warnings *marked;  /* if set, collects the warnings that are written, with their marks */
} pt_out;

void pt_out_release(pt_out *out);

void pt_out_object(pt_out *out, const char *key);
void pt_out_array(pt_out *out, const char *key);
void pt_out_end(pt_out *out);

/* Whole numbers are exact, others have 15 digits, and one that is not finite is null. */
void pt_out_number(pt_out *out, const char *key, double value);
void pt_out_rounded(pt_out *out, const char *key, double value, int digits);
void pt_out_bool(pt_out *out, const char *key, bool value);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void pt_out_string(pt_out *out, const char *key, const char *text);
/* An error or a field's description, less its marks (base/marks.h). */
void pt_out_unmarked(pt_out *out, const char *key, const char *text);
/* Text of ours that needs no escapes. */
void pt_out_plain(pt_out *out, const char *key, const char *text);
/* `json` must already be valid. */
void pt_out_json(pt_out *out, const char *key, const char *json);
void pt_out_tree(pt_out *out, const char *key, const cJSON *tree);
/* A NULL-ended list, as an array. */
void pt_out_names(pt_out *out, const char *key, const char *const *names);
void pt_out_warnings(pt_out *out, const pt_warnings *warnings);

/* Plain text, for replies that are not JSON. */
void pt_out_bytes(pt_out *out, const char *bytes, size_t size);
void pt_out_text(pt_out *out, const char *text);
void pt_out_format(pt_out *out, const char *format, ...) PT_PRINTF(2, 3);
