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
pt_timed_check pt_check_timed_engine, pt_check_timed_model, pt_check_timed_layout, pt_settle_timed_host,
    pt_settle_timed_cards, pt_settle_timed_threads, pt_settle_timed_weights, pt_check_timed_buffers;

/* Whether the GPU that a file names, which may be "", is this one. `listed` has its backends. Sets
 * `*is_named` if the name alone shows that it is. */
bool pt_check_timed_gpu(const char *name, const char *listed, const pt_hardware *hardware, bool *is_named,
                        pt_warnings *warnings, pt_error *error);

/* Takes out of a run's row the times that the scenario's devices did not decide. */
bool pt_sift_times(pt_timed *timed, int line, const pt_scenario *scenario, pt_workload workload,
                   pt_warnings *warnings, pt_error *error);

/* Refuses llama.cpp's runs if even the best of them is too slow to have been on the built-in device, or on
 * the built-in host. */
bool pt_check_timed_pace(const pt_stated *stated, const pt_observation *observations, int count,
                         pt_error *error);

static inline bool pt_is_on_cpu(const pt_scenario *scenario) {
    return pt_scenario_pool(scenario)->hardware.is_cpu;
}

/* A CPU's profile that is given as the device is taken on trust, as release 0.1.0 took it. */
static inline bool pt_judges_room(const pt_scenario *scenario) {
    return !pt_is_on_cpu(scenario) || scenario->is_host_alone;
}

#define PT_HOST_OVERFLOWED "the disk was timed, or the host has more memory: set `host_memory_gib`"

/* The CPU that ran a part of the model, as it was run; NULL if none did. */
const pt_hardware *pt_timed_cpu(const pt_deployment *deployment);
