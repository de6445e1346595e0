/* How far to trust the forecasts for one device and engine. */
#include "cli/command.h"

/* clang-format off */
static const pt_section accuracy_view[] = {
    {.rows = "figures", .cells = PT_CELLS(
        {"Figure",          "{figure:words}"},
        {"Rests on",        "{basis}"},
        {"Timings",         "{error.count}"},
        {"Median",          "{error.median:percent}"},
        {"90th percentile", "{error.p90:percent}"},
        {"Band",            "{band}"})},
    {.rows = "figures", .each = "{verdict} {detail}"},
    {0},
};

const pt_command pt_accuracy_command = {
    "accuracy", "say how wrong forecasts have been for a device and an engine",
    .about = "Sets forecasts beside the published timings of that very device and engine; failing those, of others of "
             "its class; failing those, it says that nothing like it was measured. A calibration is judged by its own "
             "timings.",
    .usage = "[MODEL] [FLAG]...",
    .operands = {"model"},
    .examples = {"accuracy --hardware rtx-4090",
                 "accuracy --hardware mi300x --engine sglang --figure per_token"},
    .method = PT_POST, .path = "/accuracy/device",
    .display = {accuracy_view, "figures"},
};
/* clang-format on */
