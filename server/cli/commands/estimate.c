/* One scenario, and the same along one field. */
#include <string.h>

#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"

static bool sweep(pt_call *call, pt_error *error) {
    const cJSON *axis = pt_json_get(call->fields, "sweep");
    bool is_bare = strcmp(pt_json_text(axis, "field", "context"), "context") == 0 &&
                   !pt_json_get(axis, "values") && !pt_json_get(axis, "from") && !pt_json_get(axis, "to");
    return (!is_bare ||
            pt_call_default(call, "{\"sweep\": {\"from\": 1024, \"to\": 131072, \"points\": 8}}", error)) &&
           pt_ask(call, error);
}

/* clang-format off */
static const pt_field estimate_options[] = {
    {"ops", .type = PT_FIELD_BOOL, .doc = "add tables of the ops of decode and prefill"},
    {0},
};

static const pt_cell op_columns[] = {
    {"Op",     "{name}"},
    {"Time" PT_IF_IT_RAN("memory."), "{seconds:seconds}"},
    {"Work",   "{flops:flops}"},
    {"Moved",  "{bytes:bytes}"},
    {"FLOP/B", "{intensity}"},
    {"Bound",  "{bound}"},
    {0},
};

static const pt_section estimate_view[] = {
    {"{explanation.verdict}[{memory.fits:if} The speed is with speculation, if a step yields "
     "{speculation.acceptance_length} tokens; without it, {speculation.plain_seconds:inverse} tokens a second.]"},
    {.rows = "explanation/remedies", .cells = PT_CELLS(PT_REMEDY_COLUMNS)},
    {.cells = PT_CELLS(
        {"Model",   PT_MODEL_SUMMARY},
        {"Set-up",  "[{asked.alone}][{asked.like_devices} × {scenario.hardware}][ + {scenario.other_gpus}], "
                    "{scenario.engine}; "
                    "weights {model.main_format} ({model.bits_per_weight} bits), cache {scenario.kv}"},
        {"Split",   "{asked.data_parallel_attention:if}data-parallel attention: each device holds all of "
                    "attention, and the cache of its own requests"},
        {"Host",    "{scenario.host}, with {scenario.host_memory_gib} GiB"},
        {"Placed",  PT_PLACED("")},
        {"Load",    "batch {scenario.batch}, context {scenario.context:length}"},
        {"Room",    "[a context of {memory.longest_context} (limited by {memory.longest_context_limited_by:words})"
                    "[, or a batch of {memory.max_batch}]]"},
        {"A token", "{decode.gpu_seconds:seconds} on the GPU, {decode.link_seconds:seconds} on the link, "
                    "{decode.host_seconds:seconds} on the host" PT_IF_IT_RAN("memory.")},
        {"Request", PT_LENGTHS " take {request.seconds:seconds} (" PT_BAND("request.seconds") ")"
                    PT_IF_IT_RAN("memory.")},
        {"Fill",    "a prompt as long as the context, {fill.tokens} tokens, takes {fill.seconds:seconds} to read"
                    PT_IF_IT_RAN("memory.")})},
    {.cells = PT_CELLS(
        {"Draft",     "{speculation.kind}, {speculation.draft_tokens} tokens a step; each device holds "
                      "{speculation.weight_bytes:bytes} of its weights[ and {speculation.kv_bytes:bytes} of its cache]"},
        {"A step",    "takes {speculation.step_seconds:seconds}" PT_IF_IT_RAN("memory.") " and yields "
                      "{speculation.acceptance_length} tokens, "
                      "{speculation.acceptance_assumed?which is an assumption|as you gave}; "
                      "decode, below, is one token's share"},
        {"Speed-up",  "{speculation.speedup} times, from {speculation.plain_seconds:seconds} a token"
                      "[; it stops paying at a batch of {speculation.stops_paying_at_batch}]"
                      "[{speculation.stops_paying_at_batch:null}; no batch was found at which it stops paying]"})},
    {.rows = "memory/places", .cells = PT_CELLS(
        {"Memory",      "{name}"},
        {"Weights",     "{weight_bytes:bytes}"},
        {"Cache",       "[{kv_bytes:bytes}]"},
        {"State",       "[{state_bytes:bytes}]"},
        {"Activations", "[{activation_bytes:bytes}]"},
        {"Overhead",    "[{overhead_bytes:bytes}]"},
        {"Total",       "{total_bytes:bytes}"},
        {"Usable",      "[{budget_bytes:bytes}]"})},
    {.rows = "decode|prefill|generation|fill", .cells = PT_CELLS(
        {"Step",     "{key}"},
        {"Tokens",   "{tokens}"},
        {"Time" PT_IF_IT_RAN("memory."), "{seconds:seconds}"},
        {"80% band", PT_BAND("seconds")},
        {"Ideal",    "{ideal_seconds:seconds}"},
        {"Work",     "{flops:flops}"},
        {"Moved",    "{bytes:bytes}"},
        {"Bound",    "{bound}"})},
    {"One step of decode:", op_columns, "decode/ops", .flag = "ops"},
    {"Prefill of {prefill.tokens} tokens:", op_columns, "prefill/ops", .flag = "ops"},
    {"To start it:", .launches = ""},
    {0},
};

const pt_command pt_estimate_command = {
    "estimate", "say whether a model fits on a device, and how fast it runs",
    .about = "Says whether a model fits on a device, how long a token takes, and what bounds it. Decode is one step at "
             "--context; prefill reads the prompt and yields the first token; generation is all the later steps. "
             "Fill is the prefill of the whole context, where that is longer than the request.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"estimate llama-3.1-8b --hardware rtx-4090 --context 32k",
                 "estimate gpt-oss-120b --hardware rtx-4090 --host desktop-ddr5-6000",
                 "estimate model.gguf --hardware m4-max-40 --ops",
                 "estimate config.json --context 128k --kv fp8 --kv-heads 4",
                 "estimate llama-3.1-70b --tensor-parallel 4 --batch 16 --draft-tokens 3 --json"},
    .options = estimate_options,
    .method = PT_POST, .path = "/estimate",
    .table_needs = "{\"explain\": true}",
    .display = {estimate_view},
};

static const pt_section sweep_view[] = {
    {"On {asked.hardware}:", .rows = "points", .cells = PT_CELLS(
        {"{field}",     "{value}"},
        {"Memory",      "{memory.total_bytes:bytes}"},
        {"Fits",        PT_FITS("memory.")},
        {"Decode",      "{decode.seconds:seconds}"},
        {"Tokens/s",    "{decode.seconds:inverse}"},
        {"On weights",  "{decode.weight_seconds:seconds}"},
        {"On cache",    "{decode.kv_seconds:seconds}"},
        {"On host",     "{decode.host_seconds:seconds}"},
        PT_OFFLOAD_COLUMNS,
        {"Bound",       "{decode.bound}"},
        {"Prompt",      "{prefill.tokens}"},
        {"Prefill",     "{prefill.seconds:seconds}"})},
    {0},
};

const pt_command pt_sweep_command = {
    "sweep", "estimate along one field, such as the context or the batch",
    .about = "Estimates along one field. Give a range with --from and --to, or a list with --values. With neither, the "
             "context doubles from 1k to 128k. Tokens/s is of one sequence.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"sweep llama-3.1-8b --hardware rtx-4090",
                 "sweep qwen3-32b --field batch --values 1,8,64 --context 8k",
                 "sweep config.json --from 1 --to 1M --csv"},
    .method = PT_POST, .path = "/sweep",
    .table_needs = "{\"sweep\": {\"detail\": \"full\"}}",
    .display = {sweep_view, "points"},
    .run = sweep,
};
/* clang-format on */
