/* Reading the system's small text files, and the output of its programs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/util.h"

enum { PT_SYSTEM_LINE_BYTES = 1024, PT_PROGRAM_SECONDS = 5 };

typedef struct {
    char text[PT_SYSTEM_LINE_BYTES];
} pt_system_line;

/* The rest of the first line that starts with `key`, less the blanks around it; "" if there is none. */
char *pt_system_read(pt_system_line *line, const char *key, const char *path_format, ...) PT_PRINTF(3, 4);

/* Less its line break. `file` may be NULL. */
bool pt_system_next_line(FILE *file, pt_system_line *line);

/* What a program printed, for the caller to close; NULL if it is missing, fails or outlasts its time. */
FILE *pt_system_output(char *const *arguments);
