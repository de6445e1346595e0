/* What `training` and `layouts` share of their views. */
#pragma once

#include "formats/json_in.h"

/* Gives each item of the list `flags`: the fields of that member of it, as they are typed. False if memory
 * ran out. */
bool pt_add_flags(cJSON *list, const char *member);

/* A figure of the forecast with its 80% band. `unit` is empty, or starts with a colon. */
#define PT_RANGE(of, key, unit)                                                                              \
    "({" of "forecast." key "_low" unit "} to {" of "forecast." key "_high" unit "})"
#define PT_BANDED(of, key, unit) "{" of "forecast." key unit "} " PT_RANGE(of, key, unit)

/* clang-format off */
#define PT_FORECAST_SPEED(of)                                                                                \
    "{" of "forecast.tokens_per_s:count} tokens/s, with an 80% band of "                                     \
    "{" of "forecast.tokens_per_s_low:count} to {" of "forecast.tokens_per_s_high:count}"

#define PT_BATCH(of)                                                                                         \
    "{" of "forecast.global_batch} × {asked.sequence} tokens"                                                \
    "{asked.given.global_batch?|, a usual one; --global-batch sets it}"

#define PT_FRAMEWORK(of)                                                                                     \
    "{" of "forecast.framework} with {" of "forecast.kernels} kernels"                                       \
    "[, fitted to {" of "forecast.runs_measured} measured runs]"

#define PT_TRAINING_REMEDIES(title)                                                                          \
    {title, .rows = "remedies",                                                                              \
     .each = "With {summary}: {tokens_per_s:count} tokens/s, in {total_bytes:bytes} of a device"             \
             "[ and {host_bytes:bytes} of its host]."}
/* clang-format on */
