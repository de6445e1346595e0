/* A benchmark's findings as JSON: its report, and the profile of the device that it measured. */
#pragma once

#include "formats/bench_request.h"
#include "measure/curve.h"
#include "place/hardware.h"

typedef struct {
    const pt_bench_request *request;
    const char *profile;             /* as JSON; NULL until the device has one */
    pt_hardware hardware;            /* the same, read */
    pt_curve curves[PT_CURVE_KINDS]; /* complete for each kind of case in the request */
    const pt_bench_result *results;
    int result_count; /* cases done */
} pt_bench_report;

void pt_bench_report_write(pt_out *out, const pt_bench_report *report);

enum { PT_PROFILE_ID_BYTES = 64 };

/* The same device has the same id on every run. */
void pt_measured_profile_id(pt_backend backend, const char *device_name, char id[PT_PROFILE_ID_BYTES]);
void pt_measured_profile_write(pt_out *out, const char *id, pt_backend backend,
                               const pt_device_limits *limits);
