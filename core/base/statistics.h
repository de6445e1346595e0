#pragma once

/* The value below which a share `p` of them lie, or NAN if there are none. Sorts them. */
double pt_quantile(double *values, int count, double p);
