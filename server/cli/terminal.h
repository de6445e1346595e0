/* Text on its way to a terminal: made harmless, measured and wrapped. */
#pragma once

#include <stdio.h>

#include "formats/json_out.h"

/* How a stream is written to. */
typedef struct {
    int columns; /* to wrap prose at; 0 if it is no terminal */
    bool styled; /* takes escape sequences */
} pt_screen;

pt_screen pt_screen_of(FILE *stream);

/* Turns line breaks and tabs into spaces, and other controls and bytes that are not UTF-8 into "?". */
void pt_neutralise(char *text);

/* The columns that `size` bytes of UTF-8 take. */
int pt_text_width(const char *text, size_t size);

void pt_put_spaces(pt_out *out, int count);
void pt_put_bold(pt_out *out, pt_screen screen, const char *text);

/* Ends a line that has reached column `indent`, going on at that column on as many more as it takes. */
void pt_put_wrapped(pt_out *out, const char *text, int indent, int columns);

/* Writes a line to standard error. `text` may be a user's. */
void pt_tell(const char *lead, const char *text);
