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

/* What drivers and ids add to a card's name, or leave out, without meaning another card. */
#define DRIVERS_WORDS                                                                                        \
    "nvidia|geforce|tesla|amd|radeon|instinct|intel|generation|blackwell|workstation|edition|oam|gcd|"       \
    "sxm|sxm2|sxm4|sxm5|sxm6|hbm3|hbm3e|8gb|16gb|32gb|40gb|80gb|96gb|120gb|144g|144gb|480gb"

bool pt_driver_may_mean(const char *name, const char *id) {
    /* These profiles are called after the machine, and not after its chip. */
    if (strcmp(id, "dgx-spark") == 0) return pt_same_words(name, "GB10", DRIVERS_WORDS);
    if (strcmp(id, "strix-halo") == 0) return strcasestr(name, "Ryzen AI Max+") && strstr(name, "395");
    if (strncmp(name, "Apple ", 6) != 0) return pt_same_words(name, id, DRIVERS_WORDS);
    char chip[PT_MAX_ID_BYTES];
    const char *cores = strrchr(id, '-');
    snprintf(chip, sizeof chip, "%.*s", cores ? (int)(cores - id) : 0, id);
    return pt_same_words(name, chip, "apple");
}
