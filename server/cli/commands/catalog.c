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
