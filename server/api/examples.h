/* What the examples of routes.c do first, so that each has something to work on and touches nothing else.
 *
 * A step is JSON: a `method`, a `path` and perhaps a `body`. With `gives_id`, its reply has the example's id.
 * With `in_background`, the example runs meanwhile. With `is_slow`, its effect takes a moment to show. */
#pragma once

#define PT_TEXT(...) #__VA_ARGS__
#define PT_STEP(method, path, body, more)                                                                    \
    "{\"method\":\"" method "\",\"path\":\"" path "\",\"body\":" body more "}"

#define PT_EXAMPLE_ID "api-example"
#define PT_EXAMPLE_NEW_ID "api-example-renamed"

/* clang-format off */
#define PT_EXAMPLE_PROFILE PT_TEXT({"name": "My GPU", "memory_gib": 24, "bandwidth_gb_s": 1008, "tflops": {"f16": 165}})
#define PT_EXAMPLE_CALIBRATION PT_TEXT({"engine": "llama.cpp", "constants": {"weight_bandwidth": 0.8}})
#define PT_EXAMPLE_RUN PT_TEXT({"q_heads": 8, "kv_heads": 2, "head_dim": 64, "kv_len": [1024, 4096]})
#define PT_EXAMPLE_RENAMING "{\"to\": \"" PT_EXAMPLE_NEW_ID "\"}"

#define PT_STORING(list, document) PT_STEP("PUT", list "/" PT_EXAMPLE_ID, document, "")
#define PT_AFTER_STORING(list, document)                                                                     \
    .example_id = PT_EXAMPLE_ID, .example_steps = "[" PT_STORING(list, document) "]"
/* The new id must be free, also when the example is run again. */
#define PT_BEFORE_RENAMING(list, document)                                                                   \
    .example_id = PT_EXAMPLE_ID, .example = PT_EXAMPLE_RENAMING,                                             \
    .example_steps = "[" PT_STEP("DELETE", list "/" PT_EXAMPLE_NEW_ID, "null", "") "," PT_STORING(list, document) "]"

#define PT_AFTER_QUEUEING .example_steps = "[" PT_STEP("POST", "/benchmarks", PT_EXAMPLE_RUN, ",\"gives_id\":true") "]"

#define PT_AFTER_QUEUEING_FOR_A_BROWSER                                                                      \
    .example_steps = "[" PT_STEP("POST", "/benchmarks",                                                      \
        PT_TEXT({"backend": "browser", "patience_seconds": 5, "q_heads": 8, "head_dim": 64, "kv_len": [1024], \
                 "adapter": {"name": "Example", "software": true, "max_buffer_bytes": 268435456,             \
                             "max_binding_bytes": 134217728, "max_workgroup_bytes": 16384,                   \
                             "max_invocations": 256, "max_groups": 65535}}),                                 \
        ",\"gives_id\":true,\"is_slow\":true") "]"

#define PT_WHILE_SIMULATING                                                                                  \
    .example_id = PT_EXAMPLE_ID,                                                                             \
    .example_steps = "[" PT_STEP("POST", "/serving?progress_id=" PT_EXAMPLE_ID,                              \
        PT_TEXT({"model": "llama-3.1-8b", "requests_per_s": 10, "requests": 300000, "capacity": true}),      \
        ",\"in_background\":true,\"is_slow\":true") "]"
/* clang-format on */
