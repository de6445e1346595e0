#include "api/presets.h"

#include <string.h>

#include "base/names.h"
#include "formats/json_in.h"

/* A model that is tuned to chat has its base's shape. */
#define IDLE_WORDS "instruct|it|chat|hf|meta"

static const char *after_owner(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static bool is_called(const pt_asset *preset, const cJSON *config, const char *typed) {
    const char *repository = pt_json_text(config, "repository", "");
    if (strchr(typed, '/')) return pt_same_words(typed, repository, IDLE_WORDS);
    return pt_same_words(typed, preset->name, IDLE_WORDS) ||
           pt_same_words(typed, after_owner(repository), IDLE_WORDS) ||
           pt_same_words(typed, pt_json_text(config, "name", ""), IDLE_WORDS);
}

bool pt_preset_find(const char *typed, const pt_asset **found, pt_error *error) {
    *found = pt_asset_find(pt_presets, typed);
    for (const pt_asset *preset = pt_presets; !*found && preset->name; preset++) {
        cJSON *config = pt_json_parse(preset->data, preset->size, preset->name, error);
        if (!config) return false;
        if (is_called(preset, config, typed)) *found = preset;
        cJSON_Delete(config);
    }
    return true;
}

const char *pt_preset_nearest(const char *typed) {
    pt_nearest nearest = {.typed = after_owner(typed)};
    for (const pt_asset *preset = pt_presets; preset->name; preset++)
        pt_nearest_offer(&nearest, preset->name);
    return nearest.best;
}
