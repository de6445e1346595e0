/* One scenario on several devices. */
#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/commands/home_cells.h"

/* clang-format off */
static const pt_field shortlist_options[] = {PT_COMMANDS_OPTION, {0}};

static const pt_cell fewest_columns[] = {
    {"Device",   "{hardware}"},
    {"Memory",   "{memory_bytes:bytes}"},
    {"Needed",   "[{devices}]"},
    {"Weights",  "{weights}"},
    {"Fits",     PT_FITS("")},
    {"Tokens/s", "{tokens_per_s}"},
    {" With",    "[ --tensor-parallel {changes.tensor_parallel}][ --pipeline-parallel {changes.pipeline_parallel}]"
                 "[ --expert-parallel {changes.expert_parallel}][ (no --host){changes.host:null}]"},
    {0},
};

static const pt_section shortlist_view[] = {
    {.rows = "devices", .cells = PT_CELLS(
        {"Device",           "{hardware}"},
        {"Name",             "{hardware_name}"},
        {"Engine",           "{engine}"},
        {"Widest that fits", "{best|none}"})},
    {"The fewest that hold it, without a host:", fewest_columns, "devices/needed"},
    {"Of all the built-in devices, the smallest that holds it alone, or else the fewest:", fewest_columns, "smallest"},
    {.rows = "devices/formats", .cells = PT_CELLS(
        {"Device",      "{hardware}"},
        {"Weights",     "{weights}"},
        {"Bits",        "{bits_per_weight}"},
        {"Engine",      "{engine}"},
        {"Fits",        PT_FITS("")},
        {"Needs",       "{total_bytes:bytes}"},
        {"Usable",      "{budget_bytes:bytes}"},
        PT_OFFLOAD_COLUMNS,
        {"Max context", "{longest_context}"},
        {"Tokens/s",    "{tokens_per_s}{fits:if}"},
        {"First token", "{first_token_seconds:seconds}{fits:if}"})},
    {.rows = "devices/remedies", .cells = PT_CELLS({"Device", "{hardware}"}, PT_REMEDY_COLUMNS)},
    {"On {hardware}, in {weights}:", .launches = "devices/formats", .flag = "commands"},
    {0},
};

const pt_command pt_shortlist_command = {
    "shortlist", "compare devices: which run a model, in which format, and how fast",
    .about = "Tries a model on each of your candidate devices in several number formats, and says which fit and how "
             "fast they run. Where none fits, it says what would. For the first format, it also says how many of each it "
             "takes without a host, and which of all the built-in devices is the smallest that will do.",
    .usage = "MODEL --hardware DEVICE,... [FLAG]...",
    .operands = {"model"},
    .examples = {"shortlist qwen3-32b --hardware rtx-5090,l40s,h100-sxm --context 64k",
                 "shortlist config.json --hardware rtx-3060,m4-pro-20 --weights q8_0,q4_k_m"},
    .options = shortlist_options,
    .method = PT_POST, .path = "/shortlist",
    .display = {shortlist_view, "devices/formats", pt_write_csv_with_settings},
};
/* clang-format on */
