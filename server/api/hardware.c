#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/document_routes.h"
#include "api/handlers.h"
#include "api/profile_names.h"
#include "formats/profile.h"

static void note_if_built_in(void *ids, const char *id, const char *text) {
    (void)text;
    if (pt_profile_type.is_built_in(id)) cJSON_AddTrueToObject(ids, id);
}

bool pt_find_outranking_profiles(pt_app *app, pt_error *error) {
    app->outranking = cJSON_CreateObject();
    if (!app->outranking) return pt_fail_memory(error);
    /* A store that cannot be read says so to whoever needs it. */
    pt_store_read_documents(app->store, PT_PROFILE, NULL, note_if_built_in, app->outranking, &(pt_error){0});
    return true;
}

const pt_asset *pt_built_in_profile(pt_app *app, const pt_asset *among, const char *id) {
    pt_document own = {0};
    bool is_outranked = pt_json_get(app->outranking, id) &&
                        (!pt_document_read(app, &pt_profile_type, id, &own, &(pt_error){0}) || own.text);
    pt_document_release(&own);
    return is_outranked ? NULL : pt_asset_find(among, id);
}

/* A host is a device too, when it runs alone. */
static const pt_asset *built_in_profile(pt_app *app, const char *id) {
    const pt_asset *device = pt_built_in_profile(app, pt_profiles, id);
    return device ? device : pt_built_in_profile(app, pt_hosts, id);
}

static cJSON *find_profile(pt_app *app, const char *id, pt_error *error) {
    const pt_asset *profile = built_in_profile(app, id);
    if (profile) return pt_json_parse(profile->data, profile->size, "the profile", error);
    cJSON *stored = NULL;
    if (!pt_document_find(app, &pt_profile_type, id, &stored, error) || stored) return stored;
    if (strcmp(id, PT_NO_HARDWARE) == 0) {
        pt_error_set_field(error, "hardware",
                           "is none, which runs on the `host` alone; name one, such as desktop-ddr5-6000");
        return NULL;
    }

    pt_profile_matches matches;
    if (!pt_profiles_called(id, &matches, error)) return NULL;
    if (matches.exact) return pt_json_parse(matches.exact->data, matches.exact->size, "the profile", error);
    if (strchr(matches.partial, ',')) {
        pt_error_set_field(error, "hardware",
                           "\"%.64s\" names several devices; the nearest is \"%s\". It may mean %s", id,
                           matches.nearest.best, matches.partial);
        return NULL;
    }

    pt_nearest nearest = {.typed = id};
    char kept[PT_MAX_ID_BYTES];
    for (profile = pt_profiles; profile->name; profile++) pt_nearest_offer(&nearest, profile->name);
    pt_documents_offer(app, PT_PROFILE, &nearest, kept);
    pt_error_set_field(
        error, "hardware",
        "\"%.64s\" is not a profile's id; the nearest is \"%s\". `GET /api/v1/hardware` lists them", id,
        *matches.partial ? matches.partial : nearest.best);
    return NULL;
}

bool pt_hardware_resolve(pt_app *app, const cJSON *value, pt_hardware *hardware, pt_error *error) {
    if (cJSON_IsArray(value))
        return pt_refuse(error, "hardware",
                         "is a list; it must be one device. Put further cards in `other_gpus`");
    if (cJSON_IsObject(value)) return pt_profile_read(value, hardware, error);
    char quote[PT_QUOTE_BYTES];
    cJSON *profile = find_profile(app,
                                  !value                  ? PT_DEFAULT_HARDWARE
                                  : cJSON_IsString(value) ? value->valuestring
                                                          : pt_json_quote(value, quote),
                                  error);
    bool ok = profile && pt_profile_read(profile, hardware, error);
    cJSON_Delete(profile);
    return ok;
}

bool pt_check_memory_is_known(const pt_hardware *hardware, pt_error *error) {
    return hardware->memory_bytes > 0 || pt_fail_in(error, "hardware", PT_UNSUPPORTED,
                                                    "the memory of %s is not known, since WebGPU does not "
                                                    "report it; set memory_gib in its profile",
                                                    hardware->id);
}

bool pt_api_hardware(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "hardware");
    for (const pt_asset *profile = pt_profiles; profile->name; profile++)
        if (built_in_profile(app, profile->name)) pt_out_json(&reply->out, NULL, profile->data);
    bool ok = pt_documents_finish_list(app, &pt_profile_type, NULL, &reply->out, error);
    pt_out_end(&reply->out);
    return ok;
}

bool pt_api_profile(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    const pt_asset *built_in = built_in_profile(app, request->id);
    if (!built_in || request->method != PT_GET)
        return pt_document_route(app, &pt_profile_type, request, reply, error);
    pt_out_text(&reply->out, built_in->data);
    return pt_request_is_plain(request, error);
}
