/* A benchmark's report, as JSON. */
#pragma once

#include "cost/deployment.h"
#include "formats/bench_request.h"
#include "measure/curve.h"
#include "measure/token_result.h"

typedef struct {
    const pt_bench_request *request;
    const cJSON *profile;     /* NULL until the device has one */
    pt_hardware hardware;     /* the same, read */
    const pt_curve *curves;   /* by kind; complete for each kind of case in the request */
    bool is_device_disturbed; /* while it was probed, or a yardstick was timed */
    const pt_bench_result *results;
    int result_count; /* cases or steps done */

    /* With scope token, in place of `curves` and `results`. */
    const pt_token_result *steps;
    pt_device_limits limits;       /* as the profile records them */
    const pt_deployment *forecast; /* llama.cpp on the device; NULL until that has a profile */
} pt_bench_report;

void pt_bench_report_write(pt_out *out, const pt_bench_report *report);
