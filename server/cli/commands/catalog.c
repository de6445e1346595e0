/* What there is to choose from. */
#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/model_file.h"

static bool inspect(pt_call *call, pt_error *error) {
    pt_app app;
    pt_reply reply = {0};
    bool has_no_table =
        cJSON_IsTrue(pt_json_get(call->fields, "spec_only")) && !pt_json_get(call->options, "json");
    if (has_no_table && !cJSON_AddTrueToObject(call->options, "json")) return pt_fail_memory(error);
    bool ok = pt_call_open(call, PT_APP_READS, &app, error) &&
              pt_model_inspect(pt_json_text(call->options, "model", ""), call->fields, &reply, error) &&
              pt_call_show(call, &call->command->display, &reply, error);
    pt_app_close(&app);
    pt_out_release(&reply.out);
    return ok;
}

/* clang-format off */
const pt_command pt_models_command = {
    "models", "list the preset models",
    .about = "Lists the models that are built in. For any other, give a command its config.json or GGUF file.",
    .usage = "[FLAG]...",
    .examples = {"models", "models --csv"},
    .method = PT_GET, .path = "/models",
    .display = {PT_VIEW({.rows = "models", .cells = PT_CELLS(
        {"Id",         "{id}"},
        {"Parameters", "{parameters:count}"},
        {"Active",     "{active_parameters:count}"},
        {"Weights",    "{weight_bytes:bytes}"},
        {"Format",     "{main_format}"},
        {"Layers",     "{layers}"},
        {"Context",    "[{trained_context:length}]"})}), "models"},
};

/* As text, the model is not read until the command asks. */
static const pt_field inspect_options[] = {
    {"model", .type = PT_FIELD_TEXT, .shape = PT_SHAPE_MODEL, .required = true},
    {0},
};

const pt_command pt_inspect_command = {
    "inspect", "show what pertoken reads from a model's file",
    .about = "Shows the shape and the size that pertoken reads from a model. Of GGUF and safetensors files only the headers are read.",
    .usage = "MODEL [FLAG]...",
    .operands = {"model"},
    .examples = {"inspect model.gguf", "inspect - --json < config.json"},
    .options = inspect_options,
    .method = PT_POST, .path = "/models/inspect",
    .display = {PT_VIEW({.cells = PT_CELLS(
        {"Name",       "{model.name}"},
        {"Family",     "{model.family}"},
        {"Parameters", "{model.parameters:count}, of which {model.active_parameters:count} are active"},
        {"Weights",    "{model.weight_bytes:bytes}, mostly {model.main_format}: {model.bits_per_weight} bits each"},
        {"Layers",     "{model.layers}[, {model.windowed_layers} with a window]"},
        {"Hidden",     "{model.hidden}"},
        {"Heads",      "{model.heads} of size {model.head_dim}[, {model.kv_heads} for keys and values]"},
        {"Experts",    "{model.experts}, {model.top_k} at a time"},
        {"Vocabulary", "{model.vocab}"},
        {"Context",    "[{model.trained_context:length}]"})}), "model"},
    .run = inspect,
};

static const pt_display profile = {PT_VIEW({.cells = PT_CELLS(
    {"Id",        "{id}"},
    {"Name",      "{name}"},
    {"Class",     "{class}"},
    {"Memory",    "{memory_gib} GiB at {bandwidth_gb_s} GB/s"},
    {"f32",       "{tflops.f32} TFLOP/s"},
    {"f16",       "{tflops.f16} TFLOP/s"},
    {"bf16",      "{tflops.bf16} TFLOP/s"},
    {"fp8",       "{tflops.fp8} TFLOP/s"},
    {"int8",      "{tflops.int8} TOP/s"},
    {"fp4",       "{tflops.fp4} TFLOP/s"},
    {"Link",      "{link_gb_s} GB/s[, {node_link_gb_s} GB/s between nodes]"},
    {"Power",     "{tdp_w} W"},
    {"Source",    "{source}"},
    {"Notes",     "{notes}"})})};

static bool show_hardware(pt_call *call, pt_error *error) {
    return pt_ask_list_or_item(call, &profile, error);
}

static const pt_field hardware_options[] = {{"id", .type = PT_FIELD_TEXT, .doc = "show this one in full"}, {0}};

const pt_command pt_hardware_command = {
    "hardware", "list the devices, or show one",
    .about = "Lists the built-in profiles of devices, then your own. A profile saved with --json can be edited, and "
             "given to any command as --hardware FILE.json.",
    .usage = "[ID] [FLAG]...",
    .operands = {"id"},
    .examples = {"hardware", "hardware rtx-4090 --json > my-gpu.json"},
    .options = hardware_options,
    .method = PT_GET, .path = "/hardware",
    .display = {PT_VIEW({.rows = "hardware", .cells = PT_CELLS(
        {"Id",          "{id}"},
        {"Name",        "{name}"},
        {"GiB",         "{memory_gib}"},
        {"GB/s",        "{bandwidth_gb_s}"},
        {"f16 TFLOP/s", "{tflops.f16}"},
        {"Yours",       "{stored?yes}"})}), "hardware"},
    .run = show_hardware,
};

const pt_command pt_engines_command = {
    "engines", "list the engines, and your calibrations",
    .about = "Lists what --engine may name: the ways of turning work into time.",
    .usage = "[FLAG]...",
    .examples = {"engines"},
    .method = PT_GET, .path = "/engines",
    .display = {PT_VIEW({.rows = "engines", .cells = PT_CELLS(
        {"Id", "{id}"},
        {"Is", "[{summary}][Your calibration of {engine}[ on {hardware}]]"})}), "engines"},
};

const pt_command pt_backends_command = {
    "backends", "list where benchmarks can run on this machine",
    .about = "Lists the CPU and the WebGPU adapters that `pertoken bench` can use, and says why any is missing.",
    .usage = "[FLAG]...",
    .examples = {"backends"},
    .method = PT_GET, .path = "/backends",
    .display = {PT_VIEW(
        {.rows = "backends", .cells = PT_CELLS(
            {"Backend",   "{id}"},
            {"Available", "{available?yes|no}"},
            {"Notes",     "[{name}; {threads} threads; {isas}][{reason}]"})},
        {.rows = "backends/adapters", .cells = PT_CELLS(
            {"Adapter", "{adapter}"},
            {"Name",    "{name}{software? (software)}"})},
        {"The browser backend runs from the dashboard: see `pertoken serve`."}), "backends"},
};
/* clang-format on */
