/* The built-in devices, by what people call them: "GeForce RTX 4090". */
#pragma once

#include "base/asset.h"
#include "base/error.h"
#include "base/names.h"

typedef struct {
    const pt_asset *exact; /* the one that has those very words; or NULL */
    char partial[400];     /* else the ids of those that have more; or empty */
    pt_nearest nearest;    /* of those */
} pt_profile_matches;

bool pt_profiles_called(const char *typed, pt_profile_matches *matches, pt_error *error);

/* Whether a driver's name for a GPU is that of a built-in profile, their memory and an Apple chip's cores
 * aside. Unlike what people type, it must match in every word: a "Laptop GPU" is another device. */
bool pt_driver_may_mean(const char *name, const char *id);
