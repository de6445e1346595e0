/* The work that each part of a search may take. How much pruning will save cannot be foreseen, so each part
 * counts its work as it goes, and stops at its allowance. */
#pragma once

#include "serve/search.h"

/* Units of work for confirming a set-up that passes. */
#define PT_USUAL_TO_CONFIRM 3e5

typedef struct {
    double searching, tracing; /* the second is for the frontier */
    double confirming;         /* which also gets what searching leaves */
    double listing;            /* which is never cut short */
} pt_allowance;

pt_allowance pt_allowance_of(const pt_search *search);

/* The work after which no more confirmations are begun, once there is a winner, if searching took that much.
 */
double pt_usual_confirming(const pt_search *search, double searched);
