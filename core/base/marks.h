/* Errors, warnings and fields' descriptions mark the name of a field or a route with backticks: `sweep.from`,
 * `GET /api/v1/hardware`. Each reader spells those in its own way. Other text between backticks, such as a
 * shell command, is no mark, and nor is anything between double quotes, which is the user's. */
#pragma once

#include "base/error.h"

/* May write something else over `name`, which has room for PT_FIELD_PATH_BYTES. */
typedef void pt_speller(char *name, const void *context);

/* Replaces each mark with what `spell` makes of its name. */
void pt_respell(char text[PT_MESSAGE_BYTES], pt_speller *spell, const void *context);

/* Leaves the bare names, as the API shows them. */
void pt_unmark(char text[PT_MESSAGE_BYTES]);
