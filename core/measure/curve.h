/* What a kernel really reaches on a device. No kernel meets the roofline, and each falls short in its own
 * way, so a few yardstick cases are timed and other cases are predicted from those by their arithmetic
 * intensity. */
#pragma once

#include "measure/bench.h"

enum { PT_CURVE_KINDS = 4, PT_MAX_YARDSTICKS = 4 };

/* One for each kernel in decode and in prefill. */
extern const char *const pt_curve_names[];
int pt_curve_kind(const pt_bench_case *bench);

/* In rising intensity. */
typedef struct {
    int count;
    struct {
        double intensity, bytes_per_s;
    } points[PT_MAX_YARDSTICKS];
} pt_curve;

/* The next case that the curve needs, sized to be quick at that peak. False when it has them all. */
bool pt_curve_wants(const pt_curve *curve, int kind, double flops_per_s, pt_bench_case *yardstick);

/* `seconds` leaves out the fixed cost of a call, here and below. */
void pt_curve_add(pt_curve *curve, const pt_bench_case *yardstick, double seconds);

/* Whether flash decode's yardsticks read well past this bandwidth, as in some profiles of release 0.1.0. */
bool pt_curves_pass(const pt_curve curves[PT_CURVE_KINDS], double bytes_per_s);

/* Of a case without a projection, on a curve with at least one point. */
double pt_curve_seconds(const pt_curve *curve, const pt_bench_case *bench);
