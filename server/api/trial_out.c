#include "api/trial_out.h"

#include "base/names.h"
#include "formats/memory_out.h"
#include "formats/results.h"

bool pt_write_trial(pt_out *out, const pt_scenario *s, const pt_memory *memory, pt_error *error) {
    const pt_deployment *d = &s->deployment;
    const pt_workload *workload = &s->given.workload;
    double seconds = pt_phase_cost(d, workload, PT_PHASE_DECODE, NULL).seconds;
    pt_interval band = pt_phase_band(pt_engine_of(d), PT_PHASE_DECODE, seconds,
                                     pt_ideal_seconds(d, workload, PT_PHASE_DECODE));
    pt_model_totals totals = pt_model_total(s->model);
    char name[PT_FORMAT_NAME_BYTES];
    pt_out_string(out, "weights", pt_scheme_names[s->given.weights]);
    pt_out_string(out, "main_format", pt_format_name(totals.main_format, name));
    pt_out_rounded(out, "bits_per_weight", 8 * totals.weight_bytes / totals.parameters, 5);
    pt_out_string(out, "engine", pt_engine_of(d)->id);
    pt_write_verdict(out, memory);
    pt_out_number(out, "total_bytes", memory->total_bytes);
    pt_out_number(out, "budget_bytes", memory->taken.budget_bytes);
    pt_capacity context;
    if (!pt_find_capacity(d, workload, NULL, &context, error)) return false;
    pt_out_number(out, "max_context", context.most);
    pt_out_number(out, "longest_context", pt_within_model(s->model, context).most);
    pt_out_number(out, "per_token_seconds", seconds);
    pt_out_number(out, "per_token_seconds_low", band.low);
    pt_out_number(out, "per_token_seconds_high", band.high);
    pt_out_number(out, "tokens_per_s", 1 / seconds);
    double prefill = pt_phase_cost(d, workload, PT_PHASE_PREFILL, NULL).seconds;
    pt_out_number(out, "first_token_seconds", pt_first_token_seconds(pt_engine_of(d), workload, prefill));
    pt_write_offload(out, d);
    pt_scenario_write_launch(out, s, *workload);
    pt_out_string(out, "kv", pt_format_name(d->placement.setup.kv, name));
    pt_out_bool(out, "request_fits", pt_scenario_request_fits(s));
    return true;
}

static void write_given(pt_out *out, const char *name, const cJSON *value) {
    if (!cJSON_IsArray(value) && !cJSON_IsObject(value)) {
        pt_out_tree(out, name, value);
    } else if (value->child) {
        pt_out text = {0};
        pt_out_tree(&text, NULL, value);
        out->failed |= text.failed;
        if (!text.failed) pt_out_string(out, name, text.text);
        pt_out_release(&text);
    }
}

static void write_default(pt_out *out, const pt_field *field) {
    if (field->type == PT_FIELD_BOOL)
        pt_out_bool(out, field->name, field->fallback != 0);
    else if (field->type == PT_FIELD_CHOICE)
        pt_out_string(out, field->name, field->choices[(int)field->fallback]);
    else
        pt_out_number(out, field->name, field->fallback);
}

void pt_open_settings(pt_out *out, const cJSON *fields, const char *const *left_out) {
    pt_out_object(out, "settings");
    for (const pt_field *field = pt_scenario_fields; field->name; field++) {
        if (!pt_field_serves(field, PT_FOR_ESTIMATE) || pt_name_index(left_out, field->name) >= 0) continue;
        const cJSON *value = pt_json_get(fields, field->name);
        if (value && !cJSON_IsNull(value))
            write_given(out, field->name, value);
        else if (pt_field_has_default(field))
            write_default(out, field);
    }
}
