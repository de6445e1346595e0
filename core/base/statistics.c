#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double pt_quantile(double *values, int count, double p) {
    if (count == 0) return NAN;
    qsort(values, (size_t)count, sizeof *values, ascending);
    double at = p * (count - 1);
    int below = (int)at, above = (int)pt_min(below + 1, count - 1);
    return values[below] + (at - below) * (values[above] - values[below]);
}
