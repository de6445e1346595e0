/* Looking up a name that a user typed, and finding what they probably meant. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The position of `name` in a NULL-ended list, or -1. */
int pt_name_index(const char *const *names, const char *name);

/* The same, whatever the case. */
int pt_choice_index(const char *const *names, const char *name);

/* Whatever the case, the punctuation and the `idle` words, "a|b": whether two names are one, or `name` has
 * every word of `part`. */
bool pt_same_words(const char *a, const char *b, const char *idle);
bool pt_has_words(const char *name, const char *part, const char *idle);

/* Writes a NULL-ended list as "a, b, c", cut to fit. Returns `out`. */
const char *pt_names_join(const char *const *names, char *out, size_t size);

/* Visits the names in "a|b|c", of which NULL has none:
 *
 *     for (pt_options at = {"a|b|c"}; pt_options_next(&at);) use(at.text); */
typedef struct {
    const char *rest;
    char text[80];
} pt_options;

bool pt_options_next(pt_options *at);

/* Whether the text holds one of "a|b|c", whatever the case. */
bool pt_holds_any(const char *text, const char *parts);

/* Set `typed`, offer each candidate, then read `best`. Candidates must outlive the search. */
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} pt_nearest;

void pt_nearest_offer(pt_nearest *nearest, const char *candidate);
