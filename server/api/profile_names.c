#include "api/profile_names.h"

#include <stdio.h>
#include <string.h>

#include "api/catalog.h"

/* Makers and brands, which tell no two devices apart. */
#define BRANDS                                                                                               \
    "nvidia|geforce|rtx|tesla|amd|radeon|rx|instinct|intel|google|apple|gpu|mac|macbook|mini|studio|air"

/* A Mac is known here by its chip. The "Pro" of a MacBook is not the chip's. */
static bool may_mean(const char *typed, const char *name) {
    const char *laptop = strcasestr(typed, "macbook");
    bool is_mac = strncmp(name, "Apple", 5) == 0;
    if (!strcasestr(typed, "mac") && !strcasestr(typed, "apple")) return pt_has_words(name, typed, BRANDS);
    return is_mac && !(laptop && strstr(name, "Ultra")) &&
           pt_has_words(name, typed, strcasestr(typed, "macbook pro") ? BRANDS "|pro" : BRANDS);
}

static bool is_only_brands(const char *typed) {
    return pt_has_words("", typed, BRANDS) && !strcasestr(typed, "mac") && !strcasestr(typed, "apple");
}

static void add_partial(pt_profile_matches *matches, const char *id) {
    size_t used = strlen(matches->partial);
    if (used + strlen(id) + 2 < sizeof matches->partial)
        snprintf(matches->partial + used, sizeof matches->partial - used, "%s%s", used ? ", " : "", id);
    pt_nearest_offer(&matches->nearest, id);
}

bool pt_profiles_called(const char *typed, pt_profile_matches *matches, pt_error *error) {
    *matches = (pt_profile_matches){.nearest.typed = typed};
    if (is_only_brands(typed)) return true;
    for (const pt_asset *profile = pt_profiles; profile->name && !matches->exact; profile++) {
        cJSON *json = pt_json_parse(profile->data, profile->size, profile->name, error);
        if (!json) return false;
        const char *name = pt_json_text(json, "name", "");
        if (pt_same_words(typed, profile->name, BRANDS) || pt_same_words(typed, name, BRANDS))
            matches->exact = profile;
        else if (may_mean(typed, name))
            add_partial(matches, profile->name);
        cJSON_Delete(json);
    }
    return true;
}
