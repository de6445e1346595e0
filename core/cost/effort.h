/* What a calculation costs us, foreseen from sizes alone, so that one which is too large can be refused
 * before it starts, and alike on every machine. A unit of work is about a microsecond of one core;
 * tests/bench/strain.js times the worst cases. */
#pragma once

#include "place/setup.h"
#include "place/workload.h"

/* All that the work depends on in a model. */
typedef struct {
    double blocks, distinct_blocks;
    double distinct_tensors; /* those of the distinct blocks, which have about an op for each */
} pt_model_bulk;

pt_model_bulk pt_bulk_of(const pt_model *model);

/* Units of work, for doing each of these once. */
typedef struct {
    double remaking;    /* the model, with other overrides or formats */
    double deploying;   /* it */
    double rearranging; /* it for another workload; 0 if no choices are open */
    double sizing;      /* its memory for one workload */
    double fitting;     /* the largest batch or context into memory */
    double step;        /* costing one of decode or prefill */
    double generation;
} pt_effort;

pt_effort pt_effort_of(pt_model_bulk model, const pt_setup *setup, const pt_workload *workload);

/* What those come to on a machine whose choices are left open (arrange.h). pt_effort_of allows for that. */
pt_effort pt_effort_with_choices(pt_effort effort, int cards);
