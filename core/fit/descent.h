/* Fits constants to any measurements that can be predicted from them, by Levenberg-Marquardt. */
#pragma once

#include "place/constants.h"

/* What holds each constant near its value in `prior`: moving its odds by a factor of e costs about what
 * `stiffness` badly missed rows do. */
typedef struct {
    const double *prior;
    double stiffness;
    pt_constant_set fitted; /* the others stay there */
} pt_fit_terms;

typedef struct {
    const pt_constant_info *constants;
    int constant_count;
    const void *rows;
    int row_count;
    double (*weight)(const void *rows, int row); /* 0 leaves it out */
    /* Predicted over measured, for some neighbouring rows. */
    void (*ratios)(const void *rows, int first, int count, const double *constants, double *ratios);
} pt_fit_data;

/* Errors well beyond `reach` typical ones count for less and less. `constants` may be the prior's own array.
 */
void pt_descend(pt_fit_data data, pt_fit_terms terms, double reach, double *constants);
