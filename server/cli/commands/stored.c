/* Devices and calibrations: listing them, and showing, renaming or deleting one of the user's own. */
#include "cli/ask.h"
#include "cli/commands/cells.h"

static const pt_display renamed = {PT_VIEW({"It is now stored as {id}."})};

/* A damaged record has nothing to show, so no reply is shown. */
static bool delete_item(pt_call *call, const char *path, pt_error *error) {
    pt_app app;
    pt_reply reply = {0};
    bool ok = pt_call_open(call, PT_APP_WRITES, &app, error) &&
              pt_call_route(&app, path, (pt_request){PT_DELETE, .fields = call->fields}, &reply, error);
    pt_app_close(&app);
    pt_out_release(&reply.out);
    return ok;
}

/* The route's field is the command's option, which may have another name. */
static bool pass_on(pt_call *call, const char *option, const char *field, pt_error *error) {
    const cJSON *value = pt_json_get(call->options, option);
    return !value || pt_json_lend(call->fields, field, value) || pt_fail_memory(error);
}

static bool show_or_change(pt_call *call, const pt_display *item, pt_error *error) {
    bool deletes = cJSON_IsTrue(pt_json_get(call->options, "delete")),
         renames = pt_json_get(call->options, "rename");
    if (!deletes && pt_json_get(call->options, "with_calibrations"))
        return pt_refuse(error, "with_calibrations", "is for `delete`");
    if (!deletes && !renames) return pt_ask_list_or_item(call, item, error);
    if (deletes && renames) return pt_refuse(error, "rename", "cannot be given with `delete`");
    if (!pt_json_get(call->options, "id"))
        return pt_refuse(error, deletes ? "delete" : "rename", "needs the id of one of your own");

    char path[PT_ITEM_PATH_BYTES];
    if (!pt_call_item_path(call, renames ? "/rename" : "", path, error)) return false;
    if (deletes)
        return pass_on(call, "with_calibrations", "with_calibrations", error) &&
               delete_item(call, path, error);
    return pass_on(call, "rename", "to", error) &&
           pt_ask_at(call, PT_APP_WRITES, path, (pt_request){PT_POST}, &renamed, error);
}

/* clang-format off */
#define ITEM_OPTIONS                                                                                         \
    {"id", .type = PT_FIELD_TEXT, .doc = "show this one in full"},                                           \
    {"rename", .type = PT_FIELD_TEXT, .doc = "give that one this id"},                                       \
    {"delete", .type = PT_FIELD_BOOL, .doc = "forget that one, even if it is damaged"}

static const pt_display profile = {PT_VIEW({.cells = PT_CELLS(
    {"Id",        "{id}"},
    {"Name",      "{name}"},
    {"Class",     "{class}"},
    {"Memory",    "[{memory_gib} GiB at ]{bandwidth_gb_s} GB/s"},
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
    return show_or_change(call, &profile, error);
}

static const pt_field hardware_options[] = {
    ITEM_OPTIONS,
    {"with_calibrations", .type = PT_FIELD_BOOL, .doc = "with `delete`: and the calibrations that were fitted on it"},
    {0},
};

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

static const pt_display calibration = {PT_VIEW(
    {"{id} is {engine}[, calibrated on {hardware}][, with the host {host}]."},
    PT_FIT_ERRORS)};

static bool show_calibrations(pt_call *call, pt_error *error) {
    return show_or_change(call, &calibration, error);
}

static const pt_field calibrations_options[] = {ITEM_OPTIONS, {0}};

const pt_command pt_calibrations_command = {
    "calibrations", "list your calibrations, or show one",
    .about = "Lists the calibrations that `pertoken calibrate` or the dashboard stored.",
    .usage = "[ID] [FLAG]...",
    .operands = {"id"},
    .examples = {"calibrations"},
    .options = calibrations_options,
    .method = PT_GET, .path = "/calibrations",
    .display = {PT_VIEW({.rows = "calibrations", .none = "None is stored. `pertoken calibrate` makes one.",
                         .cells = PT_CELLS(
        {"Id",     "{id}"},
        {"Engine", "{engine}"},
        {"Device", "{hardware}"})}), "calibrations"},
    .run = show_calibrations,
};
/* clang-format on */
