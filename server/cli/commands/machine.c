/* This machine, the hosts that stand in for another, and what runs on either. */
#include "cli/ask.h"
#include "cli/commands/cells.h"

/* clang-format off */
static const pt_section machine_view[] = {
    {.cells = PT_CELLS(
        {"CPU",       "{cpu}"},
        {"Cores",     "{cores}"},
        {"Memory",    "{memory_gib} GiB"},
        {"Host",      "[{scenario.host}][{scenario.host.id}, at {scenario.host.bandwidth_gb_s} GB/s]"})},
    {.rows = "gpus", .none = "No GPU was found.", .cells = PT_CELLS(
        {"GPU",     "{name}"},
        {"GiB",     "{memory_gib}"},
        {"Profile", "{hardware|none}"})},
    {0},
};

const pt_command pt_machine_command = {
    "machine", "show this machine's CPU, memory and GPUs, and their profiles",
    .about = "Shows what pertoken detects here, and the profiles that it takes for them. That is the machine of "
             "`pertoken runnable`, and of --here in other commands.",
    .usage = "[FLAG]...",
    .examples = {"machine", "machine --json"},
    .method = PT_GET, .path = "/machine",
    .display = {machine_view, "gpus,"},
};

static const pt_field runnable_options[] = {PT_COMMANDS_OPTION, {0}};

static const pt_section runnable_view[] = {
    {.rows = "models", .cells = PT_CELLS(
        {"Model",        "{model}"},
        {"Parameters",   "{parameters:count}"},
        {"Fits",         "{fits?yes|no}[{tight?, narrowly}]"},
        {"Weights",      "{weights}"},
        {"Runs on",      "{runs_on:words}"},
        {"Context",      "{context:length}"},
        {"Room for",     "{longest_context:length}"},
        {"Tokens/s",     "{tokens_per_s}"},
        {"First token",  "{first_token_seconds:seconds}"})},
    {"{model}, in {weights}:", .launches = "models", .flag = "commands"},
    {0},
};

const pt_command pt_runnable_command = {
    "runnable", "say what runs here: each preset's best format, context and speed",
    .about = "Tries every preset on this machine, or on the one that --hardware and --host describe. Each gets the "
             "widest of q8_0, q6_k and q5_k_m that fits wholly on the GPUs; else q4_k_m, with the host if need be; "
             "else q3_k_m or q2_k. With --weights, each is tried in that format alone.",
    .usage = "[FLAG]...",
    .examples = {"runnable",
                 "runnable --hardware rtx-3060 --host desktop-ddr4-3200 --context 32k --commands"},
    .options = runnable_options,
    .method = PT_POST, .path = "/runnable",
    .display = {runnable_view, "models", pt_write_csv_with_settings},
};

const pt_command pt_hosts_command = {
    "hosts", "list the hosts: CPUs with their memory",
    .about = "Lists what --host may name: the built-in hosts, then your own profiles of CPUs. --host-memory-gib "
             "gives one another amount of memory.",
    .usage = "[FLAG]...",
    .examples = {"hosts"},
    .method = PT_GET, .path = "/hosts",
    .display = {PT_VIEW({.rows = "hosts", .cells = PT_CELLS(
        {"Id",    "{id}"},
        {"Name",  "{name}"},
        {"GiB",   "{memory_gib}"},
        {"GB/s",  "{bandwidth_gb_s}"},
        {"Cores", "{cores}"},
        {"Yours", "{stored?yes}"})}), "hosts"},
};
/* clang-format on */
