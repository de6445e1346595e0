#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/catalog.h"
#include "api/machine/match.h"
#include "api/profile_names.h"
#include "formats/profile.h"
#include "place/driver.h"

/* Drivers report a little less than the size on the box. */
static const double SAME_MEMORY = 0.03;

double pt_found_gib(double bytes) {
    return fmax(round(10 * bytes / PT_GIB), 1) / 10;
}

/* An Apple chip's id ends with its cores. */
static int cores_of(const pt_hardware *chip) {
    return (int)strtol(strrchr(chip->id, '-') + 1, NULL, 10);
}

/* With nothing to go by, that is the smallest. */
static double distance(const pt_found_gpu *gpu, const pt_hardware *profile) {
    return pt_is_mac(profile) ? abs(cores_of(profile) - gpu->cores)
                              : fabs(profile->memory_bytes - gpu->memory_bytes);
}

/* Leaves the whole profile in the match. */
static bool find_nearest(const pt_found_gpu *gpu, pt_gpu_match *match, pt_error *error) {
    for (const pt_asset *profile = pt_profiles; profile->name; profile++) {
        if (!pt_driver_may_mean(gpu->name, profile->name)) continue;
        pt_hardware hardware;
        cJSON *json = pt_json_parse(profile->data, profile->size, profile->name, error);
        bool ok = json && pt_profile_read(json, &hardware, error);
        bool is_nearer = ok && (!match->value || distance(gpu, &hardware) < distance(gpu, &match->hardware));
        cJSON_Delete(is_nearer ? match->value : json);
        if (is_nearer) *match = (pt_gpu_match){json, hardware};
        if (!ok) return false;
    }
    return true;
}

static void warn_of_doubts(const pt_found_gpu *gpu, const pt_hardware *profile, bool is_resized,
                           pt_warnings *warnings) {
    double profile_gib = pt_found_gib(profile->memory_bytes);
    if (pt_is_mac(profile) && gpu->cores != cores_of(profile))
        pt_warn(warnings, "The %s is timed as one with %d GPU cores, which may not be its number.", gpu->name,
                cores_of(profile));
    if (!pt_is_card(profile)) return;
    if (gpu->memory_bytes == 0)
        pt_warn(warnings, "The system does not say how much memory the %s has; the %g GiB of %s are assumed.",
                gpu->name, profile_gib, profile->id);
    else if (is_resized)
        pt_warn(
            warnings,
            "The %s has %g GiB, not the %g of %s. Its own memory is used with that profile's speeds, which "
            "may be too high for another variant.",
            gpu->name, pt_found_gib(gpu->memory_bytes), profile_gib, profile->id);
}

static bool resize(pt_gpu_match *match, const char *name, double memory_bytes) {
    char own[PT_FOUND_NAME_BYTES + 32];
    snprintf(own, sizeof own, "%s (%g GiB)", name, pt_found_gib(memory_bytes));
    match->hardware.memory_bytes = pt_found_gib(memory_bytes) * PT_GIB;
    cJSON_DeleteItemFromObjectCaseSensitive(match->value, "source");
    cJSON_DeleteItemFromObjectCaseSensitive(match->value, "notes");
    return pt_json_set(match->value, "name", cJSON_CreateString(own)) &&
           pt_json_set(match->value, "memory_gib", cJSON_CreateNumber(pt_found_gib(memory_bytes)));
}

bool pt_match_gpu(const pt_inventory *inventory, const pt_found_gpu *gpu, pt_gpu_match *match,
                  pt_warnings *warnings, pt_error *error) {
    match->value = NULL;
    if (!find_nearest(gpu, match, error)) return false;
    if (!match->value) {
        pt_warn(warnings,
                "No profile matches the %s, so it is left out. To count it, give `hardware` a profile of "
                "your own, or the nearest that `GET /api/v1/hardware` lists.",
                gpu->name);
        return true;
    }
    const pt_hardware *profile = &match->hardware;
    double memory_bytes = gpu->memory_bytes + (pt_is_card(profile) ? 0 : inventory->memory_bytes);
    /* A shared memory's profile allows for what the system keeps from programs. */
    double seen_bytes =
        pt_is_card(profile) || pt_is_mac(profile) ? profile->memory_bytes : pt_driver_of(profile).total_bytes;
    bool is_resized = memory_bytes > 0 && fabs(memory_bytes / seen_bytes - 1) > SAME_MEMORY;
    warn_of_doubts(gpu, profile, is_resized, warnings);
    if (is_resized) return resize(match, gpu->name, memory_bytes) || pt_fail_memory(error);
    cJSON_Delete(match->value);
    match->value = cJSON_CreateString(profile->id);
    return match->value || pt_fail_memory(error);
}
