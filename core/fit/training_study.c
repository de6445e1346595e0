/* A framework's speed is fitted on the best-known class of device, and any other class moves only the
 * constants of the kernels from there. Its memory is the same on all. All that is done again without each
 * model, device, source and class in turn.
 *
 * In the data, runs with options that pertoken has no field for are left out. nanotron's speeds count only
 * from 10% MFU up, since below that many runs stalled. The "GB" of nanotron, torchtitan and torchao are taken
 * as GiB: nanotron's runs slow down at 75 to 77 of them, on a device of 79.6 GiB. litgpt's adapters of rank
 * 32 on two matrices stand as rank 6 on all, and torchtitan's selective checkpointing as `half`.
 *
 * On the eight Megatron-LM runs of Korthikanti et al., the mean error of a step is 3.8%, or 5.9% with all
 * eight left out. Calculon, which was validated on them, is 3.7% off. */
#include "fit/training_study.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fit/descent.h"
#include "train/memory.h"
#include "train/step_time.h"

static const double STIFFNESS = 0.5, REACH = 2; /* see descent.h */

static const pt_constant_set KERNEL_CONSTANTS =
    PT_CONSTANT_BIT(PT_TRAIN_PRODUCT_INTENSITY) | PT_CONSTANT_BIT(PT_TRAIN_ATTENTION_INTENSITY);

/* A source's rows are much alike, so n of them count as about the root of this many times n. */
static const double SOURCE_ROWS = 16;

double pt_predict_run(const pt_measured_run *row, pt_training_figure figure) {
    if (figure == PT_PEAK_MEMORY)
        return pt_training_memory_of(row->pipeline, &row->cluster, &row->run).total_bytes;
    return pt_tokens_per_s(&row->run, pt_step_time_of(row->pipeline, &row->cluster, &row->run).seconds);
}

/* Of one figure. */
typedef struct {
    const pt_measured_run *rows;
    int count;
    pt_training_figure figure;
    pt_constant_set fitted;
    double *worths, *weights;           /* of each row: in any fit, and in the one at hand */
    double *ratios[PT_RUN_TRIAL_COUNT]; /* predicted over measured; NAN where the trial has none */
    double *scratch;
} workings;

static double weight_of(const void *data, int row) {
    return ((const workings *)data)->weights[row];
}

static void find_ratios(const void *data, int first, int count, const double *constants, double *ratios) {
    const workings *w = data;
    for (int i = 0; i < count; i++) {
        pt_measured_run row = w->rows[first + i];
        memcpy(row.cluster.framework.constants, constants, sizeof row.cluster.framework.constants);
        ratios[i] = pt_predict_run(&row, w->figure) / row.measured[w->figure];
    }
}

static const char *class_of(const pt_measured_run *row) {
    return row->cluster.device.kernel_class;
}

static const char *group_of(const pt_measured_run *row, pt_run_trial trial) {
    const char *const names[] = {"", row->model, row->cluster.device.id, row->source, class_of(row)};
    return names[trial];
}

/* Whether two rows are left out together. */
static bool are_alike(const pt_measured_run *a, const pt_measured_run *b, pt_run_trial trial) {
    return a->cluster.framework.kind == b->cluster.framework.kind &&
           strcmp(group_of(a, trial), group_of(b, trial)) == 0;
}

/* A NULL class is any. */
static bool is_of(const pt_measured_run *row, pt_framework_kind kind, const char *device_class) {
    return row->cluster.framework.kind == kind && (!device_class || strcmp(class_of(row), device_class) == 0);
}

/* Moves the constants by the rows of one class, less those alike with `like` in the trial. Says if there were
 * any. */
static bool refine(workings *w, const pt_measured_run *like, pt_run_trial trial, const char *device_class,
                   pt_constant_set fitted, double *constants) {
    bool has_rows = false;
    for (int i = 0; i < w->count; i++) {
        const pt_measured_run *row = &w->rows[i];
        bool is_seen = trial == PT_RUN_SEEN || !are_alike(row, like, trial);
        w->weights[i] = is_seen && is_of(row, like->cluster.framework.kind, device_class) ? w->worths[i] : 0;
        has_rows |= w->weights[i] > 0;
    }
    pt_fit_data data = {pt_training_constants, PT_TRAIN_CONSTANT_COUNT, w, w->count, weight_of, find_ratios};
    pt_descend(data, (pt_fit_terms){constants, STIFFNESS, fitted}, REACH, constants);
    return has_rows;
}

/* For the framework and the class of `like`. False if the trial leaves nothing to go on. */
static bool fit_for(workings *w, const pt_measured_run *like, pt_run_trial trial, double *constants) {
    if (w->figure == PT_PEAK_MEMORY) return refine(w, like, trial, NULL, w->fitted, constants);
    bool has_rows = refine(w, like, trial, PT_BEST_KNOWN_CLASS, w->fitted, constants);
    if (strcmp(class_of(like), PT_BEST_KNOWN_CLASS) != 0)
        refine(w, like, trial, class_of(like), w->fitted & KERNEL_CONSTANTS, constants);
    return has_rows;
}

static void run_trial(workings *w, pt_run_trial trial) {
    double *ratios = w->ratios[trial];
    for (int first = 0; first < w->count; first++) {
        const pt_measured_run *like = &w->rows[first];
        if (w->worths[first] == 0 || ratios[first] != 0) continue;
        pt_framework framework = pt_unfitted_framework(like->cluster.framework.kind);
        bool is_fitted = fit_for(w, like, trial, framework.constants);
        for (int i = first; i < w->count; i++) {
            if (!are_alike(&w->rows[i], like, trial) || !are_alike(&w->rows[i], like, PT_RUN_UNSEEN_CLASS))
                continue;
            ratios[i] = NAN;
            if (is_fitted && w->worths[i] > 0) find_ratios(w, i, 1, framework.constants, &ratios[i]);
        }
    }
}

/* Puts the errors of one fit's rows in `scratch`, or with NULL those of all. Returns how many. */
static int gather(workings *w, const pt_framework_fit *fit, pt_run_trial trial, bool as_logs) {
    int count = 0;
    for (int i = 0; i < w->count; i++) {
        double ratio = w->ratios[trial][i];
        if (ratio > 0 && (!fit || is_of(&w->rows[i], fit->framework.kind, fit->device_class)))
            w->scratch[count++] = fabs(as_logs ? log(ratio) : ratio - 1);
    }
    return count;
}

static pt_error_spread spread_of(workings *w, const pt_framework_fit *fit, pt_run_trial trial) {
    return pt_spread_of(w->scratch, gather(w, fit, trial, false));
}

static double band_of(workings *w, const pt_framework_fit *fit, pt_run_trial trial, double prior) {
    return pt_band(w->scratch, gather(w, fit, trial, true), prior);
}

static pt_framework_fit *fit_of(pt_training_study *study, const pt_measured_run *row) {
    pt_framework_fit *fit = study->fits;
    while (fit < study->fits + study->fit_count && !is_of(row, fit->framework.kind, fit->device_class)) fit++;
    if (fit == study->fits + study->fit_count) {
        assert(study->fit_count < PT_MAX_FRAMEWORK_FITS);
        *fit = (pt_framework_fit){class_of(row),
                                  .framework = pt_unfitted_framework(row->cluster.framework.kind)};
        study->fit_count++;
    }
    return fit;
}

static void weigh_rows(workings *w) {
    for (int i = 0; i < w->count; i++) {
        double kin = 0;
        for (const pt_measured_run *row = w->rows; row < w->rows + w->count; row++)
            kin += row->measured[w->figure] > 0 && are_alike(row, &w->rows[i], PT_RUN_UNSEEN_SOURCE);
        w->worths[i] = w->rows[i].measured[w->figure] > 0 ? fmin(sqrt(SOURCE_ROWS / kin), 1) : 0;
    }
}

/* Neither a user's model nor their way of running it is among the rows, so both trials have a say in a band.
 */
static void set_bands(workings *w, pt_training_study *study) {
    study->unmeasured_band = band_of(w, NULL, PT_RUN_UNSEEN_CLASS, band_of(w, NULL, PT_RUN_UNSEEN_SOURCE, 0));
    for (pt_framework_fit *fit = study->fits; fit < study->fits + study->fit_count; fit++) {
        double of_models = band_of(w, fit, PT_RUN_UNSEEN_MODEL, study->unmeasured_band);
        fit->framework.band = sqrt(of_models * band_of(w, fit, PT_RUN_UNSEEN_SOURCE, of_models));
    }
}

static void study_figure(workings *w, pt_training_study *study) {
    weigh_rows(w);
    int fits_done = 0;
    for (const pt_measured_run *row = w->rows; row < w->rows + w->count; row++) {
        pt_framework_fit *fit = fit_of(study, row);
        fit->framework.runs += w->figure == PT_TOKEN_RATE && row->measured[w->figure] > 0;
        if (fit != &study->fits[fits_done]) continue;
        fit_for(w, row, PT_RUN_SEEN, fit->framework.constants);
        fits_done++;
    }
    for (pt_framework_fit *fit = study->fits;
         w->figure == PT_PEAK_MEMORY && fit < study->fits + study->fit_count; fit++)
        for (int i = 0; i < w->count; i++)
            fit->framework.peaks += w->worths[i] > 0 && is_of(&w->rows[i], fit->framework.kind, NULL);
    for (pt_run_trial trial = 0; trial < PT_RUN_TRIAL_COUNT; trial++) {
        run_trial(w, trial);
        study->errors[trial][w->figure] = spread_of(w, NULL, trial);
        for (pt_framework_fit *fit = study->fits; fit < study->fits + study->fit_count; fit++)
            fit->errors[trial][w->figure] = spread_of(w, fit, trial);
    }
    if (w->figure == PT_TOKEN_RATE) set_bands(w, study);
}

bool pt_study_frameworks(const pt_measured_run *rows, int count, pt_constant_set held, pt_constant_set freed,
                         pt_training_study *study, pt_error *error) {
    *study = (pt_training_study){0};
    for (pt_training_figure figure = 0; figure < PT_TRAINING_FIGURE_COUNT; figure++) {
        size_t n = (size_t)count;
        double *room = calloc((3 + PT_RUN_TRIAL_COUNT) * n, sizeof *room);
        if (!room) return pt_fail_memory(error);
        workings w = {rows, count, figure, .worths = room, .weights = room + n, .scratch = room + 2 * n};
        for (size_t trial = 0; trial < PT_RUN_TRIAL_COUNT; trial++) w.ratios[trial] = room + (3 + trial) * n;
        for (int i = 0; i < PT_TRAIN_CONSTANT_COUNT; i++)
            if (pt_training_constants[i].fitted >> figure & 1) w.fitted |= PT_CONSTANT_BIT(i);
        w.fitted = (w.fitted | freed) & ~held;
        study_figure(&w, study);
        free(room);
    }
    return true;
}
