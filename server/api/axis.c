#include "api/axis.h"

#include <math.h>
#include <string.h>

#include "formats/profile.h"

enum { LOG, LINEAR };
static const char *const scales[] = {"log", "linear", NULL};
static const char *const details[] = {"lean", "band", "full", NULL};

const pt_field pt_axis_fields[] = {
    {PT_FIELD(pt_axis, field, CHOICE), .choices = pt_sweep_paths, .doc = "the scenario's field that varies"},
    {PT_FIELD(pt_axis, from, REAL), -1, 0, PT_MAX_CONTEXT, .doc = "the first value"},
    {PT_FIELD(pt_axis, to, REAL), -1, 0, PT_MAX_CONTEXT, .doc = "the last value"},
    {PT_FIELD(pt_axis, points, INT), 64, 1, PT_MAX_SWEEP_POINTS,
     .doc = "how many values; fewer if the range has fewer"},
    {PT_FIELD(pt_axis, scale, CHOICE), .choices = scales, .doc = "how they are spaced"},
    {"values", .type = PT_FIELD_JSON, .offset = offsetof(pt_axis, listed), .shape = PT_SHAPE_NUMBERS,
     .doc = "a list in place of the range"},
    {PT_FIELD(pt_axis, detail, CHOICE), .choices = details,
     .doc = "band: all of decode's totals; full: every total of an estimate"},
    {0},
};

static void locate(pt_axis *axis) {
    const char *path = pt_sweep_paths[axis->field];
    axis->varied = NULL;
    for (const pt_scenario_table *table = pt_scenario_tables; !axis->varied; table++) {
        size_t length = strlen(table->prefix);
        axis->table = table->fields;
        if (strncmp(path, table->prefix, length) == 0)
            axis->varied = pt_field_find(table->fields, path + length);
    }
}

/* Rounding would repeat the small values of a log scale, so each count is at least one more than the last. */
static void spread(pt_axis *a, bool whole) {
    double least = whole ? 1 : a->from;
    double low = a->scale == LOG ? log(fmax(a->from, least)) : a->from;
    double high = a->scale == LOG ? log(fmax(a->to, least)) : a->to;
    a->count = whole || a->from == a->to ? (int)fmin(a->points, a->to - a->from + 1) : a->points;
    a->values[0] = a->from;
    for (int i = 1; i < a->count; i++) {
        double at = low + (high - low) * i / (a->count - 1), value = a->scale == LOG ? exp(at) : at;
        if (whole) value = fmin(fmax(round(value), a->values[i - 1] + 1), a->to - (a->count - 1 - i));
        a->values[i] = i == a->count - 1 ? a->to : value;
    }
}

static bool read_range(pt_axis *a, const pt_field *field, pt_error *error) {
    bool whole = field->type == PT_FIELD_INT;
    if (a->from < field->min || a->to < a->from || a->to > field->max ||
        (whole && (a->from != floor(a->from) || a->to != floor(a->to))))
        return pt_fail_in(error, "sweep", PT_INVALID,
                          "sweep needs `sweep.values`, or `sweep.from` and `sweep.to` as %snumbers in rising "
                          "order within %.10g to %.10g, the limits of %s",
                          whole ? "whole " : "", field->min, field->max, field->name);
    spread(a, whole);
    return true;
}

static bool read_list(pt_axis *a, const pt_field *field, pt_error *error) {
    if (a->from >= 0 || a->to >= 0)
        return pt_fail_in(error, "sweep", PT_INVALID,
                          "sweep has both values and a range; it takes one or the other");
    if (!cJSON_IsArray(a->listed) || !a->listed->child || cJSON_GetArraySize(a->listed) > PT_MAX_SWEEP_POINTS)
        return pt_refuse(error, "sweep.values", "must be a list of 1 to %d points", PT_MAX_SWEEP_POINTS);
    pt_field alone = *field;
    alone.offset = 0;
    a->count = 0;
    for (const cJSON *item = a->listed->child; item; item = item->next) {
        double checked; /* room for either type */
        if (!pt_field_set(&alone, item, "", &checked, error)) {
            pt_error_blame_file(error, "sweep.values");
            pt_error_prefix(error, "in `sweep.values`, ");
            return false;
        }
        a->values[a->count++] = item->valuedouble;
    }
    return true;
}

bool pt_axis_read(const cJSON *json, pt_axis *axis, pt_error *error) {
    if (!pt_fields_read(json, "sweep.", pt_axis_fields, axis, error)) return false;
    locate(axis);
    return (axis->listed ? read_list : read_range)(axis, axis->varied, error);
}

static void store(const pt_field *field, double value, void *into) {
    void *slot = (char *)into + field->offset;
    if (field->type == PT_FIELD_INT)
        *(int *)slot = (int)value;
    else
        *(double *)slot = value;
}

static void change_device(const char *name, double value, pt_hardware *hardware) {
    if (strcmp(name, "memory_gib") == 0)
        hardware->memory_bytes = value * PT_GIB;
    else if (strcmp(name, "bandwidth_gb_s") == 0)
        hardware->bytes_per_s = value * 1e9;
    else
        hardware->link_bytes_per_s = value * 1e9;
}

static bool redeploys(const pt_axis *axis, const pt_scenario *s) {
    return axis->table != pt_scenario_fields || !pt_is_workload_field(axis->varied) ||
           pt_leaves_choices(&s->given.setup);
}

bool pt_axis_move(const pt_axis *axis, double value, pt_scenario *s, pt_error *error) {
    if (axis->table == pt_override_fields) {
        store(axis->varied, value, &s->what_ifs);
        return pt_scenario_reshape(s, error);
    }
    if (axis->table == pt_profile_fields) {
        change_device(axis->varied->name, value, &s->given.setup.pools[0].hardware);
        return pt_scenario_deploy(s, error);
    }
    store(axis->varied, value, &s->given);
    return !redeploys(axis, s) || pt_scenario_deploy(s, error);
}

/* A total is costed again under the ideal roofline, whose generation is quick. The constants are for writing
 * the point. */
static double point_work(pt_detail detail, const pt_effort *e) {
    if (detail == PT_DETAIL_LEAN) return 5 + e->sizing + e->step;
    if (detail == PT_DETAIL_BAND) return 25 + e->sizing + 2 * e->step;
    return 80 + e->sizing + 10 * e->step + e->generation;
}

double pt_axis_work(const pt_axis *axis, const pt_scenario *s) {
    bool remakes = axis->table == pt_override_fields, is_setting = axis->table == pt_scenario_fields;
    bool deploys = redeploys(axis, s);
    pt_settings given = s->given;
    pt_overrides what_ifs = s->what_ifs;
    pt_model_bulk model = pt_bulk_of(remakes ? s->as_given : s->model);
    double own_blocks = model.blocks, work = 0;
    for (int i = 0; i < axis->count; i++) {
        if (is_setting) store(axis->varied, axis->values[i], &given);
        if (remakes) store(axis->varied, axis->values[i], &what_ifs);
        if (remakes && what_ifs.layers != PT_KEEP)
            model.blocks = own_blocks * what_ifs.layers / s->as_given->layer_count;
        pt_effort e = pt_effort_of(model, &given.setup, &given.workload);
        work += point_work(axis->detail, &e) + deploys * e.deploying + remakes * e.remaking;
    }
    return work;
}
