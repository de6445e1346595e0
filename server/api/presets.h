/* The built-in models, by their ids or by what people call them. */
#pragma once

#include "base/asset.h"
#include "base/error.h"

extern const pt_asset pt_presets[];

/* By its id, its name or its repository, however those are spelt. `found` may be NULL after a success. */
bool pt_preset_find(const char *typed, const pt_asset **found, pt_error *error);

/* An id to suggest. */
const char *pt_preset_nearest(const char *typed);
