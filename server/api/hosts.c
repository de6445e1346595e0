/* The machines that cards are in. A host is a profile of class cpu, so the user's own are stored as any
 * other. */
#include <string.h>

#include "api/catalog.h"
#include "api/documents.h"
#include "api/handlers.h"
#include "formats/profile.h"

static bool refuse_unknown(pt_app *app, const char *id, pt_error *error) {
    pt_nearest nearest = {.typed = id};
    char kept[PT_MAX_ID_BYTES];
    for (const pt_asset *host = pt_hosts; host->name; host++) pt_nearest_offer(&nearest, host->name);
    pt_documents_offer(app, PT_PROFILE, &nearest, kept);
    return pt_refuse(error, "host",
                     "\"%.64s\" is not a host's id; the nearest is \"%s\". `GET /api/v1/hosts` lists them",
                     id, nearest.best);
}

/* The caller deletes it; NULL on failure. */
static cJSON *find_host(pt_app *app, const char *id, pt_error *error) {
    const pt_asset *built_in = pt_built_in_profile(app, pt_hosts, id);
    if (built_in) return pt_json_parse(built_in->data, built_in->size, "the profile", error);
    cJSON *stored = NULL;
    if (pt_document_find(app, &pt_profile_type, id, &stored, error) && !stored)
        refuse_unknown(app, id, error);
    return stored;
}

bool pt_host_resolve(pt_app *app, const cJSON *value, pt_hardware *host, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    bool ok;
    if (cJSON_IsObject(value)) {
        /* First, or a misspelt class would be told what a GPU's profile lacks. */
        const char *class = pt_json_text(value, "class", PT_CPU_CLASS);
        if (strcmp(class, PT_CPU_CLASS) != 0)
            return pt_refuse(error, "host.class", "is %s; a host's must be cpu",
                             pt_json_quote(pt_json_get(value, "class"), quote));
        ok = pt_profile_read_as(value, "host", PT_CPU_CLASS, host, error);
    } else {
        cJSON *found =
            find_host(app, cJSON_IsString(value) ? value->valuestring : pt_json_quote(value, quote), error);
        ok = found && pt_profile_read_as(found, "host", "", host, error);
        cJSON_Delete(found);
    }
    if (ok && !host->is_cpu)
        return pt_refuse(error, "host", "is %s, which is not a CPU; its profile must have the class cpu",
                         host->id);
    return ok &&
           (host->memory_bytes > 0 || pt_refuse(error, "host.memory_gib", "is required: its memory in GiB"));
}

bool pt_api_hosts(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "hosts");
    for (const pt_asset *host = pt_hosts; host->name; host++)
        if (pt_built_in_profile(app, pt_hosts, host->name)) pt_out_json(out, NULL, host->data);
    bool ok = pt_documents_finish_list(app, &pt_profile_type, PT_CPU_CLASS, out, error);
    pt_out_end(out);
    return ok;
}
