/* What a benchmark's results have in common, whatever was timed. */
#pragma once

#include "formats/bench_request.h"

enum { PT_TIMING_DIGITS = 6 }; /* more than any timing holds */

typedef struct {
    double flops, bytes;
    double least_seconds; /* for those, at the device's limits */
    double call_seconds;  /* the fixed costs besides */
} pt_timed_work;

/* Writes members of the object that is open. */
void pt_timing_write(pt_out *out, const pt_bench_request *request, const pt_bench_result *result,
                     pt_timed_work work);
