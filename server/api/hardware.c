#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/documents.h"
#include "api/handlers.h"
#include "api/profile_names.h"
#include "formats/profile.h"

static cJSON *find_profile(pt_app *app, const char *id, pt_error *error) {
    const pt_asset *profile = pt_asset_find(pt_profiles, id);
    if (profile) return pt_json_parse(profile->data, profile->size, "the profile", error);
    cJSON *stored = NULL;
    if (!pt_document_find(app, PT_PROFILE, id, &stored, error) || stored) return stored;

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

bool pt_api_hardware(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "hardware");
    for (const pt_asset *profile = pt_profiles; profile->name; profile++)
        pt_out_json(&reply->out, NULL, profile->data);
    bool ok = pt_documents_finish_list(app, PT_PROFILE, &reply->out, error);
    pt_out_end(&reply->out);
    return ok;
}

bool pt_api_profile(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    const pt_asset *built_in = pt_asset_find(pt_profiles, request->id);
    pt_hardware checked;
    if (request->method == PT_PUT)
        return pt_document_check_id(request->id, built_in, error) &&
               pt_profile_read(request->fields, &checked, error) &&
               pt_document_put(app, PT_PROFILE, request, reply, error);
    if (!built_in || request->method != PT_GET)
        return pt_document_get_or_delete(app, PT_PROFILE, request, reply, error);
    pt_out_text(&reply->out, built_in->data);
    return pt_request_is_plain(request, error);
}
