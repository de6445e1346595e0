/* Many users at once, on given devices. */
#include "cli/command.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"

/* clang-format off */
#define LOAD_COLUMNS                                                                                         \
    {"Users",       "{batch}"},                                                                              \
    {"Per token",   "{per_token_seconds:seconds}"},                                                          \
    {"First token", "{first_token_seconds:seconds}"},                                                        \
    {"Tokens/s",    "{tokens_per_s}"},                                                                       \
    {"Price/M",     "{price_per_million_tokens:price}"}

#define LOAD_LINES(of)                                                                                       \
    {"Per token",   "{" of "per_token_seconds:seconds} (" PT_BAND(of "per_token_seconds") ")"},              \
    {"First token", "{" of "first_token_seconds:seconds} (" PT_BAND(of "first_token_seconds") ")"},          \
    {"Request",     "{" of "request_seconds:seconds}[, of which {" of "waiting_seconds:seconds} waiting]"},  \
    {"Tokens/s",    "{" of "tokens_per_s} in all, {" of "tokens_per_s_per_device} a device, "                \
                    "{" of "tokens_per_s_per_user} a user"},                                                 \
    {"Placed",      PT_PLACED(of)},                                                                          \
    {"Prefill",     "{" of "prefill_share:percent} of the time"},                                            \
    {"Price",       "{" of "price_per_million_tokens:price} for a million output tokens"}

static const pt_section serving_view[] = {
    {"On " PT_DEVICES ", with {engine}. Each request has " PT_LENGTHS "."},
    {"{capacity.meets?Users served within the targets|The targets are missed even with the fewest users}: "
     "{capacity.batch}, limited by {capacity.limited_by:words}.",
     PT_CELLS(LOAD_LINES("capacity."))},
    {"With a batch of {batch}:", PT_CELLS(
        LOAD_LINES(""),
        {"Room", "{max_running} requests at once{tight?; it is tight whether it starts|}"})},
    {.rows = "curve", .cells = PT_CELLS(LOAD_COLUMNS)},
    {"To start it for a batch of {batch}:", .launches = "capacity,"},
    {0},
};

const pt_command pt_serving_command = {
    "serving", "say how many users a set-up can serve, and at what price",
    .about = "Forecasts continuous batching with --batch requests always in flight. Given a target for latency, it "
             "also finds the most users that keep it. Ranges are 80% bands.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"serving llama-3.1-70b --tensor-parallel 4 --per-token-seconds 50ms --price-per-hour 2.5",
                 "serving qwen3-8b --hardware l40s --batch 32 --prompt-tokens 4k --curve"},
    .method = PT_POST, .path = "/serving",
    .display = {serving_view, "curve,"},
};
/* clang-format on */
