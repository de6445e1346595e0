/* /fields: the labelled rows of the tables of fields, from which the dashboard makes its controls. */
#include <stdio.h>

#include "api/fleet.h"
#include "api/handlers.h"
#include "api/scenario_fields.h"

static const char *const type_names[] = {
    [PT_FIELD_INT] = "integer",   [PT_FIELD_REAL] = "number", [PT_FIELD_BOOL] = "boolean",
    [PT_FIELD_CHOICE] = "choice", [PT_FIELD_TEXT] = "text",   [PT_FIELD_JSON] = "json"};
static const char *const panel_names[] = {[PT_PANEL_MAIN] = "main", [PT_PANEL_FOLDED] = "folded"};

static void write_if_any(pt_out *out, const char *key, const char *text) {
    if (text) pt_out_string(out, key, text);
}

static void write_default(pt_out *out, const pt_field *field) {
    if (field->type == PT_FIELD_BOOL)
        pt_out_bool(out, "default", field->fallback != 0);
    else if (field->type == PT_FIELD_CHOICE)
        pt_out_string(out, "default", field->choices[(int)field->fallback]);
    else
        pt_out_number(out, "default", field->fallback);
}

static void write_values(pt_out *out, const pt_field *field) {
    pt_out_plain(out, "type", type_names[field->type]);
    if (pt_field_has_default(field)) write_default(out, field);
    if (field->choices) pt_out_names(out, "choices", field->choices);
    if (field->type != PT_FIELD_INT && field->type != PT_FIELD_REAL) return;
    pt_out_number(out, "min", field->min);
    pt_out_number(out, "max", field->max);
}

static void write_sweep(pt_out *out, const pt_field *field) {
    pt_out_object(out, "sweep");
    if (field->sweep_to > 0) {
        pt_out_number(out, "from", field->sweep_from);
        pt_out_number(out, "to", field->sweep_to);
    }
    pt_out_end(out);
}

/* `uses` are those of the whole table. */
static void write_field(pt_out *out, const char *prefix, const pt_field *field, unsigned uses) {
    char path[PT_FIELD_PATH_BYTES];
    snprintf(path, sizeof path, "%s%s", prefix, field->name);
    pt_out_object(out, NULL);
    pt_out_string(out, "name", path);
    pt_out_string(out, "label", field->label);
    write_if_any(out, "unit", field->unit);
    pt_out_string(out, "doc", field->doc);
    write_values(out, field);
    pt_out_array(out, "used_by");
    for (unsigned bit = 0; pt_use_names[bit]; bit++)
        if (uses & 1U << bit && pt_field_serves(field, 1U << bit)) pt_out_plain(out, NULL, pt_use_names[bit]);
    pt_out_end(out);
    write_if_any(out, "panel", panel_names[field->panel]);
    write_if_any(out, "hint", field->hint);
    write_if_any(out, "caption", field->caption);
    if (field->sweeps) write_sweep(out, field);
    pt_out_end(out);
}

static void write_table(pt_out *out, const char *prefix, const pt_field *fields, unsigned uses) {
    for (const pt_field *field = fields; field->name; field++)
        if (field->label) write_field(out, prefix, field, uses);
}

bool pt_api_fields(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app;
    if (!pt_request_is_plain(request, error)) return false;
    const unsigned training = PT_FOR_TRAINING | PT_FOR_LAYOUTS;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "fields");
    for (const pt_scenario_table *table = pt_scenario_tables; table->fields; table++)
        write_table(out, table->prefix, table->fields, PT_FOR_SERVING | PT_FOR_PLAN | training);
    write_table(out, "prefill_fleet.", pt_prefill_fleet_fields, PT_FOR_FLEET);
    write_table(out, "", pt_training_fields, training);
    pt_out_end(out);
    pt_out_end(out);
    return true;
}
