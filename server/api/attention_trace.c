/* /attention/trace: flash attention, stopped at one tile. */
#include <math.h>
#include <stdlib.h>

#include "api/app.h"
#include "api/handlers.h"
#include "formats/trace.h"
#include "jobs/queue.h"

static void add_warnings(pt_trace_call *call) {
    if (!isfinite(call->errors.max_abs))
        pt_warn(&call->warnings,
                "The polynomial made a row's sum zero or too large, so its output is not finite.");
    if (call->trace.exp == PT_EXP_TAYLOR && call->errors.max_abs_exp > 0.1)
        pt_warn(&call->warnings,
                "The raw polynomial is off by %.2g in this tile: it only follows exp near 0. Range reduction "
                "(exp: reduced) keeps it there.",
                call->errors.max_abs_exp);
    if (call->format == PT_TRACE_AS_TAR && call->input_format == PT_STORAGE_F32)
        pt_warn(&call->warnings, "The results follow from the f32 inputs. For results that follow from the "
                                 "f16 files, set `input_format` to f16.");
}

static bool run(pt_app *app, pt_trace_call *call, pt_reply *reply, pt_error *error) {
    pt_message message = {.kind = PT_MESSAGE_TRACE,
                          .trace = call->trace,
                          .payload = call->block,
                          .payload_bytes = pt_trace_bytes(&call->trace)};
    if (!pt_kernel_call_run(pt_queue_kernel_calls(app->queue), &message, error)) return false;
    free(call->block);
    call->block = message.payload;
    call->errors = message.trace_errors;
    add_warnings(call);
    if (call->format == PT_TRACE_AS_JSON) {
        pt_trace_write_json(&reply->out, call);
    } else {
        reply->content_type = "application/x-tar";
        pt_trace_write_tar(&reply->out, call);
    }
    return true;
}

bool pt_api_attention_trace(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_trace_call call;
    bool ok = pt_trace_read(request->fields, &call, error) && run(app, &call, reply, error);
    free(call.block);
    return ok;
}
