#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/files.h"

static bool calibrate(pt_call *call, pt_error *error) {
    const pt_command *command = call->command;
    pt_out file = {0};
    bool ok = pt_file_read(pt_json_text(call->options, "timings", ""), PT_MAX_BODY_BYTES, &file, error) &&
              pt_ask_at(call, PT_APP_WRITES, command->path,
                        (pt_request){command->method, .body = file.text, .body_size = file.length},
                        &command->display, error);
    pt_out_release(&file);
    return ok;
}

/* clang-format off */
static const pt_field options[] = {
    {"timings", .type = PT_FIELD_TEXT, .shape = PT_SHAPE_OBJECT, .required = true,
     .doc = "the output of llama-bench or of a server's load test, or a table of your own; or - for standard input"},
    {0},
};

static const pt_section view[] = {
    {"Stored {id}: {engine} on {hardware}[ (host {host})], fitted to your timings. Use it with --engine {id}."},
    PT_FIT_ERRORS,
    {0},
};

const pt_command pt_calibrate_command = {
    "calibrate", "fit an engine to your own timings",
    .about = "Fits an engine's constants to your own timings, and stores them under --id for --engine to name. The "
             "flags supply what the file leaves out. Time both a short and a long context. Runs that left "
             "layers or experts on the CPU need --host; with no GPU, --hardware is none.",
    .usage = "MODEL TIMINGS --id NAME --hardware DEVICE [FLAG]...",
    .operands = {"model", "timings"},
    .examples = {"calibrate llama-3.1-8b timings.csv --id mine --hardware rtx-4090"},
    .options = options,
    .method = PT_POST, .path = "/calibrations",
    .display = {view},
    .run = calibrate,
};
/* clang-format on */
