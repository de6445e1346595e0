#include "cli/commands/run_view.h"

#include <string.h>

/* clang-format off */
#define RUN_AND_DEVICE                                                                                       \
    {"Run",     "{id}, {status}[{disturbed?, but disturbed}][: {error}]"},                                   \
    {"Device",  "{hardware.name}: {hardware.bandwidth_gb_s} GB/s, {hardware.tflops.f32} TFLOP/s in f32"},    \
    {"Profile", "{hardware.id}"}

#define BACKEND "{request.backend}[ ({request.isa}, threads: {request.threads})]"
#define SPREAD "{spread:percent}[{disturbed?, disturbed}]"

static const pt_section attention_view[] = {
    {.cells = PT_CELLS(
        RUN_AND_DEVICE,
        {"Kernel", "{request.kernel} {request.phase} on " BACKEND ", batch {request.batch}, cache {request.kv}"},
        {"Shape",  "[{request.model}][{request.q_heads} heads of size {request.head_dim}, {request.kv_heads} for keys "
                   "and values]"})},
    {.rows = "results", .cells = PT_CELLS(
        {"Length",      "{kv_len:length}"},
        {"Measured",    "{median_seconds:seconds}"},
        {"Spread",      SPREAD},
        {"Predicted",   "{predicted_seconds:seconds}"},
        {"GB/s",        "{gb_s}"},
        {"GFLOP/s",     "{gflop_s}"},
        {"Of roofline", "{roofline_share:percent}"},
        {"All layers",  "{model_seconds:seconds}"})},
    {0},
};

static const pt_section token_view[] = {
    {.cells = PT_CELLS(
        RUN_AND_DEVICE,
        {"Timed", "a whole decode step with pertoken's own kernels, on " BACKEND},
        {"Model", "{request.model}, weights {request.weights}, cache {request.kv}"},
        {"Batch", "{request.batch} × {request.q_len} new tokens"})},
    {.rows = "results", .cells = PT_CELLS(
        {"Length",             "{kv_len:length}"},
        {"Tokens/s",           "{tokens_per_s}"},
        {"llama.cpp forecast", "{predicted_tokens_per_s}"},
        {"Step",               "{median_seconds:seconds}"},
        {"Spread",             SPREAD},
        {"GB/s",               "{gb_s}"},
        {"Of roofline",        "{roofline_share:percent}"},
        {"Scaled from",        "{scaled:if}{timed_layers} of {model_layers} layers"})},
    {"Time by op, at a length of {longest.kv_len:length}:", .rows = "longest/ops", .cells = PT_CELLS(
        {"Op",                 "{name}"},
        {"Measured",           "{seconds:seconds}"},
        {"llama.cpp forecast", "{predicted_seconds:seconds}"},
        {"Reads",              "[{bytes:bytes}]"})},
    {0},
};
/* clang-format on */

static double length_of(const cJSON *result) {
    return cJSON_GetNumberValue(pt_json_get(result, "kv_len"));
}

const pt_section *pt_run_view(cJSON *run) {
    if (strcmp(pt_json_text(pt_json_get(run, "request"), "scope", ""), "token") != 0) return attention_view;
    const cJSON *result, *longest = NULL;
    cJSON_ArrayForEach (result, pt_json_get(run, "results"))
        if (!longest || length_of(result) > length_of(longest)) longest = result;
    return !longest || pt_json_lend(run, "longest", longest) ? token_view : NULL;
}
