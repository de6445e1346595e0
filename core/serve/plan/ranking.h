/* The order of candidates, and of the devices that are tried. */
#pragma once

#include "serve/search.h"

/* Below 0 if the first is the better. */
int pt_compare_merit(const pt_candidate *a, const pt_candidate *b);

/* Moves a candidate that is new or has changed to its place among the others. */
void pt_rank(pt_search_result *found, int at);

/* Most bandwidth for its price first. */
void pt_order_offers(const pt_search *search, const pt_offer **offers);

/* Whether the first runs the same weights on the same engine, and is in no way worse or dearer. */
bool pt_outclasses(const pt_team *a, const pt_team *b);
