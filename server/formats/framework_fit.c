#include "formats/framework_fit.h"

#include "formats/engine_fit.h"

void pt_write_training_errors(pt_out *out, const char *key,
                              const pt_error_spread errors[PT_TRAINING_FIGURE_COUNT]) {
    pt_out_object(out, key);
    for (pt_training_figure figure = 0; figure < PT_TRAINING_FIGURE_COUNT; figure++)
        pt_write_error_spread(out, pt_training_figure_names[figure], errors[figure]);
    pt_out_end(out);
}

static void write_trials(pt_out *out,
                         const pt_error_spread errors[PT_RUN_TRIAL_COUNT][PT_TRAINING_FIGURE_COUNT]) {
    static const char *const trials[] = {"fitted", "unseen_model", "unseen_device", "unseen_source",
                                         "unseen_class"};
    pt_out_object(out, "validation");
    for (pt_run_trial trial = 0; trial < PT_RUN_TRIAL_COUNT; trial++)
        if (errors[trial][PT_TOKEN_RATE].count + errors[trial][PT_PEAK_MEMORY].count)
            pt_write_training_errors(out, trials[trial], errors[trial]);
    pt_out_end(out);
}

static void write_fit(pt_out *out, const pt_framework_fit *fit) {
    pt_out_object(out, fit->device_class);
    pt_out_number(out, "runs", fit->framework.runs);
    pt_out_number(out, "peaks", fit->framework.peaks);
    pt_out_rounded(out, "band", fit->framework.band, 4);
    pt_out_object(out, "constants");
    for (int i = 0; i < PT_TRAIN_CONSTANT_COUNT; i++)
        pt_out_rounded(out, pt_training_constants[i].name, fit->framework.constants[i], 4);
    pt_out_end(out);
    write_trials(out, fit->errors);
    pt_out_end(out);
}

void pt_write_training_study(pt_out *out, const pt_training_study *study) {
    pt_out_object(out, NULL);
    pt_out_object(out, "frameworks");
    for (pt_framework_kind kind = 0; kind < PT_FRAMEWORK_COUNT; kind++) {
        pt_out_object(out, pt_framework_names[kind]);
        for (const pt_framework_fit *fit = study->fits; fit < study->fits + study->fit_count; fit++)
            if (fit->framework.kind == kind) write_fit(out, fit);
        pt_out_end(out);
    }
    pt_out_end(out);
    pt_out_rounded(out, "unmeasured_band", study->unmeasured_band, 4);
    write_trials(out, study->errors);
    pt_out_end(out);
}

static double number_or(const cJSON *object, const char *key, double fallback) {
    const cJSON *value = pt_json_get(object, key);
    return value ? value->valuedouble : fallback;
}

pt_framework pt_framework_built_in(const cJSON *fitted, pt_framework_kind kind, const pt_hardware *device) {
    const cJSON *classes = pt_json_get(pt_json_get(fitted, "frameworks"), pt_framework_names[kind]);
    const cJSON *own = pt_json_get(classes, device->kernel_class);
    const cJSON *used = own ? own : pt_json_get(classes, PT_BEST_KNOWN_CLASS);
    const cJSON *constants = pt_json_get(used, "constants");
    pt_framework framework = pt_unfitted_framework(kind);
    for (int i = 0; i < PT_TRAIN_CONSTANT_COUNT; i++)
        framework.constants[i] = number_or(constants, pt_training_constants[i].name, framework.constants[i]);
    framework.band = number_or(own, "band", number_or(fitted, "unmeasured_band", 1));
    framework.runs = (int)number_or(own, "runs", 0);
    framework.peaks = (int)number_or(used, "peaks", 0);
    return framework;
}
