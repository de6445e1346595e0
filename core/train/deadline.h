/* The fewest devices that train fast enough. */
#pragma once

#include "train/search.h"

/* As pt_find_layouts, on the fewest devices that it finds to reach `least_tokens_per_s`. Each count has its
 * own pt_search_batch. */
bool pt_find_fewest_devices(pt_layout_search *search, pt_trial_runs *found, pt_error *error);
