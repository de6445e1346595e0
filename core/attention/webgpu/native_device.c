#include "attention/webgpu/native_device.h"

#include <string.h>

int pt_native_text_length(WGPUStringView text) {
    return text.data
               ? (int)strnlen(text.data, text.length < PT_MESSAGE_BYTES ? text.length : PT_MESSAGE_BYTES)
               : 0;
}

void pt_native_fail(pt_native_device *native, const char *what, WGPUStringView message) {
    if (native->failure.kind) return;
    pt_error_set(&native->failure, PT_INTERNAL, "%s on %s: %.*s", what, native->host.adapter.name,
                 pt_native_text_length(message), message.data ? message.data : "");
}
