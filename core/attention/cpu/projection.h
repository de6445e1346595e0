/* The unit of work of a projection: some rows of the input times some panels of the weights, which lie as in
 * attention/operator/operator.h. */
#pragma once

#include "attention/operator/operator.h"

enum { PT_PROJECTION_ROWS = 96, PT_PROJECTION_PANELS = 8 }; /* the most in a task */

typedef struct {
    const float *input;  /* [rows][depth] */
    const char *weights; /* storage [panels][depth][PT_PANEL_COLUMNS]; not q8_0 */
    float *out;          /* [rows][out_row_floats] */
    size_t out_row_floats;
    int rows, panels, depth;
    pt_storage storage;
} pt_projection;
