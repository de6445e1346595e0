/* pt_load_seconds, mostly to within 1% and many times as fast. Entries are costed when they are first needed.
 */
#pragma once

#include "serve/load.h"

typedef struct {
    const pt_deployment *deployment; /* borrowed */
    pt_workload usual;               /* a prompt of just these lengths is costed exactly */
    double tooth; /* the busiest rank of the busiest micro-batch gains a request with every so many */
    struct pt_step_entry *entries;
    int count, room;
} pt_step_table;

/* `is_varied` makes room for the many shapes of a long trace. Release it even on failure. */
bool pt_step_table_init(pt_step_table *table, const pt_deployment *deployment, pt_workload usual,
                        bool is_varied, pt_error *error);
void pt_step_table_release(pt_step_table *table);

/* A step that only decodes. Its time grows by `slope` for each further token of context, up to `reach`. */
typedef struct {
    double seconds, slope, reach;
} pt_decode_step;

pt_decode_step pt_tabled_decode(pt_step_table *table, int decoding, double context);

/* A step that reads prompts. */
double pt_tabled_seconds(pt_step_table *table, pt_load load);
