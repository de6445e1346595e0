/* The fastest layouts of a training run, or the fewest devices for a deadline. */
#include "api/handlers.h"
#include "api/scenario_fields.h"
#include "cli/ask.h"
#include "cli/commands/cells.h"
#include "cli/commands/training_view.h"
#include "cli/flags.h"
#include "cli/rows.h"

/* clang-format off */
static const pt_section view[] = {
    {"{reason}"},
    PT_TRAINING_REMEDIES("The nearest runs that work, each with the flags to add in `pertoken training`:"),
    {"On {devices} × {asked.hardware}{asked.given.days?, the fewest that are in time|}, the forecast for the fastest "
     "layout is " PT_FORECAST_SPEED("fastest.") "."},
    {.cells = PT_CELLS(
        {"Model",  PT_MODEL_SUMMARY},
        {"Set-up", "{asked.hardware}[, " PT_FRAMEWORK("fastest.") "]"},
        {"Batch",  PT_BATCH("fastest.")},
        {"Step",   PT_BANDED("fastest.", "step_seconds", ":seconds")},
        {"Days",   PT_BANDED("fastest.", "days", "")},
        {"Price",  PT_BANDED("fastest.", "price", ":count")})},
    {.rows = "layouts", .cells = PT_CELLS(
        {"TP",        "{changes.tensor_parallel}"},
        {"PP",        "{changes.pipeline_parallel}[×{needed.virtual_stages}]"},
        {"CP",        "{needed.context_parallel}"},
        {"EP",        "{needed.expert_parallel}"},
        {"ZeRO",      "{changes.zero_stage}"},
        {"MB",        "{changes.micro_batch}"},
        {"Recompute", "{needed.recompute}"},
        {"Tokens/s",  "{forecast.tokens_per_s:count}"},
        {"MFU",       "{forecast.mfu:percent}"},
        {"Memory",    "{memory.total_bytes:bytes}"},
        {"Days",      "{forecast.days}"},
        {"Price",     "{forecast.price:count}"})},
    {"TP, PP, CP and EP are tensor, pipeline, context and expert parallel, and 4×2 is 4 stages with 2 virtual ones "
     "each. MB is the micro-batch, and a blank is none. Memory is the peak of a device that may use "
     "{fastest.memory.budget_bytes:bytes}."},
    {.rows = "fastest", .each = "For the fastest, add these to the run's own flags in `pertoken training`:"},
    {"For the others:", .rows = "others", .each = "With {summary}:", .flag = "commands"},
    {0},
};
/* clang-format on */

/* NULL if it has none, or memory ran out. */
static cJSON *default_of(const pt_field *field) {
    if (!field || !pt_field_has_default(field)) return NULL;
    if (field->type == PT_FIELD_BOOL) return cJSON_CreateBool(field->fallback != 0);
    return field->type == PT_FIELD_CHOICE ? cJSON_CreateString(field->choices[(int)field->fallback])
                                          : cJSON_CreateNumber(field->fallback);
}

static bool is_default(const cJSON *value) {
    const pt_field *own = pt_field_find(pt_training_fields, value->string);
    cJSON *usual = default_of(own ? own : pt_field_find(pt_scenario_fields, value->string));
    bool same = usual && pt_json_same(usual, value);
    cJSON_Delete(usual);
    return same;
}

/* Those of its fields that `pertoken training` would not assume. */
static bool add_needed(cJSON *layout) {
    cJSON *needed = cJSON_AddObjectToObject(layout, "needed");
    const cJSON *change;
    cJSON_ArrayForEach (change, pt_json_get(layout, "changes"))
        if (!needed || !(is_default(change) || pt_json_lend(needed, change->string, change))) return false;
    return true;
}

static const pt_section *choose_view(cJSON *reply) {
    cJSON *layouts = cJSON_GetObjectItemCaseSensitive(reply, "layouts"), *fastest = layouts->child, *layout;
    cJSON_ArrayForEach (layout, layouts)
        if (!add_needed(layout)) return NULL;
    bool ok = pt_add_flags(layouts, "needed") &&
              pt_add_flags(cJSON_GetObjectItemCaseSensitive(reply, "remedies"), "changes");
    if (ok && fastest)
        ok = pt_json_lend(reply, "fastest", fastest) &&
             pt_json_add(reply, "others", cJSON_CreateArrayReference(fastest->next));
    return ok ? view : NULL;
}

/* ---- CSV ---- */

static bool set_copy(cJSON *row, const char *key, const cJSON *value) {
    return !value || pt_json_set(row, key, cJSON_Duplicate(value, true));
}

/* All that was asked, defaults included, with names in place of a model's or a device's whole description. */
static bool add_question(cJSON *row, const pt_call *call) {
    const cJSON *model = pt_json_get(call->reply, "model");
    bool ok = cJSON_AddStringToObject(row, "model", pt_json_text(model, "name", "")) &&
              set_copy(row, "parameters", pt_json_get(model, "parameters")) &&
              cJSON_AddStringToObject(row, "hardware", pt_asked_device(call->fields));
    for (const pt_flag *flag = call->flags->at; ok && flag < call->flags->at + call->flags->count; flag++) {
        if (flag->is_option || flag->parent || pt_json_get(row, flag->path)) continue;
        const cJSON *given = pt_json_get(call->fields, flag->path);
        if (given)
            ok = set_copy(row, flag->path, given);
        else if (pt_field_has_default(flag->field))
            ok = pt_json_add(row, flag->path, default_of(flag->field));
    }
    return ok;
}

/* `run` is a layout, a remedy or NULL. Its changes take the place of what was asked. */
static bool add_row(cJSON *rows, const pt_call *call, const cJSON *run) {
    cJSON *row = cJSON_CreateObject();
    bool ok = cJSON_AddItemToArray(rows, row) && add_question(row, call) &&
              set_copy(row, "reason", pt_json_get(call->reply, "reason"));
    const cJSON *changes = pt_json_get(run, "changes"), *member;
    cJSON_ArrayForEach (member, changes) ok = ok && set_copy(row, member->string, member);
    cJSON_ArrayForEach (member, run) ok = ok && (member == changes || set_copy(row, member->string, member));
    return ok;
}

static void write_csv(pt_out *out, const pt_call *call) {
    const cJSON *layouts = pt_json_get(call->reply, "layouts");
    const cJSON *run = (layouts->child ? layouts : pt_json_get(call->reply, "remedies"))->child;
    cJSON *runs = cJSON_CreateArray();
    bool ok = runs && (run || add_row(runs, call, NULL));
    for (; ok && run; run = run->next) ok = add_row(runs, call, run);
    cJSON *rows = ok ? pt_rows_of(runs, "") : NULL;
    pt_rows_write_csv(out, rows);
    cJSON_Delete(rows);
    cJSON_Delete(runs);
}

/* clang-format off */
static const pt_field options[] = {
    {"commands", .type = PT_FIELD_BOOL, .doc = "show the flags of every layout, not only the fastest's"},
    {0},
};

const pt_command pt_layouts_command = {
    "layouts", "find a training run's fastest layouts, or the fewest devices",
    .about = "Lists the fastest ways to split a training run over --devices, each with a tenth of its memory to spare. "
             "With --days and --total-tokens instead, it finds the fewest devices whose forecast is in time. A part "
             "of the layout that you give, such as --tensor-parallel, is kept. A range in brackets is the 80% band.",
    .usage = "MODEL --sequence N (--devices N | --days X) [FLAG]...",
    .operands = {"model"},
    .examples = {"layouts llama-3.1-70b --sequence 8k --devices 256 --total-tokens 1T --price-per-hour 2",
                 "layouts llama-3.1-8b --sequence 4k --days 30 --total-tokens 500B --limit 3",
                 "layouts config.json --sequence 4k --devices 16 --tensor-parallel 2 --csv"},
    .options = options,
    .method = PT_POST, .path = "/training/layouts",
    .display = {.write_csv = write_csv, .choose_view = choose_view},
};
/* clang-format on */
