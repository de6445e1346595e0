#include "cli/command.h"
#include "cli/commands/cells.h"

/* clang-format off */
static const pt_section view[] = {
    {"MFU is {mfu:percent}: {flops_per_s_per_device:flops}/s of a device's peak of {peak_flops_per_s:flops}/s."},
    {.cells = PT_CELLS(
        {"Model",  PT_MODEL_SUMMARY},
        {"Set-up", PT_DEVICES},
        {"Work",   "{flops_per_token:flops} a token, {flops_per_step:flops} a step[, {total_flops:flops} in all]"},
        {"Speed",  "{tokens_per_s} tokens/s, {step_seconds:seconds} a step"},
        {"HFU",    "{hfu:percent}, which counts recomputation"},
        {"Run",    "{days} days, {device_hours} device-hours[, at a price of {price:price}]"},
        {"Memory", "{memory.fits?fits|does not fit}: {memory.total_bytes:bytes} of a device's usable "
                   "{memory.budget_bytes:bytes}"},
        {"",       "weights {memory.weight_bytes:bytes}[, gradients {memory.gradient_bytes:bytes}]"
                   "[, optimiser {memory.optimiser_bytes:bytes}], activations {memory.activation_bytes:bytes}"})},
    {.rows = "conventions/*", .cells = PT_CELLS(
        {"Attention counted", "{key}"},
        {"A token",           "{flops_per_token:flops}"},
        {"MFU",               "{mfu:percent}"})},
    {"A token, by length:", .rows = "curve", .cells = PT_CELLS(
        {"Sequence", "{sequence}"},
        {"causal",   "{causal.flops_per_token:flops}"},
        {"half",     "{half.flops_per_token:flops}"},
        {"full",     "{full.flops_per_token:flops}"},
        {"none",     "{none.flops_per_token:flops}"},
        {"6n",       "{6n.flops_per_token:flops}"})},
    {.rows = "ops", .flag = "ops", .cells = PT_CELLS(
        {"Op",      "{name}"},
        {"A token", "{flops_per_token:flops}"},
        {"A step",  "{flops_per_step:flops}"})},
    {0},
};

static const pt_field options[] = {{"ops", .type = PT_FIELD_BOOL, .doc = "add a table of the ops"}, {0}};

const pt_command pt_training_command = {
    "training", "cost a training run: FLOPs, MFU, memory and time",
    .about = "Costs a training run. Give its speed with --tokens-per-s or --step-seconds to learn its MFU, or assume "
             "an --mfu to learn how long --total-tokens would take.",
    .usage = "MODEL --sequence N [FLAG]...",
    .operands = {"model"},
    .examples = {"training llama-3.1-8b --sequence 8k --devices 8 --zero-stage 3 --tokens-per-s 60k",
                 "training config.json --sequence 4k --devices 256 --mfu 40% --total-tokens 2T"},
    .options = options,
    .method = PT_POST, .path = "/training",
    .display = {view, "curve,"},
};
/* clang-format on */
