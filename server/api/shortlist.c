/* /shortlist: one scenario on each of a few devices, in each of a few number formats. */
#include "api/handlers.h"
#include "api/scenario.h"
#include "model/quantise.h"

enum { MAX_DEVICES = 16 };

typedef struct {
    const cJSON *hardware, *weights;
} lists;

const pt_field pt_shortlist_fields[] = {
    {PT_FIELD(lists, hardware, JSON), .shape = PT_SHAPE_DEVICES, .required = true,
     .doc = "the devices to compare, up to 16"},
    {PT_FIELD(lists, weights, JSON), .shape = PT_SHAPE_CHOICES, .choices = pt_scheme_names,
     .doc = "the formats to try, up to 8; by default the model's own and the engine's narrower ones"},
    {0},
};

static void write_format(pt_out *out, const pt_scenario *s, double bits, const pt_memory *memory) {
    const pt_deployment *d = &s->deployment;
    double seconds = pt_phase_cost(d, &s->workload, PT_PHASE_DECODE, NULL).seconds;
    pt_interval band = pt_phase_band(&s->setup.engine, PT_PHASE_DECODE, seconds,
                                     pt_ideal_seconds(d, &s->workload, PT_PHASE_DECODE));
    char own[PT_FORMAT_NAME_BYTES];
    pt_out_object(out, NULL);
    pt_out_string(out, "weights", pt_scheme_names[s->weights]);
    pt_out_string(out, "main_format", pt_format_name(pt_model_total(s->model).main_format, own));
    pt_out_rounded(out, "bits_per_weight", bits, 5);
    pt_out_bool(out, "fits", memory->fits);
    pt_out_number(out, "total_bytes", memory->total_bytes);
    pt_out_number(out, "budget_bytes", memory->budget_bytes);
    pt_out_number(out, "max_context", pt_max_context(d, &s->workload).most);
    pt_out_number(out, "per_token_seconds", seconds);
    pt_out_number(out, "per_token_seconds_low", band.low);
    pt_out_number(out, "per_token_seconds_high", band.high);
    pt_out_number(out, "tokens_per_s", 1 / seconds);
    pt_out_number(out, "first_token_seconds", pt_phase_cost(d, &s->workload, PT_PHASE_PREFILL, NULL).seconds);
    pt_out_end(out);
}

static bool write_formats(pt_out *out, pt_scenario *s, const cJSON *given, pt_error *error) {
    static const char *const usual[2][PT_MAX_TRIED_SCHEMES + 1] = {
        {"auto", "fp8", "int4"}, {"auto", "q8_0", "q6_k", "q5_k_m", "q4_k_m", "q3_k_m"}};
    int schemes[PT_MAX_TRIED_SCHEMES], count;
    if (!pt_schemes_read(given, usual[s->setup.engine.ggml], schemes, &count, error)) return false;
    const char *best = NULL;
    double best_bits = 0, own_bits = 0;
    pt_out_array(out, "formats");
    for (int i = 0; i < count; i++) {
        s->weights = schemes[i];
        if (!pt_scenario_reshape(s, error)) return false;
        pt_model_totals totals = pt_model_total(s->model);
        double bits = 8 * totals.weight_bytes / totals.parameters;
        if (i == 0) own_bits = bits;
        if (i > 0 && !given && bits > PT_WORTHWHILE_SHRINKAGE * own_bits) continue;
        pt_memory memory = pt_memory_of(&s->deployment, &s->workload);
        pt_scenario_warn_of_lending(s, &memory);
        write_format(out, s, bits, &memory);
        if (memory.fits && bits > best_bits) best = pt_scheme_names[s->weights], best_bits = bits;
    }
    pt_out_end(out);
    pt_out_string(out, "best", best);
    return true;
}

static bool write_device(pt_app *app, const cJSON *fields, const cJSON *weights, pt_out *out,
                         pt_warnings *warnings, pt_error *error) {
    pt_scenario *s = pt_scenario_read(app, fields, (pt_binding){0}, error);
    if (!s) return false;
    pt_out_object(out, NULL);
    pt_out_string(out, "hardware", s->setup.hardware.id);
    pt_out_string(out, "hardware_name", s->setup.hardware.name);
    pt_out_string(out, "engine", s->setup.engine.id);
    bool ok = write_formats(out, s, weights, error);
    pt_out_end(out);
    if (ok) pt_workload_warn(&s->deployment, &s->workload, &s->warnings);
    for (int i = 0; i < s->warnings.count; i++) pt_warn(warnings, "%s", s->warnings.text[i]);
    pt_scenario_free(s);
    return ok;
}

/* A view of the request without its two lists, and with one device. It borrows the values. */
static cJSON *with_device(const cJSON *request, const cJSON *device) {
    cJSON *fields = cJSON_CreateObject();
    bool ok = fields && pt_json_lend(fields, "hardware", device);
    for (cJSON *member = request->child; ok && member; member = member->next)
        if (!pt_field_find(pt_shortlist_fields, member->string))
            ok = pt_json_lend(fields, member->string, member);
    if (ok) return fields;
    cJSON_Delete(fields);
    return NULL;
}

bool pt_api_shortlist(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    const cJSON *devices = pt_json_get(request->fields, "hardware"),
                *weights = pt_json_get(request->fields, "weights");
    int count = cJSON_IsArray(devices) ? cJSON_GetArraySize(devices) : devices && !cJSON_IsNull(devices);
    if (count < 1 || count > MAX_DEVICES)
        return pt_refuse(error, "hardware", "must list 1 to %d devices to compare", MAX_DEVICES);

    pt_warnings warnings = {0};
    bool ok = true;
    pt_out_object(&reply->out, NULL);
    pt_out_array(&reply->out, "devices");
    for (int i = 0; ok && i < count; i++) {
        cJSON *fields =
            with_device(request->fields, cJSON_IsArray(devices) ? cJSON_GetArrayItem(devices, i) : devices);
        ok = (fields || pt_fail_memory(error)) &&
             write_device(app, fields, cJSON_IsNull(weights) ? NULL : weights, &reply->out, &warnings, error);
        cJSON_Delete(fields);
    }
    pt_out_end(&reply->out);
    pt_out_warnings(&reply->out, &warnings);
    pt_out_end(&reply->out);
    return ok;
}
