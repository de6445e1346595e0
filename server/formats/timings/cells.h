/* Looking up what a tool wrote. Each tool and release has its own name for a thing, so `keys` lists them as
 * "a|b.c", where a dot reaches into an object. The first that is there, and not null, counts. */
#pragma once

#include "formats/timings/timed.h"

const cJSON *pt_cell_of(const cJSON *cells, const char *keys);

/* Even one that is null. */
bool pt_has_cell(const cJSON *cells, const char *keys);

/* Empty if there is none. */
const char *pt_cell_text(const cJSON *cells, const char *keys);

/* Also a truth value, or the number that text starts with, as in "1,692.5 ± 0.4". NAN if it is unreadable. */
double pt_cell_number(const cJSON *cells, const char *keys, double fallback);

/* The nearest int; 0 for a NAN. */
int pt_nearest_int(double number);

/* Copies the first `length` bytes, or as many as fit, and zeroes the rest. */
void pt_state(char into[PT_STATED_BYTES], const char *text, size_t length);
