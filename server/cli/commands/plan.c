/* Whichever devices would serve the users, or the rate. */
#include "cli/command.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"

/* clang-format off */
#define SPLIT(of)                                                                                            \
    "{" of "replicas}×{" of "tensor_parallel}×{" of "pipeline_parallel}{" of "data_parallel_attention? DP|}"

#define LAYOUT_COLUMNS                                                                                       \
    {"Count",       "{devices}"},                                                                            \
    {"Device",      "{hardware}"},                                                                           \
    {"Weights",     "{weights}"},                                                                            \
    {"Engine",      "{engine}"},                                                                             \
    {"Split",       SPLIT("")},                                                                              \
    {"EP",          "{expert_parallel}"},                                                                    \
    {"Draft",       "[{draft_tokens}]"},                                                                     \
    {"Prefill",     SPLIT("prefill_fleet.") "[ {prefill_fleet.hardware}]"}

#define SETUP_COLUMNS                                                                                        \
    LAYOUT_COLUMNS,                                                                                          \
    PT_OFFLOAD_COLUMNS,                                                                                      \
    {"Per token",   "{per_token_seconds:seconds}"},                                                          \
    {"First token", "{first_token_seconds:seconds}"},                                                        \
    {"Simulated",   "{confirmed.percentiles.per_token_seconds.judged:seconds}, "                             \
                    "{confirmed.percentiles.first_token_seconds.judged:seconds}"},                           \
    {"Price/h",     "{price_per_hour:price}"},                                                               \
    {"Price/M",     "{price_per_million_tokens:price}"},                                                     \
    {"Misses by",   "{misses_by}×"},                                                                         \
    {"Limit",       "{limited_by:words}{tight?, tight|}"},                                                   \
    {"Measured",    "{measured}"}

#define FRONTIER_COLUMNS                                                                                     \
    {"Each user",   "{tokens_per_s_per_user}"},                                                              \
    {"Each device", "{tokens_per_s_per_device}"},                                                            \
    {"Users",       "{users}"},                                                                              \
    LAYOUT_COLUMNS,                                                                                          \
    {"First token", "{first_token_seconds:seconds}"},                                                        \
    {"Input/M",     "{input_price_per_million:price}"},                                                      \
    {"Output/M",    "{output_price_per_million:price}"}

static const pt_field plan_options[] = {PT_COMMANDS_OPTION, {0}};

static const pt_section plan_view[] = {
    {"Set-ups that meet the targets: {meeting}. The best come first.", PT_CELLS(SETUP_COLUMNS), "setups"},
    {"No set-up meets the targets. These come nearest.", PT_CELLS(SETUP_COLUMNS), "nearest"},
    {"The frontier, in output tokens a second:", PT_CELLS(FRONTIER_COLUMNS), "frontier/points"},
    {"Split is replicas × tensor parallel × pipeline parallel, with DP for data-parallel attention; Prefill is the "
     "same for separate prefill workers. EP is expert parallel. Simulated has the two times as the simulator found "
     "them, at the percentile if you gave one. Measured is of that engine on that very device."},
    {"To start each replica on {hardware}, in {weights}:", .launches = "setups"},
    {0},
};

const pt_command pt_plan_command = {
    "plan", "find the cheapest set-ups that meet latency targets",
    .about = "Tries each device in each number format and each layout, and lists those that serve your users, or your "
             "rate of requests, within the targets: the cheapest first if you give prices, else those with the fewest "
             "devices. The best are confirmed in the simulator.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"plan llama-3.1-70b --users 50 --per-token-seconds 50ms --limit 10",
                 "plan qwen3-32b --users 200 --prices h100-sxm=2.5,l40s=0.9,a100-80gb-sxm=1.4",
                 "plan qwen3-32b --requests-per-s 40 --first-token-seconds 1s --percentile 95 --limit 3",
                 "plan deepseek-v3 --hardware gb200 --frontier"},
    .options = plan_options,
    .method = PT_POST, .path = "/plan",
    .display = {plan_view, "frontier/points,setups,nearest"},
};
/* clang-format on */
