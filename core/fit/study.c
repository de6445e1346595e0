/* An engine is first fitted over all its devices, and then for each class of device with that fit as the
 * prior. All that is done again without each device, source and class
 * in turn. The errors on left-out devices set the bands.
 *
 * The loss is a robust one, on the logarithm of predicted over measured time. A source is one publisher's
 * runs of one release. Hosts are fitted last, beside the cards' fits.
 *
 * Forecasts are for today's releases, so older rows get two constants of their own. vLLM of 2024
 * (old_scheduler) spends more of the host's time on each sequence. vLLM of 2023 (no_graphs) also launches
 * every op of decode; those rows are nearly all the decode steps of an H100 SXM, and time the host rather
 * than the GPU.
 *
 * In the data, a preset stands for other models of its shape, and serving's lengths are means. Left out are
 * runs that measured a queue, were overloaded, too short or served from a cache, first tokens with negative
 * times, and in serving.csv runs known to use speculation. */
#include "fit/study.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fit/fit.h"

/* An engine's overall fit is held firmly to the guesses: left loose, it bends constants to span classes that
 * differ, and then misleads each class about what its own data leave open. */
static const double ENGINE_STIFFNESS = 15, CLASS_STIFFNESS = 0.15;

/* Widens a band that its own class's errors cannot set, there being no second device to leave out. */
static const double MARGIN = 1.1;

/* What some rows are worth beside the others. A sweep of rates pins the costs of a step down finely. Nine in
 * ten wide servers ran one model, with kernels made for it. A first token also depends on how the users
 * started. */
static const double RATE_WORTH = 4, WIDE_WORTH = 0.25, FIRST_TOKEN_WORTH = 0.5;

/* Ways for rows to be alike. Each but the first is within one engine and one class. */
typedef enum { ENGINE, CLASS, DEVICE, SOURCE, GROUPING_COUNT } grouping;

typedef struct {
    int first[GROUPING_COUNT]; /* row of each of its groups, which names the group */
    double weight;
} row;

/* The rows that share `row`'s group. */
typedef struct {
    grouping by;
    int row;
} group;

static const group ALL_ROWS = {GROUPING_COUNT, 0}, NO_ROWS = {ENGINE, -1};

typedef struct {
    pt_observation *observations;
    int count;
    pt_constant_set fitted;
    row *rows;
    double *ratios[PT_TRIAL_COUNT]; /* predicted over measured; NAN where a trial cannot be made */
    double *scratch;
} work;

static const pt_pool *pool_of(const pt_observation *o) {
    return &o->deployment->placement.setup.pools[o->pool];
}

static bool are_alike(const pt_observation *a, const pt_observation *b, grouping by) {
    const pt_pool *x = pool_of(a), *y = pool_of(b);
    if (x->engine.traits != y->engine.traits) return false;
    if (by == ENGINE) return true;
    if (strcmp(x->hardware.kernel_class, y->hardware.kernel_class) != 0) return false;
    if (by == DEVICE) return strcmp(x->hardware.id, y->hardware.id) == 0;
    return by == CLASS || (strcmp(a->source, b->source) == 0 && strcmp(a->release, b->release) == 0);
}

static bool is_in(const work *w, int i, group g) {
    if (g.by == ALL_ROWS.by) return true;
    return g.row >= 0 && w->rows[i].first[g.by] == w->rows[g.row].first[g.by];
}

static bool opens(const work *w, int i, grouping by) {
    return w->rows[i].first[by] == i;
}

static void sort_into_groups(work *w) {
    for (int i = 0; i < w->count; i++)
        for (grouping by = 0; by < GROUPING_COUNT; by++) {
            int first = 0;
            while (!are_alike(&w->observations[first], &w->observations[i], by)) first++;
            w->rows[i].first[by] = first;
        }
}

static bool is_paced(const pt_observation *o) {
    return o->rate.requests_per_s > 0;
}

static bool is_wide(const pt_observation *o) {
    const pt_placement *p = &o->deployment->placement;
    return o->prefill.deployment || p->draft || p->setup.data_parallel_attention;
}

static double worth_of(const pt_observation *o) {
    double worth = is_paced(o) ? RATE_WORTH : is_wide(o) ? WIDE_WORTH : 1;
    return o->figure == PT_FIGURE_FIRST_TOKEN ? FIRST_TOKEN_WORTH * worth : worth;
}

/* Whole requests were timed at hundreds of sizes of one model, and at a few of others. */
static bool are_of_one_sweep(const pt_observation *a, const pt_observation *b) {
    if (a->figure != b->figure || strcmp(a->source, b->source) != 0) return false;
    return a->figure != PT_FIGURE_REQUEST ||
           strcmp(a->deployment->placement.model->name, b->deployment->placement.model->name) == 0;
}

/* A source that swept one device finely would drown the others, so n like rows count as the root
 * of n.
 */
static void weigh(work *w) {
    for (int i = 0; i < w->count; i++) {
        const pt_observation *o = &w->observations[i];
        int alike = 0;
        for (int j = 0; j < w->count; j++)
            alike += is_in(w, j, (group){DEVICE, i}) && are_of_one_sweep(&w->observations[j], o);
        w->rows[i].weight = worth_of(o) / sqrt(alike);
    }
}

static int count_rows(const work *w, group used, group left_out) {
    int count = 0;
    for (int i = 0; i < w->count; i++) count += is_in(w, i, used) && !is_in(w, i, left_out);
    return count;
}

static int count_devices(const work *w, group g) {
    int count = 0;
    for (int i = 0; i < w->count; i++) count += is_in(w, i, g) && opens(w, i, DEVICE);
    return count;
}

static void fit_constants(work *w, group used, group left_out, const double *prior, double *constants) {
    for (int i = 0; i < w->count; i++) {
        pt_observation *o = &w->observations[i];
        bool is_used = is_in(w, i, used) && !is_in(w, i, left_out);
        o->weight = is_used ? w->rows[i].weight : 0;
    }
    double stiffness = used.by == ENGINE ? ENGINE_STIFFNESS : CLASS_STIFFNESS;
    pt_fit(w->observations, w->count, (pt_fit_terms){prior, stiffness, w->fitted}, constants);
}

/* The engine of row `i`, over all its classes. */
static pt_engine fit_engine(work *w, int i, group left_out) {
    pt_engine engine = pt_engine_unfitted(pool_of(&w->observations[i])->engine.traits);
    fit_constants(w, (group){ENGINE, i}, left_out, engine.constants, engine.constants);
    return engine;
}

/* The same engine, refined for the row's class. */
static pt_engine fit_class(work *w, int i, group left_out, pt_engine engine) {
    fit_constants(w, (group){CLASS, i}, left_out, engine.constants, engine.constants);
    return engine;
}

static void predict(work *w, pt_trial trial, group g, pt_engine engine) {
    for (int i = 0; i < w->count; i++)
        if (is_in(w, i, g)) w->ratios[trial][i] = pt_ratio(&w->observations[i], &engine);
}

/* A fit sets the observations' weights, so each that runs beside others has a copy of them. False when out of
 * memory.
 */
static bool predict_unseen(work w, pt_trial trial, group left_out) {
    size_t bytes = (size_t)w.count * sizeof *w.observations;
    pt_observation *own = malloc(bytes);
    if (!own) return false;
    w.observations = memcpy(own, w.observations, bytes);
    predict(&w, trial, left_out,
            fit_class(&w, left_out.row, left_out, fit_engine(&w, left_out.row, left_out)));
    free(own);
    return true;
}

/* Leaving out a class's only device or source would be leaving out the class, so those count only there. */
static bool leave_each_out(work *w, pt_trial trial, grouping by) {
    bool ok = true;
    for (int i = 0; i < w->count; i++) w->ratios[trial][i] = NAN;
#pragma omp parallel for schedule(dynamic) reduction(&& : ok)
    for (int i = 0; i < w->count; i++) {
        group left_out = {by, i}, within = {by == CLASS ? ENGINE : CLASS, i};
        if (opens(w, i, by) && count_rows(w, within, left_out))
            ok = ok && predict_unseen(*w, trial, left_out);
    }
    return ok;
}

/* Most of a request is decode, and for some engines only whole requests were timed. */
static pt_figure band_kind(pt_figure figure) {
    return figure == PT_FIGURE_REQUEST ? PT_FIGURE_DECODE : figure;
}

static double band_of(const work *w, pt_trial trial, group used, group left_out, pt_figure figure,
                      double prior) {
    int count = 0;
    for (int i = 0; i < w->count; i++) {
        double ratio = w->ratios[trial][i];
        if (band_kind(w->observations[i].figure) != band_kind(figure) || isnan(ratio)) continue;
        if (is_in(w, i, used) && !is_in(w, i, left_out)) w->scratch[count++] = fabs(log(ratio));
    }
    return pt_band(w->scratch, count, prior);
}

static pt_figure nearest_alone(pt_figure figure) {
    if (figure == PT_FIGURE_PER_TOKEN) return PT_FIGURE_DECODE;
    return figure == PT_FIGURE_FIRST_TOKEN ? PT_FIGURE_PREFILL : figure;
}

static bool has_serving(const work *w) {
    for (int i = 0; i < w->count; i++)
        if (pt_is_serving(&w->observations[i])) return true;
    return false;
}

/* From the errors on unseen devices, leaning on those of all engines. */
static double band(const work *w, group g, group left_out, pt_figure figure) {
    double margin = 1;
    if (figure != nearest_alone(figure) && !has_serving(w)) figure = nearest_alone(figure), margin = MARGIN;
    double overall = band_of(w, PT_UNSEEN_DEVICE, ALL_ROWS, left_out, figure, 0);
    double own = band_of(w, PT_UNSEEN_DEVICE, g, left_out, figure, overall);
    if (g.by == CLASS) return count_devices(w, g) > 1 ? margin * own : MARGIN * overall;

    /* An unmeasured class: as wrong as fits are on a class that they have not seen. Serving has only one
     * class, so its nearest figures stand in. */
    pt_figure like = nearest_alone(figure);
    return fmax(band_of(w, PT_UNSEEN_CLASS, ALL_ROWS, left_out, like, 0), MARGIN * fmax(overall, own));
}

/* A band holds 80% of the errors that set it by construction, so each group is judged by the others' band. */
static double share_within_band(const work *w, pt_trial trial, grouping by) {
    int within = 0, judged = 0;
    for (int i = 0; i < w->count; i++) {
        if (!opens(w, i, by) || isnan(w->ratios[trial][i])) continue;
        group left_out = {by, i};
        double bands[PT_FIGURE_COUNT];
        for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
            bands[figure] = band(w, (group){CLASS, i}, left_out, figure);
        for (int j = i; j < w->count; j++) {
            if (!is_in(w, j, left_out)) continue;
            within += fabs(log(w->ratios[trial][j])) <= log(bands[w->observations[j].figure]);
            judged++;
        }
    }
    return (double)within / judged;
}

static void keep_fit(const work *w, group g, pt_engine engine, pt_study *study) {
    engine.devices_measured = count_devices(w, g);
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++)
        engine.bands[figure] = band(w, g, NO_ROWS, figure);
    const char *device_class = pool_of(&w->observations[g.row])->hardware.kernel_class;
    pt_engine_fit *fit = &study->fits[study->fit_count++];
    *fit = (pt_engine_fit){g.by == CLASS ? device_class : NULL, count_rows(w, g, NO_ROWS), .engine = engine};
    assert(engine.devices_measured <= PT_MAX_TIMED_DEVICES);
    for (int i = 0, listed = 0; i < w->count; i++) {
        if (!is_in(w, i, g) || !opens(w, i, DEVICE)) continue;
        fit->timed[listed].id = pool_of(&w->observations[i])->hardware.id;
        fit->timed[listed++].rows = count_rows(w, (group){DEVICE, i}, NO_ROWS);
    }
}

static void fit_all_rows_of_engine(work *w, int first, pt_study *study) {
    group rows = {ENGINE, first};
    pt_engine overall = fit_engine(w, first, NO_ROWS);
    keep_fit(w, rows, overall, study);
    for (int i = first; i < w->count; i++) {
        if (!is_in(w, i, rows) || !opens(w, i, CLASS)) continue;
        pt_engine own = fit_class(w, i, NO_ROWS, overall);
        keep_fit(w, (group){CLASS, i}, own, study);
        predict(w, PT_SEEN, (group){CLASS, i}, own);
    }
}

static bool is_current(const pt_observation *o) {
    return o->age == PT_AGE_CURRENT;
}

/* It writes over the ratios of the seen rows, so those are summed up first. */
static pt_errors unseen_errors(work *w, bool (*counts)(const pt_observation *)) {
    double *chosen = w->ratios[PT_SEEN];
    for (int i = 0; i < w->count; i++)
        chosen[i] = counts(&w->observations[i]) ? w->ratios[PT_UNSEEN_DEVICE][i] : NAN;
    return pt_errors_of(w->observations, chosen, w->count, w->scratch);
}

static bool run(work *w, pt_study *study) {
    sort_into_groups(w);
    size_t fits = 0;
    for (int i = 0; i < w->count; i++) fits += opens(w, i, ENGINE) + opens(w, i, CLASS);
    study->fits = calloc(fits + 1, sizeof *study->fits);
    if (!study->fits) return false;

    weigh(w);
    if (!leave_each_out(w, PT_UNSEEN_DEVICE, DEVICE) || !leave_each_out(w, PT_UNSEEN_SOURCE, SOURCE) ||
        !leave_each_out(w, PT_UNSEEN_CLASS, CLASS))
        return false;
    for (int i = 0; i < w->count; i++)
        if (opens(w, i, ENGINE)) fit_all_rows_of_engine(w, i, study);
    for (pt_trial trial = 0; trial < PT_TRIAL_COUNT; trial++)
        study->errors[trial] = pt_errors_of(w->observations, w->ratios[trial], w->count, w->scratch);
    study->within_band[PT_UNSEEN_DEVICE] = share_within_band(w, PT_UNSEEN_DEVICE, DEVICE);
    study->within_band[PT_UNSEEN_SOURCE] = share_within_band(w, PT_UNSEEN_SOURCE, SOURCE);
    study->current = unseen_errors(w, is_current);
    study->wide = unseen_errors(w, is_wide);
    study->paced = unseen_errors(w, is_paced);
    return true;
}

bool pt_study_engines(pt_observation *observations, int count, pt_constant_set fitted, pt_study *study,
                      pt_error *error) {
    *study = (pt_study){.fitted = fitted};
    size_t size = (size_t)count;
    work w = {observations, count, fitted, .rows = calloc(size, sizeof *w.rows),
              .scratch = calloc(size * (1 + PT_TRIAL_COUNT), sizeof *w.scratch)};
    for (pt_trial trial = 0; w.scratch && trial < PT_TRIAL_COUNT; trial++)
        w.ratios[trial] = w.scratch + size * (1 + trial);
    bool ok = w.rows && w.scratch && run(&w, study);
    free(w.rows);
    free(w.scratch);
    return ok || pt_fail_memory(error);
}
