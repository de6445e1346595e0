/* A profile as a stored document: when it is whole, and what is added to it when it is read. */
#include <stdio.h>
#include <string.h>

#include "api/catalog.h"
#include "api/documents.h"
#include "api/profile_names.h"
#include "formats/measured_profile.h"
#include "formats/profile.h"

static bool is_built_in(const char *id) {
    return pt_asset_find(pt_profiles, id) || pt_asset_find(pt_hosts, id) || strcmp(id, PT_NO_HARDWARE) == 0;
}

static bool check_profile(const pt_app *app, const cJSON *profile, pt_error *error) {
    (void)app;
    return pt_profile_read(profile, &(pt_hardware){0}, error);
}

/* A chip that shares the system's memory is sold with many sizes of it. */
static bool borrow_memory(cJSON *profile, const cJSON *card) {
    const char *class = pt_json_text(card, "class", "");
    if (strcmp(class, "apple") == 0 || strcmp(class, "unified") == 0) return true;
    char note[256];
    snprintf(note, sizeof note,
             "WebGPU does not report a device's memory, so it was taken from the built-in %s.",
             pt_json_text(card, "name", ""));
    return pt_json_set(profile, "memory_gib", cJSON_Duplicate(pt_json_get(card, "memory_gib"), false)) &&
           (pt_json_get(profile, "notes") || cJSON_AddStringToObject(profile, "notes", note));
}

/* A measured GPU whose memory nobody has set has that of the built-in card of the very same name. */
static bool complete_profile(cJSON *profile, pt_error *error) {
    pt_measured_profile_migrate(profile);
    const char *adapter = pt_measured_gpu_name(profile);
    if (!adapter || cJSON_IsNumber(pt_json_get(profile, "memory_gib"))) return true;
    char name[128];
    const char *driver = strstr(adapter, " ("); /* "AMD Radeon RX 7900 XTX (RADV NAVI31)" */
    snprintf(name, sizeof name, "%.*s", (int)(driver ? (size_t)(driver - adapter) : strlen(adapter)),
             adapter);
    pt_profile_matches matches;
    if (!pt_profiles_called(name, &matches, error)) return false;
    if (!matches.exact) return true;
    cJSON *card = pt_json_parse(matches.exact->data, matches.exact->size, "the profile", error);
    bool ok = card && (borrow_memory(profile, card) || pt_fail_memory(error));
    cJSON_Delete(card);
    return ok;
}

const pt_document_type pt_profile_type = {PT_PROFILE,    "profile",        is_built_in,
                                          check_profile, complete_profile, pt_measured_profile_disclaim,
                                          "measured"};
