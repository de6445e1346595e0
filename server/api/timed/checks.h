/* Holds what a file says of a run against the scenario that it would be fitted to. Each check refuses a run
 * that the scenario does not describe, as PT_UNSUPPORTED if a file's other runs may still be good. Some first
 * bring the scenario into line with the file. */
#pragma once

#include "api/scenario.h"
#include "fit/observation.h"
#include "formats/timings/timed.h"

typedef bool pt_timed_check(const pt_stated *stated, pt_scenario *scenario, pt_warnings *warnings,
                            pt_error *error);

/* In the order in which they must run. */
pt_timed_check pt_check_timed_engine, pt_check_timed_model, pt_check_timed_host, pt_check_timed_device,
    pt_settle_timed_split, pt_settle_timed_weights, pt_check_timed_buffers;

/* Takes out of a run's row the times that the scenario's devices did not decide. */
bool pt_sift_times(pt_timed *timed, int line, const pt_scenario *scenario, pt_workload workload,
                   pt_warnings *warnings, pt_error *error);

/* Refuses llama.cpp's runs if even the best of them is too slow to have been on the built-in device. */
bool pt_check_timed_pace(const pt_stated *stated, const pt_observation *observations, int count,
                         pt_error *error);

bool pt_is_on_cpu(const pt_scenario *scenario);
