#include "cli/here.h"

#include "api/machine/describe.h"
#include "cli/ask.h"

bool pt_call_add_machine(pt_call *call, pt_error *error) {
    if (!cJSON_IsTrue(pt_json_get(call->options, "here"))) return true;
    pt_app app;
    bool ok = pt_call_open(call, PT_APP_READS, &app, error) &&
              pt_add_this_machine(&app, call->fields, &call->assumed, error);
    pt_app_close(&app);
    return ok;
}
