/* How few devices hold a scenario by themselves: with no host and no other cards, and in any split that the
 * engine and the model allow, whatever split was asked for. */
#pragma once

#include "api/scenario.h"

enum { PT_MOST_COUNTED_DEVICES = 64 };

typedef struct {
    const pt_scenario *asked;
    pt_scenario *trial; /* a fork of it, which the searches change */
    int weights;
} pt_fewest;

/* Writes `needed`: the fewest of one device, as a request names it. Null if no number will do. */
bool pt_write_needed(pt_out *out, const pt_fewest *search, const cJSON *hardware, pt_error *error);

/* Writes `smallest`: of the built-in devices, the one that it takes the fewest of; of those, the one with the
 * least memory; and of those, the fastest. */
bool pt_write_smallest(pt_out *out, const pt_fewest *search, pt_error *error);

/* The most units of work that those take, for so many candidates. The scenario has its model. */
double pt_fewest_work(const pt_scenario *asked, int candidates);
