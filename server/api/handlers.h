/* Every route's handler; routes.c says what each does. */
#pragma once

#include "api/api.h"

pt_handler pt_api_health, pt_api_openapi;
pt_handler pt_api_models, pt_api_inspect, pt_api_fields;
pt_handler pt_api_hardware, pt_api_hosts, pt_api_engines, pt_api_accuracy, pt_api_evidence;
pt_handler pt_api_profile, pt_api_calibrations, pt_api_calibration, pt_api_calibrate;
pt_handler pt_api_estimate, pt_api_sweep, pt_api_shortlist, pt_api_serving, pt_api_plan;
pt_handler pt_api_serving_trace, pt_api_simulation;
pt_handler pt_api_machine, pt_api_runnable;
pt_handler pt_api_training, pt_api_training_layouts, pt_api_training_accuracy, pt_api_nemo;
pt_handler pt_api_attention, pt_api_attention_trace;
pt_handler pt_api_backends, pt_api_benchmarks, pt_api_benchmark_start;
pt_handler pt_api_benchmark, pt_api_benchmark_cancel, pt_api_benchmark_delete;
pt_handler pt_api_benchmark_plan, pt_api_benchmark_outcome;

/* The fields that a route reads beside those of a scenario, a profile or a benchmark. */
extern const pt_field pt_inspect_fields[], pt_calibrate_fields[], pt_accuracy_fields[], pt_evidence_fields[];
extern const pt_field pt_estimate_fields[], pt_sweep_fields[], pt_shortlist_fields[];
extern const pt_field pt_serving_fields[], pt_plan_fields[];
extern const pt_field pt_training_fields[], pt_training_accuracy_fields[], pt_nemo_fields[];
extern const pt_field pt_attention_fields[], pt_history_fields[], pt_poll_fields[], pt_outcome_fields[];

/* Those of a scenario that /runnable takes. */
extern pt_field pt_runnable_fields[];
