/* The work that each part of a search may take. How much pruning will save cannot be foreseen, so each part
 * counts its work as it goes, and stops at its allowance. */
#pragma once

#include "serve/search.h"

typedef struct {
    double searching, confirming, tracing; /* the last is for the frontier */
    double listing;                        /* which is never cut short */
} pt_allowance;

pt_allowance pt_allowance_of(const pt_search *search);
