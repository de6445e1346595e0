/* The help, from the tables of commands and fields. The manual says the same in roff. */
#pragma once

#include "cli/command.h"

#define PT_TAGLINE "tells you what a transformer's token costs"

/* What holds for every command: terms and their meanings. Ends with NULLs. */
extern const char *const pt_help_terms[][2];

void pt_help_write(pt_out *out, pt_screen screen);
void pt_help_write_command(pt_out *out, pt_screen screen, const pt_command *command);

/* Gets how each flag is typed, and its meaning with its choices and default. A NULL `meaning` makes `term` a
 * heading for the flags that follow. */
typedef void pt_entry_writer(pt_out *out, pt_screen screen, const char *term, const char *meaning);

void pt_help_list_flags(pt_out *out, pt_screen screen, const pt_command *command, pt_entry_writer *write);
