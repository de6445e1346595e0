/* Looking up a name that a user typed, and finding what they probably meant. */
#pragma once

#include <stddef.h>

/* The position of `name` in a NULL-ended list, or -1. */
int pt_name_index(const char *const *names, const char *name);

/* Writes a NULL-ended list as "a, b, c", cut to fit. Returns `out`. */
const char *pt_names_join(const char *const *names, char *out, size_t size);

/* Set `typed`, offer each candidate, then read `best`. Candidates must outlive the search. */
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} pt_nearest;

void pt_nearest_offer(pt_nearest *nearest, const char *candidate);
