/* One training run: whether it can happen, its forecast, and what a given speed comes to. */
#include "cli/command.h"
#include "cli/commands/cells.h"
#include "cli/commands/training_view.h"

#define STEP_OR_SEQUENCE "{asked.given.global_batch?step|sequence}"

/* clang-format off */
#define BESIDE_GIVEN(key, unit) PT_BANDED("", key, unit) "[; at your speed, {" key unit "}]"

static const pt_section view[] = {
    {"This run cannot happen.", .rows = "obstacles", .each = "{text}"},
    PT_TRAINING_REMEDIES("The nearest runs that can, each with the flags to add:"),
    {"{possible?The forecast is|If it could happen, the forecast would be} " PT_FORECAST_SPEED("") "."
     "[ Your speed is {times_forecast} times that, and its MFU is {mfu:percent}: {flops_per_s_per_device:flops}/s of "
     "a device's peak of {peak_flops_per_s:flops}/s.]"},
    {.cells = PT_CELLS(
        {"Model",  PT_MODEL_SUMMARY},
        {"Set-up", "{forecast.devices} × {asked.hardware}, " PT_FRAMEWORK("")},
        {"Split",  "replicas {forecast.replicas}, ZeRO stage {forecast.zero_stage}, "
                   "micro-batches a step {forecast.micro_batches}"},
        {"Batch",  PT_BATCH("")},
        {"Work",   "{flops_per_token:flops} a token, {flops_per_step:flops} a " STEP_OR_SEQUENCE
                   "[, {total_flops:flops} in all]"})},
    {.cells = PT_CELLS(
        {"Step",         PT_BANDED("", "step_seconds", ":seconds")
                         "[; at your speed, {step_seconds:seconds}{asked.given.global_batch?| a sequence}]"},
        {"Tokens/s",     BESIDE_GIVEN("tokens_per_s", ":count")},
        {"MFU",          BESIDE_GIVEN("mfu", ":percent")},
        {"HFU",          BESIDE_GIVEN("hfu", ":percent")},
        {"Days",         BESIDE_GIVEN("days", "")},
        {"Device-hours", BESIDE_GIVEN("device_hours", ":count")},
        {"Price",        BESIDE_GIVEN("price", ":count")})},
    {.rows = "forecast/spent", .cells = PT_CELLS(
        {"The step goes on", "{name:words}"},
        {"Time",             "{seconds:seconds}"},
        {"Share",            "{share:share}"})},
    {"At its peak it {memory.fits?fits|does not fit}{memory.tight?, narrowly|}: {memory.total_bytes:bytes} of a "
     "device's usable {memory.budget_bytes:bytes}.", PT_CELLS(
        {"Weights",     "[{memory.weight_bytes:bytes}]"},
        {"Gradients",   "[{memory.gradient_bytes:bytes}]"},
        {"Optimiser",   "[{memory.optimiser_bytes:bytes}]"},
        {"Activations", "[{memory.activation_bytes:bytes}]"},
        {"Gathered",    "[{memory.gathered_bytes:bytes}, for whole copies of sharded or offloaded weights]"},
        {"Buffers",     "[{memory.buffer_bytes:bytes}]"},
        {"Overhead",    "[{memory.overhead_bytes:bytes}]"},
        {"On a host",   "[{memory.host_bytes:bytes} besides, from all its devices]"})},
    {.rows = "conventions/*", .cells = PT_CELLS(
        {"Convention",   "{key}[ ({family})]"},
        {"A token",      "{flops_per_token:flops}"},
        {"Forecast MFU", "{forecast_mfu:percent}"},
        {"Your MFU",     "{mfu:percent}"})},
    {"{conventions.nemo.warnings:sentences}"},
    {"A token, by length:", .rows = "curve", .cells = PT_CELLS(
        {"Sequence", "{sequence}"},
        {"causal",   "{causal.flops_per_token:flops}"},
        {"half",     "{half.flops_per_token:flops}"},
        {"full",     "{full.flops_per_token:flops}"},
        {"none",     "{none.flops_per_token:flops}"},
        {"6n",       "{6n.flops_per_token:flops}"},
        {"nemo",     "{nemo.flops_per_token:flops}"})},
    {.rows = "ops", .flag = "ops", .cells = PT_CELLS(
        {"Op",                  "{name}"},
        {"A token",             "{flops_per_token:flops}"},
        {"A " STEP_OR_SEQUENCE, "{flops_per_step:flops}"})},
    {0},
};
/* clang-format on */

static const pt_section *choose_view(cJSON *reply) {
    return pt_add_flags(cJSON_GetObjectItemCaseSensitive(reply, "remedies"), "changes") ? view : NULL;
}

static const pt_field options[] = {{"ops", .type = PT_FIELD_BOOL, .doc = "add a table of the ops"}, {0}};

/* clang-format off */
const pt_command pt_training_command = {
    "training", "forecast a training run: its speed, memory, days and price",
    .about = "Forecasts a training run: its speed, where a step goes, its peak memory, and how long --total-tokens "
             "would take. A range in brackets is the 80% band. If the run cannot happen, it says why, and gives the "
             "nearest that can. Give a speed with --tokens-per-s, --step-seconds or --mfu to see it beside the "
             "forecast. HFU is MFU with recomputation counted.",
    .usage = "MODEL --sequence N [FLAG]...",
    .operands = {"model"},
    .examples = {"training llama-3.1-8b --sequence 8k --devices 8 --zero-stage 3 --tokens-per-s 60k",
                 "training llama-3.1-8b --sequence 2k --hardware rtx-4090",
                 "training config.json --sequence 4k --devices 256 --zero-stage 1 --mfu 40% --total-tokens 2T"},
    .options = options,
    .method = PT_POST, .path = "/training",
    .display = {.csv_rows = "curve,", .choose_view = choose_view},
};
/* clang-format on */
