/* Handlers and their tables speak of fields and routes. A user here knows flags and commands. */
#pragma once

#include "cli/flags.h"

/* Rewrites an error, a warning or a field's description. Quoted text stays as it is. */
void pt_reword(const pt_flags *flags, char text[PT_MESSAGE_BYTES]);
