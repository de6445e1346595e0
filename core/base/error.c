#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/marks.h"

void pt_error_set(pt_error *error, pt_error_kind kind, const char *format, ...) {
    char text[PT_MESSAGE_BYTES]; /* the arguments may point into the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error->kind = kind;
    error->field[0] = '\0';
    memcpy(error->text, text, sizeof text);
}

void pt_error_set_field(pt_error *error, const char *field, const char *format, ...) {
    char rest[PT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rest, sizeof rest, format, arguments);
    va_end(arguments);
    pt_error_set(error, PT_INVALID, "`%s` %s", field, rest);
    snprintf(error->field, sizeof error->field, "%s", field);
}

void pt_error_prefix(pt_error *error, const char *format, ...) {
    char prefix[PT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    pt_error inner = *error;
    pt_error_set(error, inner.kind, "%s%s", prefix, inner.text);
    memcpy(error->field, inner.field, sizeof inner.field);
}

void pt_error_blame(pt_error *error, const char *field) {
    if (error->kind < PT_BUSY) snprintf(error->field, sizeof error->field, "%s", field);
}

void pt_error_blame_file(pt_error *error, const char *field) {
    pt_unmark(error->text);
    pt_error_blame(error, field);
}

void pt_warn(pt_warnings *warnings, const char *format, ...) {
    char text[PT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (int i = 0; i < warnings->count; i++)
        if (strcmp(warnings->text[i], text) == 0) return;
    if (warnings->count == PT_MAX_WARNINGS)
        snprintf(warnings->text[PT_MAX_WARNINGS - 1], PT_MESSAGE_BYTES, "More warnings were left out.");
    else
        memcpy(warnings->text[warnings->count++], text, sizeof text);
}

void pt_warn_all(pt_warnings *warnings, const pt_warnings *more) {
    for (int i = 0; i < more->count; i++) pt_warn(warnings, "%s", more->text[i]);
}
