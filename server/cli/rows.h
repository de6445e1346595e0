/* A reply as flat rows, which is what tables and CSV are made of. */
#pragma once

#include "formats/json_in.h"
#include "formats/json_out.h"

/* Returns a list of objects whose members have dotted names, such as "decode.seconds". Their text is not yet
 * neutralised. Lists in them are borrowed from `reply`. The caller deletes it; NULL if memory ran out.
 *
 * Each step of `path`, between slashes, names one or more members: "decode|prefill", or "*" for all. A list
 * gives a row for each item, and a step that names several gives each row its member's name as "key" (a
 * second such, "subkey"). Where one list holds another, the inner rows inherit the outer's members. An empty
 * path makes one row of all. Of paths separated by commas, the first that has rows is taken. */
cJSON *pt_rows_of(const cJSON *reply, const char *path);

/* Every member that any row has becomes a column, unless it is a list. */
void pt_rows_write_csv(pt_out *out, const cJSON *rows);
