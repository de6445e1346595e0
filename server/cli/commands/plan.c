/* Whichever devices would serve the users. */
#include "cli/command.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"

/* clang-format off */
#define SETUP_COLUMNS                                                                                        \
    {"Count",       "{devices}"},                                                                            \
    {"Device",      "{hardware}"},                                                                           \
    {"Weights",     "{weights}"},                                                                            \
    {"Engine",      "{engine}"},                                                                             \
    {"Split",       "{replicas}×{tensor_parallel}×{pipeline_parallel}"},                                     \
    {"EP",          "{expert_parallel}"},                                                                    \
    PT_OFFLOAD_COLUMNS,                                                                                      \
    {"Per token",   "{per_token_seconds:seconds}"},                                                          \
    {"First token", "{first_token_seconds:seconds}"},                                                        \
    {"Price/h",     "{price_per_hour:price}"},                                                               \
    {"Price/M",     "{price_per_million_tokens:price}"},                                                     \
    {"Misses by",   "{misses_by}×"},                                                                         \
    {"Measured",    "{devices_measured}"},                                                                   \
    {"Limit",       "{limited_by:words}{tight?, tight|}"}

static const pt_field plan_options[] = {PT_COMMANDS_OPTION, {0}};

static const pt_section plan_view[] = {
    {"Set-ups that meet the targets: {meeting}. The best come first.", PT_CELLS(SETUP_COLUMNS), "setups"},
    {"No set-up meets the targets. These come nearest.", PT_CELLS(SETUP_COLUMNS), "nearest"},
    {"Split is replicas × tensor parallel × pipeline parallel, and EP is expert parallel. Measured counts the "
     "devices of that class on which the engine was timed: treat 0 and 1 with care."},
    {"To start each replica on {hardware}, in {weights}:", .launches = "setups"},
    {0},
};

const pt_command pt_plan_command = {
    "plan", "find the cheapest set-ups that meet latency targets",
    .about = "Tries each device in each number format at each degree of parallelism, and lists those that serve your "
             "users within the targets: the cheapest first if you give prices, else those with the fewest devices.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"plan llama-3.1-70b --users 50 --per-token-seconds 50ms --limit 10",
                 "plan qwen3-32b --users 200 --prices h100-sxm=2.5,l40s=0.9,a100-80gb-sxm=1.4"},
    .options = plan_options,
    .method = PT_POST, .path = "/plan",
    .display = {plan_view, "setups,nearest"},
};
/* clang-format on */
