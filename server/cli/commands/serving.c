/* Many users at once, requests at a rate, or a trace of them, on given devices. */
#include "api/serving_options.h"
#include "base/clock.h"
#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"
#include "cli/files.h"
#include "cli/flags.h"
#include "cli/progress.h"
#include "formats/traffic/trace_file.h"

/* clang-format off */
#define LOAD_COLUMNS                                                                                         \
    {"Per token",   "{per_token_seconds:seconds}"},                                                          \
    {"p95",         "{percentiles.per_token_seconds.p95:seconds}"},                                          \
    {"First token", "{first_token_seconds:seconds}"},                                                        \
    {"p95",         "{percentiles.first_token_seconds.p95:seconds}"},                                        \
    {"In targets",  "{within_targets:percent}"},                                                             \
    {"Tokens/s",    "{tokens_per_s}"},                                                                       \
    {"Price/M",     "{price_per_million_tokens:price}"}

#define PERCENTILES(of, time)                                                                                \
    "[; p50 {" of "percentiles." time ".p50:seconds}, p95 {" of "percentiles." time ".p95:seconds}, "        \
    "p99 {" of "percentiles." time ".p99:seconds}]"

#define TIME_LINE(of, time) "{" of time ":seconds} (" PT_BAND(of time) ")" PERCENTILES(of, time)

#define LOAD_LINES(of)                                                                                       \
    {"Per token",   TIME_LINE(of, "per_token_seconds")},                                                     \
    {"First token", TIME_LINE(of, "first_token_seconds")},                                                   \
    {"Request",     "{" of "request_seconds:seconds}[, of which {" of "waiting_seconds:seconds} waiting]"    \
                    PERCENTILES(of, "request_seconds")},                                                     \
    {"In targets",  "{" of "within_targets:percent} of the requests"},                                       \
    {"Tokens/s",    "[{" of "tokens_per_s} in all, {" of "tokens_per_s_per_device} a device]"                \
                    "[, {" of "tokens_per_s_per_user} a user]"},                                             \
    {"Running",     "{" of "traffic.mean_running} requests in the mean"                                      \
                    "[; {" of "traffic.preemptions} preemptions in {" of "traffic.requests} requests]"       \
                    "[; {" of "traffic.prefix_hit_rate:percent} of the input is found in the cache]"},       \
    {"Placed",      PT_PLACED(of)},                                                                          \
    {"Prefill",     "[{" of "prefill_share:percent} of the time]"                                            \
                    "[; its workers are {" of "prefill_utilisation:percent} busy]"                           \
                    "[, and a cache moves in {" of "transfer_seconds:seconds}]"},                            \
    {"Price",       "{" of "price_per_million_tokens:price} for a million output tokens; or "                \
                    "{" of "input_price_per_million:price} for input and "                                   \
                    "{" of "output_price_per_million:price} for output"}

#define ON_DEVICES "On " PT_DEVICES ", with {engine}."

#define FLEET_SECTION                                                                                        \
    {.cells = PT_CELLS(                                                                                      \
        {"Fleet",   "{asked.is_fleet:if}{devices} devices; replicas: {replicas}"},                           \
        {"Prefill", "{prefill_fleet.devices} × {prefill_fleet.hardware} of those; "                          \
                    "workers: {prefill_fleet.replicas}{prefill_fleet.fits?|, which do not start}"},          \
        {"Draft",   "{speculation.kind}, {speculation.draft_tokens} tokens a step, which yields "            \
                    "{speculation.acceptance_length} {speculation.acceptance_assumed?by assumption|as you gave}; " \
                    "decoding is {speculation.speedup} times as fast"                                        \
                    "[, and it stops paying at a batch of {speculation.stops_paying_at_batch}]"})}

#define ROOM_LINE {"Room", "{max_running} requests at once{tight?; it is tight whether it starts|}"}
#define PREFILL_LAUNCH {"To start each prefill worker:", .launches = "prefill_fleet"}

#define RATE_SECTIONS                                                                                        \
    FLEET_SECTION,                                                                                           \
    {"{capacity.meets?The highest rate within the targets is|The targets are missed even at} "               \
     "{capacity.traffic.requests_per_s} requests a second[, or {capacity.speedup} times the trace's], "      \
     "limited by {capacity.limited_by:words}.", PT_CELLS(LOAD_LINES("capacity."))},                          \
    {"[At {traffic.requests_per_s} requests a second][{traffic.requests_per_s:null}With all at once]"        \
     "{fits?| it does not start}[{fits:if}{overloaded:if} it is overloaded]"                                 \
     "[{meets:if} it keeps the targets]:", PT_CELLS(                                                         \
        LOAD_LINES(""),                                                                                      \
        {"At most", "{max_requests_per_s} requests a second"},                                               \
        ROOM_LINE)},                                                                                         \
    {.rows = "curve", .cells = PT_CELLS(                                                                     \
        {"Requests/s", "{traffic.requests_per_s}"}, {"Speed-up", "{speedup}"}, LOAD_COLUMNS)},               \
    {"To start each replica:", .launches = "capacity,"},                                                     \
    PREFILL_LAUNCH

static const pt_section users_view[] = {
    {ON_DEVICES " Each request has " PT_LENGTHS "."},
    FLEET_SECTION,
    {"{capacity.meets?Users served within the targets|The targets are missed even with the fewest users}: "
     "{capacity.batch}, limited by {capacity.limited_by:words}.",
     PT_CELLS(LOAD_LINES("capacity."))},
    {"With a batch of {batch}" PT_IF_IT_RAN("") ":", PT_CELLS(LOAD_LINES(""), ROOM_LINE)},
    {.rows = "curve", .cells = PT_CELLS({"Users" PT_IF_IT_RAN(""), "{batch}"}, LOAD_COLUMNS)},
    {"To start it for a batch of {batch}:", .launches = "capacity,"},
    PREFILL_LAUNCH,
    {0},
};

static const pt_section rate_view[] = {{ON_DEVICES " Requests have " PT_LENGTHS "."}, RATE_SECTIONS, {0}};

static const pt_section trace_view[] = {
    {ON_DEVICES " The trace has {trace.requests} requests[ over {trace.seconds:seconds}], with "
     "{traffic.prompt_tokens} tokens in and {traffic.output_tokens} out in the mean."},
    RATE_SECTIONS,
    {0},
};

static const pt_field options[] = {
    {"trace", .type = PT_FIELD_TEXT, .shape = PT_SHAPE_OBJECT,
     .doc = "a file of requests to play, in Azure's, Mooncake's or BurstGPT's layout or a plain CSV; "
            "- is standard input"},
    {"speedup", .type = PT_FIELD_REAL, .min = 1e-6, .max = 1e9, .doc = "play the trace so many times as fast"},
    {0},
};
/* clang-format on */

/* Quick answers show none. */
static void show_progress(void *start_seconds, double share) {
    double elapsed = pt_clock_seconds() - *(double *)start_seconds;
    if (elapsed > 0.5) pt_progress_show(share, "simulating", elapsed);
}

static bool ask_trace(pt_call *call, const char *path, pt_request request, pt_error *error) {
    for (const pt_flag *flag = call->flags->at; flag < call->flags->at + call->flags->count; flag++)
        if (flag->given && flag->field->uses == PT_FOR_DRAWN)
            return pt_refuse(error, flag->path, "shapes requests that are drawn, not those of a `trace`");
    const cJSON *speedup = pt_json_get(call->options, "speedup");
    if (speedup && !pt_json_lend(call->fields, "speedup", speedup)) return pt_fail_memory(error);
    pt_out bytes = {0};
    bool ok = pt_file_read(path, (size_t)PT_MAX_TRACE_MIB << 20, &bytes, error);
    request.files = &(pt_files){1, &(pt_file){.bytes = bytes.text, .size = bytes.length}};
    ok = ok &&
         pt_ask_at(call, PT_APP_READS, "/serving/trace", request, &(pt_display){trace_view, "curve,"}, error);
    pt_out_release(&bytes);
    return ok;
}

static bool ask_drawn(pt_call *call, pt_request request, pt_error *error) {
    if (pt_json_get(call->options, "speedup")) return pt_refuse(error, "speedup", "needs a `trace`");
    pt_display display = call->command->display;
    if (pt_json_get(call->fields, "requests_per_s")) display.view = rate_view;
    return pt_ask_at(call, PT_APP_READS, call->command->path, request, &display, error);
}

static bool ask_serving(pt_call *call, pt_error *error) {
    double start_seconds = pt_clock_seconds();
    pt_request request = {PT_POST, .client = {.context = &start_seconds, .show_progress = show_progress}};
    const char *trace = pt_json_text(call->options, "trace", NULL);
    bool ok = trace ? ask_trace(call, trace, request, error) : ask_drawn(call, request, error);
    pt_progress_end();
    return ok;
}

/* clang-format off */
const pt_command pt_serving_command = {
    "serving", "say how many users or requests a set-up can serve, and at what price",
    .about = "Forecasts continuous batching with --batch requests always in flight, or simulates requests that arrive "
             "at --requests-per-s or as a --trace has them. Given a target for latency, it also finds the most users, "
             "or the highest rate, that keeps it. Ranges are 80% bands.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"serving llama-3.1-70b --tensor-parallel 4 --per-token-seconds 50ms --price-per-hour 2.5",
                 "serving qwen3-8b --hardware l40s --batch 32 --prompt-tokens 4k --curve",
                 "serving llama-3.1-8b --replicas 3 --requests-per-s 40 --first-token-seconds 1 --percentile 95"},
    .options = options,
    .method = PT_POST, .path = "/serving",
    .display = {users_view, "curve,"},
    .run = ask_serving,
};
/* clang-format on */
