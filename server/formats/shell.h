/* A command for a POSIX shell, written a word at a time. */
#pragma once

#include "formats/json_out.h"

/* Words of ours, which need no quotes: a program, or flags and their values. */
void pt_shell_words(pt_out *command, const char *format, ...) PT_PRINTF(2, 3);

/* Text that is not empty, such as JSON, as one word that the shell leaves as it is. */
void pt_shell_text(pt_out *command, const char *text);

/* A user's path or id, as one word that neither the shell nor the program takes for anything else. */
void pt_shell_path(pt_out *command, const char *path);
