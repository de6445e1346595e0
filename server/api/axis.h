/* What a sweep varies: one numeric field of a scenario, and the values that it takes. */
#pragma once

#include "api/scenario.h"

enum { PT_MAX_SWEEP_POINTS = 4096 };

enum { PT_AXIS_CONTEXT };               /* the first of pt_sweep_paths, and the default */
extern const pt_field pt_axis_fields[]; /* of a pt_axis */

typedef enum { PT_DETAIL_LEAN, PT_DETAIL_BAND, PT_DETAIL_FULL } pt_detail;

typedef struct {
    int field, points, scale, detail;
    double from, to;
    const cJSON *listed; /* NULL for a range */
    const pt_field *table, *varied;
    int count;
    double values[PT_MAX_SWEEP_POINTS];
} pt_axis;

bool pt_axis_read(const cJSON *json, pt_axis *axis, pt_error *error);

/* Moves the scenario to one of the values. After a refusal it can only be moved again, or freed. */
bool pt_axis_move(const pt_axis *axis, double value, pt_scenario *scenario, pt_error *error);

/* The units of work in all its points. The scenario has a model, and keeps it as given. */
double pt_axis_work(const pt_axis *axis, const pt_scenario *scenario);
