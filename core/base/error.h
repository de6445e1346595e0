/* Errors are for the user's mistakes and the machine's failures; assertions are for ours. A function that
 * can fail returns false and fills a pt_error with a sentence that names the cause and what is allowed.
 *
 * Names of fields and routes in errors and warnings go between backticks (marks.h). */
#pragma once

#include <stdbool.h>

#include "base/util.h"

typedef enum {
    PT_INVALID = 1, /* the input is wrong, or past a stated limit */
    PT_UNSUPPORTED, /* the input is well formed, and we cannot answer it */
    PT_NOT_FOUND,
    PT_CONFLICT,    /* not in the state that the request needs */
    PT_STALE,       /* a condition that the request itself set does not hold */
    PT_BUSY,        /* worth trying again later; from here on, no mistake of the user's */
    PT_UNAVAILABLE, /* this machine lacks something */
    PT_STORAGE,     /* the data folder is full, read-only or damaged */
    PT_INTERNAL,
} pt_error_kind;

enum { PT_MESSAGE_BYTES = 640, PT_FIELD_PATH_BYTES = 96, PT_MAX_WARNINGS = 16 };

typedef struct {
    pt_error_kind kind;
    char field[PT_FIELD_PATH_BYTES]; /* at fault, as the API spells it: "overrides.kv_heads"; or empty */
    char text[PT_MESSAGE_BYTES];
} pt_error;

void pt_error_set(pt_error *error, pt_error_kind kind, const char *format, ...) PT_PRINTF(3, 4);

/* Invalid input in one field. The sentence opens with the field's name, and `format` goes on from there. */
void pt_error_set_field(pt_error *error, const char *field, const char *format, ...) PT_PRINTF(3, 4);

/* Says where it happened, as in "in line 3, ", before the text. The kind and the field stay. */
void pt_error_prefix(pt_error *error, const char *format, ...) PT_PRINTF(2, 3);

/* Sets the field at fault, unless the fault is not the user's. The text stays. */
void pt_error_blame(pt_error *error, const char *field);

/* Likewise, for a fault inside a file that `field` holds. The names in the text are then the file's keys or
 * columns, so they lose their marks. */
void pt_error_blame_file(pt_error *error, const char *field);

/* For `return pt_fail(...)`. Macros, so that static analysis sees the false. */
#define pt_fail(...) (pt_error_set(__VA_ARGS__), false)
#define pt_refuse(...) (pt_error_set_field(__VA_ARGS__), false)
/* For a sentence that does not open with the field's name, or an error of another kind. */
#define pt_fail_in(error, field, ...) (pt_error_set(error, __VA_ARGS__), pt_error_blame(error, field), false)
#define pt_fail_memory(error) pt_fail(error, PT_INTERNAL, "out of memory")

/* Assumptions that the user should know of. */
typedef struct {
    int count;
    char text[PT_MAX_WARNINGS][PT_MESSAGE_BYTES];
} pt_warnings;

/* Drops a repeat. When the list is full, its last entry says that more were left out. */
void pt_warn(pt_warnings *warnings, const char *format, ...) PT_PRINTF(2, 3);
void pt_warn_all(pt_warnings *warnings, const pt_warnings *more);
