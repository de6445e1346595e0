/* Templates (template.h) that several commands' views share. */
#pragma once

#define PT_MODEL_SUMMARY                                                                                     \
    "[{model.name}: ]{model.parameters:count} parameters[, {model.top_k} of {model.experts} experts at a "   \
    "time]"

#define PT_DEVICES "{asked.device_count} × {asked.hardware}"

#define PT_LENGTHS                                                                                           \
    "{asked.prompt_tokens} tokens in[ after {asked.cached_tokens} cached] and {asked.output_tokens} out"

/* A forecast's 80% band. */
#define PT_BAND(key) "{" key "_low:seconds} to {" key "_high:seconds}"

#define PT_COMMANDS_OPTION                                                                                   \
    { "commands", .type = PT_FIELD_BOOL, .doc = "show the command that starts each set-up" }

/* Goes beside the times of a scenario that cannot run. */
#define PT_IF_IT_RAN(prefix) "[{" prefix "fits?| if it ran}]"

#define PT_FITS(prefix) "{" prefix "fits?yes|no}{" prefix "tight?, narrowly|}"

/* clang-format off */
#define PT_FIT_ERRORS                                                                                        \
    {"Errors before the fit, after it, and on rows left out of it:", .rows = "errors/*/*", .cells = PT_CELLS(\
        {"When",            "{key:words}"},                                                                  \
        {"Figure",          "{subkey:words}"},                                                               \
        {"Rows",            "{count}"},                                                                      \
        {"Median",          "{median:percent}"},                                                             \
        {"90th percentile", "{p90:percent}"})}
/* clang-format on */
