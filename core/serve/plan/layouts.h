/* The layouts that are worth trying for one worker. */
#pragma once

#include "serve/search.h"

enum { PT_MAX_LAYOUTS = 384 };

typedef struct {
    int count;
    pt_worker_layout at[PT_MAX_LAYOUTS]; /* the fewest devices first */
} pt_layouts;

/* The model is in the format that the team would run. Placement may still refuse some. */
void pt_list_layouts(const pt_search *search, const pt_model *model, const pt_team *team,
                     pt_layouts *layouts);

/* A bit for each pt_way that it needs. */
unsigned pt_ways_of(pt_worker_layout layout);

/* Whether they differ in nothing but their drafts. */
bool pt_is_split_alike(pt_worker_layout a, pt_worker_layout b);

/* Whether the search tries both a shorter and a longer draft than the layout's. */
bool pt_has_middling_draft(const pt_search *search, pt_worker_layout layout);
