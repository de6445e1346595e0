/* An engine is first fitted over all its devices, and then for each class of device with that fit as the
 * prior, and last for continuous batching alone. All that is done again without each device in turn, and the
 * errors on that device set the bands. */
#include "api/study.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/engines.h"
#include "api/timings.h"
#include "formats/engine_fit.h"

/* An engine's overall fit is held firmly to the guesses: left loose, it bends constants to span classes that
 * differ, and then misleads each class about what its own data leave open. */
static const double ENGINE_STIFFNESS = 15, CLASS_STIFFNESS = 0.5;

/* Widens a band that its own class's errors cannot set, there being no second device to leave out. */
static const double MARGIN = 1.1;

typedef struct {
    pt_timings timings;
    pt_figure *figures;
    double *weights;
    /* Predicted over measured: by the final fit, without the row's device, and without its whole class. */
    double *fitted, *unseen_device, *unseen_class;
    double *scratch;
} study;

/* A NULL member matches every row. */
typedef struct {
    const char *engine, *device_class, *device;
    bool serving_only;
} filter;

static filter labels_of(const study *s, int i) {
    const pt_setup *setup = &s->timings.observations[i].deployment->setup;
    return (filter){setup->engine.id, setup->hardware.kernel_class, setup->hardware.id};
}

static bool allows(const char *wanted, const char *name) {
    return !wanted || (name && strcmp(wanted, name) == 0);
}

static bool matches(const study *s, int i, filter f) {
    const pt_setup *row = &s->timings.observations[i].deployment->setup;
    if (f.serving_only && s->timings.observations[i].figure < PT_FIGURE_PER_TOKEN) return false;
    return allows(f.engine, row->engine.id) && allows(f.device, row->hardware.id) &&
           allows(f.device_class, row->hardware.kernel_class);
}

static int first_match(const study *s, filter f) {
    int i = 0;
    while (i < s->timings.count && !matches(s, i, f)) i++;
    return i;
}

/* A source that swept one device finely would drown the others, so n like rows count as the root of n. */
static void weigh(study *s) {
    for (int i = 0; i < s->timings.count; i++) {
        int alike = 0;
        s->figures[i] = s->timings.observations[i].figure;
        for (int j = 0; j < s->timings.count; j++)
            alike += s->timings.observations[j].figure == s->figures[i] && matches(s, j, labels_of(s, i)) &&
                     cJSON_Compare(pt_json_get(s->timings.rows[i], "source"),
                                   pt_json_get(s->timings.rows[j], "source"), true);
        s->weights[i] = 1 / sqrt(alike);
    }
}

/* Returns how many rows there were to fit. */
static int fit_constants(study *s, filter used, const filter *left_out, const double *prior,
                         double *constants) {
    int count = 0;
    for (int i = 0; i < s->timings.count; i++) {
        bool is_used = matches(s, i, used) && !(left_out && matches(s, i, *left_out));
        s->timings.observations[i].weight = is_used ? s->weights[i] : 0;
        count += is_used;
    }
    memcpy(constants, prior, sizeof(double[PT_CONSTANT_COUNT]));
    if (count)
        pt_fit(s->timings.observations, s->timings.count, prior,
               used.device_class ? CLASS_STIFFNESS : ENGINE_STIFFNESS, constants);
    return count;
}

static int fit_class(study *s, filter pair, const filter *left_out, const pt_engine *pooled,
                     pt_engine *engine) {
    int count = fit_constants(s, pair, left_out, pooled->constants, engine->constants);
    pair.serving_only = true;
    fit_constants(s, pair, left_out, engine->constants, engine->serving_constants);
    return count;
}

static int fit_engine(study *s, const char *id, const filter *left_out, pt_engine *engine) {
    double guesses[PT_CONSTANT_COUNT];
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) guesses[i] = pt_constants[i].guess;
    int count = fit_constants(s, (filter){id}, left_out, guesses, engine->constants);
    memcpy(engine->serving_constants, engine->constants, sizeof engine->constants);
    return count;
}

static void predict(const study *s, filter f, const pt_engine *engine, double *ratios) {
    for (int i = 0; i < s->timings.count; i++)
        if (matches(s, i, f)) ratios[i] = pt_ratio(&s->timings.observations[i], engine);
}

static int count_devices(const study *s, filter f) {
    int count = 0;
    for (int i = 0; i < s->timings.count; i++)
        count += matches(s, i, f) && first_match(s, labels_of(s, i)) == i;
    return count;
}

static void cross_validate(study *s) {
    for (int i = 0; i < s->timings.count; i++) s->unseen_device[i] = s->unseen_class[i] = NAN;
    for (int i = 0; i < s->timings.count; i++) {
        filter device = labels_of(s, i), pair = {device.engine, device.device_class};
        pt_engine pooled, own;
        if (first_match(s, pair) == i && fit_engine(s, pair.engine, &pair, &pooled))
            predict(s, pair, &pooled, s->unseen_class);
        /* Leaving out a class's only device is leaving out the class. */
        if (first_match(s, device) != i || count_devices(s, pair) == 1) continue;
        fit_engine(s, pair.engine, &device, &pooled);
        fit_class(s, pair, &device, &pooled, &own);
        predict(s, device, &own, s->unseen_device);
    }
}

/* Most of a request is decode, and for some engines only whole requests were timed. */
static pt_figure band_kind(pt_figure figure) {
    return figure == PT_FIGURE_REQUEST ? PT_FIGURE_DECODE : figure;
}

static double band_of(const study *s, const double *ratios, filter f, pt_figure figure, double prior) {
    int count = 0;
    for (int i = 0; i < s->timings.count; i++)
        if (band_kind(s->figures[i]) == band_kind(figure) && !isnan(ratios[i]) && matches(s, i, f))
            s->scratch[count++] = fabs(log(ratios[i]));
    return pt_band(s->scratch, count, prior);
}

static double band(const study *s, filter pair, pt_figure figure) {
    filter all = {0};
    double usual = band_of(s, s->unseen_device, all, figure, 0),
           own = band_of(s, s->unseen_device, pair, figure, usual);
    if (pair.device_class) return count_devices(s, pair) > 1 ? own : MARGIN * usual;

    /* An unmeasured class: as wrong as fits are on a class that they have not seen. Serving has only one
     * class. */
    pt_figure like = figure == PT_FIGURE_PER_TOKEN     ? PT_FIGURE_DECODE
                     : figure == PT_FIGURE_FIRST_TOKEN ? PT_FIGURE_PREFILL
                                                       : figure;
    return fmax(band_of(s, s->unseen_class, all, like, 0), MARGIN * fmax(usual, own));
}

static void write_fit(pt_out *out, const study *s, filter pair, int rows, pt_engine *engine) {
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        engine->bands[figure] = band(s, pair, figure);
    pt_out_object(out, pair.device_class ? pair.device_class : PT_ANY_CLASS);
    pt_out_number(out, "rows", rows);
    pt_out_number(out, "devices", count_devices(s, pair));
    pt_engine_fit_write(out, engine);
    pt_out_end(out);
}

static void write_engine(pt_out *out, study *s, const char *id, int *within_band) {
    pt_engine pooled, own;
    pt_out_object(out, id);
    write_fit(out, s, (filter){id}, fit_engine(s, id, NULL, &pooled), &pooled);
    for (int i = 0; i < s->timings.count; i++) {
        filter pair = {id, labels_of(s, i).device_class};
        if (first_match(s, pair) != i) continue;
        write_fit(out, s, pair, fit_class(s, pair, NULL, &pooled, &own), &own);
        predict(s, pair, &own, s->fitted);
        for (int j = i; j < s->timings.count; j++)
            *within_band +=
                matches(s, j, pair) && fabs(log(s->unseen_device[j])) <= log(own.bands[s->figures[j]]);
    }
    pt_out_end(out);
}

static void write_study(pt_out *out, study *s) {
    int count = s->timings.count, within_band = 0;
    weigh(s);
    cross_validate(s);
    pt_out_object(out, NULL);
    pt_out_number(out, "version", 1);
    pt_out_object(out, "engines");
    for (int i = 0; i < count; i++)
        if (first_match(s, (filter){labels_of(s, i).engine}) == i)
            write_engine(out, s, labels_of(s, i).engine, &within_band);
    pt_out_end(out);
    pt_out_object(out, "validation");
    pt_write_errors(out, "fitted", s->figures, s->fitted, count);
    pt_write_errors(out, "unseen_device", s->figures, s->unseen_device, count);
    pt_write_errors(out, "unseen_class", s->figures, s->unseen_class, count);
    int left_out = 0;
    for (int i = 0; i < count; i++) left_out += !isnan(s->unseen_device[i]);
    pt_out_rounded(out, "unseen_device_within_band", (double)within_band / left_out, 3);
    pt_out_end(out);
    pt_out_end(out);
}

bool pt_study_engines(pt_app *app, pt_out *out, pt_error *error) {
    study s = {0};
    cJSON *rows = pt_published_rows(error);
    bool ok = rows;
    for (const cJSON *row = rows ? rows->child : NULL; ok && row; row = row->next)
        ok = pt_timings_add(app, &s.timings, row, NULL, error);

    size_t count = (size_t)s.timings.count + 1;
    double **columns[] = {&s.weights, &s.fitted, &s.unseen_device, &s.unseen_class, &s.scratch};
    double *numbers = calloc(count * PT_COUNT(columns), sizeof *numbers);
    s.figures = calloc(count, sizeof *s.figures);
    ok = ok && ((numbers && s.figures) || pt_fail_memory(error));
    for (size_t i = 0; ok && i < PT_COUNT(columns); i++) *columns[i] = numbers + i * count;
    if (ok) write_study(out, &s);

    free(numbers);
    free(s.figures);
    pt_timings_release(&s.timings);
    cJSON_Delete(rows);
    return ok && (!out->failed || pt_fail_memory(error));
}
