/* /machine: the hardware that pertoken runs on, for a caller who is at it. */
#include "api/handlers.h"
#include "api/machine/describe.h"

static bool write_detected(pt_app *app, pt_out *out, pt_warnings *warnings, pt_error *error) {
    cJSON *machine = pt_describe_this_machine(app, warnings, error);
    if (!machine) return false;
    for (const cJSON *member = machine->child; member; member = member->next)
        pt_out_tree(out, member->string, member);
    cJSON_Delete(machine);
    return true;
}

bool pt_api_machine(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    if (!pt_request_is_plain(request, error)) return false;
    pt_warnings warnings = {0};
    pt_out_object(&reply->out, NULL);
    if (!request->is_local) {
        pt_out_bool(&reply->out, "detected", false);
        pt_warn(&warnings,
                "This server is shared, so its hardware is not yours. Choose a device and a host, or "
                "run pertoken on your own machine.");
    } else if (!write_detected(app, &reply->out, &warnings, error)) {
        return false;
    }
    pt_out_warnings(&reply->out, &warnings);
    pt_out_end(&reply->out);
    return true;
}
