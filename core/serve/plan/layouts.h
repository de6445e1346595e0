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
