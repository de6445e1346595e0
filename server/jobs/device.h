/* What a job knows of its device: the stored findings, or new ones. Those are held to every timing, and only
 * what was found undisturbed goes to the store. */
#pragma once

#include "formats/measured_profile.h"
#include "jobs/timer.h"

typedef struct {
    pt_timer *timer;
    pt_store *store;
    char id[PT_PROFILE_ID_BYTES];
    pt_findings found;
    bool is_disturbed_curve[PT_CURVE_KINDS];
    cJSON *profile; /* that the run itself keeps, whose rates are all the probes' */
    bool is_from_store;
    bool was_revised; /* because a timing passed its limits */
    bool has_news;    /* for the store */
} pt_device;

/* Set `timer` and `store` first. Leaves it with limits, and a curve for each kind of case in the request.
 * Close it even after a failure. */
bool pt_device_open(pt_device *device, pt_error *error);
void pt_device_close(pt_device *device);

/* Each may change the findings: a step, if it reads at least `cold_bytes`. */
bool pt_device_time(pt_device *device, const pt_bench_case *bench, pt_bench_result *result, pt_error *error);
bool pt_device_time_step(pt_device *device, pt_graph *graph, double cold_bytes, pt_token_result *step,
                         pt_error *error);

/* Whether the probe was, or a yardstick. */
bool pt_device_is_disturbed(const pt_device *device);

/* Stores any news, and brings `profile` up to date. */
bool pt_device_publish(pt_device *device, pt_error *error);
