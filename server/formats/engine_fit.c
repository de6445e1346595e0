#include "formats/engine_fit.h"

#include <string.h>

#include "formats/fields.h"

static const struct {
    const char *constants, *constants_path, *bands, *bands_path;
} keys[] = {
    [PT_DEVICE_FIT] = {"constants", "constants.", "bands", "bands."},
    [PT_HOST_FIT] = {"host_constants", "host_constants.", "host_bands", "host_bands."},
};

static pt_field number_field(const char *name, int index, double fallback, double min, double max) {
    return (pt_field){name, .type = PT_FIELD_REAL, (size_t)index * sizeof(double), fallback, min, max};
}

static bool read_constants(const cJSON *json, const char *path, double *constants, pt_error *error) {
    pt_field fields[PT_CONSTANT_COUNT + 1] = {0};
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) /* the margins allow for rounding in a file */
        fields[i] = number_field(pt_constants[i].name, i, constants[i], 0.999 * pt_constants[i].min,
                                 1.001 * pt_constants[i].max);
    return pt_fields_read(json, path, fields, constants, error);
}

bool pt_engine_fit_read(const cJSON *json, pt_fit_members members, pt_engine *engine, pt_error *error) {
    pt_field bands[PT_FIGURE_COUNT + 1] = {0};
    for (int i = 0; i < PT_FIGURE_COUNT; i++)
        bands[i] = number_field(pt_figure_names[i], i, engine->bands[i], 1, PT_MAX_BAND);
    return read_constants(pt_json_get(json, keys[members].constants), keys[members].constants_path,
                          engine->constants, error) &&
           pt_fields_read(pt_json_get(json, keys[members].bands), keys[members].bands_path, bands,
                          engine->bands, error);
}

/* Release 0.1.0 timed a CPU as it did a GPU, and all of its bandwidth was readable. */
static void migrate_cpu(pt_engine *engine) {
    engine->constants[PT_DRAM_SHARE] = pt_constants[PT_DRAM_SHARE].neutral;
    engine->constants[PT_CORE_BYTES_PER_S] = pt_constants[PT_CORE_BYTES_PER_S].neutral;
    engine->has_no_dots = true;
}

static bool merge_sets(const cJSON *json, const pt_engine *built_in, pt_engine *engine, pt_warnings *warnings,
                       pt_error *error) {
    const cJSON *serving = pt_json_get(json, "serving_constants");
    double *k = engine->constants, served[PT_CONSTANT_COUNT];
    memcpy(served, k, sizeof served);
    if (!read_constants(serving, "serving_constants.", served, error)) return false;

    /* Its errors say what it was fitted to. What no timing decided was only a copy of that release's. */
    const cJSON *timed = pt_json_get(pt_json_get(json, "errors"), "after");
    bool has_steps =
        pt_json_get(timed, "decode") || pt_json_get(timed, "prefill") || pt_json_get(timed, "request");
    bool has_serving = pt_json_get(timed, "per_token") || pt_json_get(timed, "first_token");
    if (has_steps && !has_serving) {
        k[PT_REQUEST_SECONDS] = built_in->constants[PT_REQUEST_SECONDS];
        return true;
    }
    if (has_serving && !has_steps)
        memcpy(k, served, sizeof served);
    else if (serving)
        pt_warn(warnings,
                "%s has a second set of constants for serving, of which only the waits are still used. "
                "Calibrate again for the best forecasts under load.",
                engine->id);
    k[PT_REQUEST_SECONDS] = served[PT_REQUEST_SECONDS];
    k[PT_BURST_SHARE] = served[PT_BURST_SHARE];
    k[PT_QUEUE_STEPS] = 0; /* its request_seconds holds those */
    return true;
}

bool pt_engine_fit_migrate(const cJSON *json, const pt_engine *built_in, const pt_hardware *hardware,
                           pt_engine *engine, pt_warnings *warnings, pt_error *error) {
    const cJSON *constants = pt_json_get(json, "constants");
    if (pt_json_get(constants, "launch_seconds") ||
        !(pt_json_get(json, "serving_constants") || pt_json_get(constants, "prefill_op_seconds")))
        return true;
    engine->constants[PT_LAUNCH_SECONDS] = 0; /* its prefill_op_seconds holds that */
    engine->constants[PT_STAGE_OVERLAP] = 0;  /* and its shares of the peak hold any overlap */
    engine->constants[PT_CACHE_UNPACK_FLOPS] = 0;
    engine->constants[PT_FULL_ATTENTION_COMPUTE] = 0; /* its decode_attention_compute holds for any heads */
    engine->constants[PT_UNEVEN_LOAD] = engine->constants[PT_TOKENISE_SECONDS] = 0;
    engine->constants[PT_EXPERT_BANDWIDTH] = engine->constants[PT_EXPERT_COMPUTE] = 1;
    engine->has_no_prefill_graphs = true;
    if (!merge_sets(json, built_in, engine, warnings, error)) return false;
    if (hardware->is_cpu) migrate_cpu(engine);
    return true;
}

static void write_constants(pt_out *out, const char *key, const double *constants, pt_constant_set shown) {
    pt_out_object(out, key);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        if (shown & PT_CONSTANT_BIT(i)) pt_out_rounded(out, pt_constants[i].name, constants[i], 4);
    pt_out_end(out);
}

void pt_engine_fit_write(pt_out *out, const pt_engine *engine, pt_fit_members members,
                         pt_constant_set shown) {
    write_constants(out, keys[members].constants, engine->constants, shown);
    pt_out_object(out, keys[members].bands);
    for (int i = 0; i < PT_FIGURE_COUNT; i++) pt_out_rounded(out, pt_figure_names[i], engine->bands[i], 3);
    pt_out_end(out);
}

void pt_write_error_spread(pt_out *out, const char *key, pt_error_spread spread) {
    if (!spread.count) return;
    pt_out_object(out, key);
    pt_out_number(out, "count", spread.count);
    pt_out_rounded(out, "median", spread.median, 3);
    pt_out_rounded(out, "p90", spread.p90, 3);
    pt_out_end(out);
}

void pt_write_errors(pt_out *out, const char *key, const pt_errors *errors) {
    pt_out_object(out, key);
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        pt_write_error_spread(out, pt_figure_names[figure], errors->of[figure]);
    pt_out_end(out);
}

static void write_timed(pt_out *out, const pt_engine_fit *fit) {
    pt_out_object(out, "timed");
    for (int i = 0; i < fit->engine.devices_measured; i++)
        pt_out_number(out, fit->timed[i].id, fit->timed[i].rows);
    pt_out_end(out);
}

static void write_fits_of(pt_out *out, const pt_study *study, const pt_engine_traits *traits, bool with_any) {
    for (const pt_engine_fit *fit = study->fits; fit < study->fits + study->fit_count; fit++) {
        if (fit->engine.traits != traits || !(fit->device_class || with_any)) continue;
        pt_out_object(out, fit->device_class ? fit->device_class : PT_ANY_CLASS);
        pt_out_number(out, "rows", fit->rows);
        pt_out_number(out, "devices", fit->engine.devices_measured);
        if (fit->device_class) write_timed(out, fit);
        pt_engine_fit_write(out, &fit->engine, PT_DEVICE_FIT, study->fitted);
        pt_out_end(out);
    }
}

static void write_trials(pt_out *out, const pt_study *study, pt_trial count) {
    static const char *const trials[PT_TRIAL_COUNT] = {"fitted", "unseen_device", "unseen_source",
                                                       "unseen_class"};
    for (pt_trial trial = 0; trial < count; trial++)
        pt_write_errors(out, trials[trial], &study->errors[trial]);
    pt_out_rounded(out, "unseen_device_within_band", study->within_band[PT_UNSEEN_DEVICE], 3);
    pt_out_rounded(out, "unseen_source_within_band", study->within_band[PT_UNSEEN_SOURCE], 3);
}

void pt_write_study(pt_out *out, const pt_study *gpus, const pt_study *hosts) {
    pt_out_object(out, NULL);
    pt_out_number(out, "version", 1);
    pt_out_object(out, "engines");
    for (const pt_engine_fit *fit = gpus->fits; fit < gpus->fits + gpus->fit_count; fit++) {
        if (fit->device_class) continue;
        pt_out_object(out, fit->engine.traits->id);
        write_fits_of(out, gpus, fit->engine.traits, true);
        write_fits_of(out, hosts, fit->engine.traits, false);
        pt_out_end(out);
    }
    pt_out_end(out);
    pt_out_object(out, "validation");
    write_trials(out, gpus, PT_TRIAL_COUNT);
    pt_write_errors(out, "unseen_device_current", &gpus->current);
    pt_write_errors(out, "unseen_device_wide", &gpus->wide);
    pt_write_errors(out, "unseen_device_at_a_rate", &gpus->paced);
    pt_out_object(out, "hosts"); /* which are all of one class */
    write_trials(out, hosts, PT_UNSEEN_CLASS);
    pt_out_end(out);
    pt_out_end(out);
    pt_out_end(out);
}

static const cJSON *fits_of(const cJSON *fitted, const pt_engine_traits *traits) {
    return pt_json_get(pt_json_get(fitted, "engines"), traits->id);
}

const cJSON *pt_engine_class_fit(const cJSON *fitted, const pt_engine_traits *traits,
                                 const pt_hardware *hardware) {
    const cJSON *fits = fits_of(fitted, traits), *fit = pt_json_get(fits, hardware->kernel_class);
    return fit ? fit : pt_json_get(fits, hardware->device_class);
}

bool pt_engine_built_in(const cJSON *fitted, const pt_engine_traits *traits, const pt_hardware *hardware,
                        pt_engine *engine, pt_error *error) {
    *engine = pt_engine_unfitted(traits);
    if (traits->is_roofline) return true;
    const cJSON *any = pt_json_get(fits_of(fitted, traits), PT_ANY_CLASS);
    const cJSON *fit = pt_engine_class_fit(fitted, traits, hardware);
    const cJSON *devices = fit == any ? NULL : pt_json_get(fit, "devices");
    engine->devices_measured = devices ? devices->valueint : 0;
    if (!pt_engine_fit_read(fit ? fit : any, PT_DEVICE_FIT, engine, error)) return false;
    if (hardware->is_measured && !hardware->is_cpu) pt_engine_suit_measured_gpu(engine);
    return true;
}
