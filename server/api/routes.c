#include <stdio.h>
#include <string.h>

#include "api/app.h"
#include "api/document_routes.h"
#include "api/engines.h"
#include "api/examples.h"
#include "api/handlers.h"
#include "api/scenario_fields.h"
#include "api/serving_options.h"
#include "base/names.h"
#include "formats/bench_request.h"
#include "formats/gguf/gguf.h"
#include "formats/plan.h"
#include "formats/profile.h"
#include "formats/trace.h"
#include "formats/traffic/trace_file.h"

#define READS(...)                                                                                           \
    .fields = (const pt_field *const[]) {                                                                    \
        __VA_ARGS__, NULL                                                                                    \
    }
#define SCENARIO(question, own) READS(own, pt_scenario_fields), .use = PT_FOR_##question
#define EXAMPLE(...) .example = #__VA_ARGS__

/* clang-format off */
const pt_route pt_routes[] = {
    {PT_GET, "/health", pt_api_health, "health", "Server",
     "Liveness and version", .reply = "Health"},
    {PT_GET, "/openapi.json", pt_api_openapi, "openApi", "Server",
     "This API in OpenAPI 3.1", .reply = "OpenApi"},

    {PT_GET, "/models", pt_api_models, "listModels", "Catalog",
     "Presets, families and number formats", .reply = "Models"},
    {PT_POST, "/models/inspect", pt_api_inspect, "inspectModel", "Catalog",
     "Read a config.json, a checkpoint's files or a GGUF header", READS(pt_inspect_fields), .reply = "Inspection",
     .max_body_bytes = PT_MAX_GGUF_HEADER_BYTES, .takes_file = true, .takes_form = true,
     .example_file = PT_TEXT({"model_type": "gpt2", "n_embd": 768, "n_head": 12, "n_layer": 12})},
    {PT_GET, "/hardware", pt_api_hardware, "listProfiles", "Catalog",
     "Device profiles", .reply = "Profiles"},
    {PT_GET, "/hosts", pt_api_hosts, "listHosts", "Catalog",
     "Host profiles: CPUs with their memory", .reply = "Hosts"},
    {PT_GET, "/engines", pt_api_engines, "listEngines", "Catalog",
     "Ways of turning work into time", .reply = "Engines"},
    {PT_GET, "/fields", pt_api_fields, "listFields", "Catalog",
     "The fields of a scenario and of training, with their labels and units", .reply = "Fields"},
    {PT_GET, "/accuracy", pt_api_accuracy, "accuracy", "Catalog",
     "Published measurements beside their predictions", READS(pt_accuracy_fields), .reply = "Accuracy",
     EXAMPLE({"hardware": "rtx-4090"})},
    {PT_GET | PT_POST, "/accuracy/device", pt_api_evidence, "deviceAccuracy", "Catalog",
     "How wrong forecasts have been for one device and engine", SCENARIO(ESTIMATE, pt_evidence_fields),
     .reply = "DeviceAccuracy", EXAMPLE({"hardware": "rtx-4090"})},

    {PT_GET | PT_POST, "/estimate", pt_api_estimate, "estimate", "Inference",
     "Memory, decode, prefill and a whole request", SCENARIO(ESTIMATE, pt_estimate_fields),
     .reply = "Estimate",
     EXAMPLE({"model": "llama-3.1-8b", "hardware": "rtx-4090", "context": 32768})},
    {PT_GET | PT_POST, "/sweep", pt_api_sweep, "sweep", "Inference",
     "An estimate along one field", SCENARIO(ESTIMATE, pt_sweep_fields), .reply = "Sweep",
     .other_type = "text/csv",
     EXAMPLE({"model": "qwen3-8b", "sweep": {"from": 1024, "to": 32768, "points": 6}})},
    {PT_GET | PT_POST, "/shortlist", pt_api_shortlist, "shortlist", "Inference",
     "Which devices run it, how many it takes, in which format, and how fast", SCENARIO(ESTIMATE, pt_shortlist_fields),
     .reply = "Shortlist",
     EXAMPLE({"model": "qwen3-32b", "hardware": ["rtx-4090", "rtx-5090", "h100-sxm"], "context": 65536})},
    {PT_GET | PT_POST, "/runnable", pt_api_runnable, "runnable", "Inference",
     "What runs on a machine: each preset's best format, context and speed", READS(pt_runnable_fields),
     .reply = "Runnable",
     EXAMPLE({"hardware": "rtx-3060", "host": "desktop-ddr4-3200"})},
    {PT_GET | PT_POST, "/serving", pt_api_serving, "serving", "Inference",
     "Continuous batching, with users or at a rate", SCENARIO(DRAWN_SERVING, pt_serving_fields), .reply = "Serving",
     EXAMPLE({"model": "llama-3.1-8b", "batch": 32, "price_per_hour": 2.5})},
    {PT_POST, "/serving/trace", pt_api_serving_trace, "serveTrace", "Inference",
     "Play a trace of requests", SCENARIO(TRACE_SERVING, pt_serving_fields), .reply = "Serving",
     .max_body_bytes = PT_MAX_SENT_TRACE_MIB << 20, .takes_file = true, .takes_rows = true,
     EXAMPLE({"model": "llama-3.1-8b"}), .example_file = "time,prompt,output\n0,1000,200\n0.5,4000,100\n"},
    {PT_GET, "/simulations/{id}", pt_api_simulation, "getSimulation", "Inference",
     "The progress of the simulation that was given this progress_id", .reply = "Simulation", PT_WHILE_SIMULATING},
    {PT_DELETE, "/simulations/{id}", pt_api_simulation, "cancelSimulation", "Inference",
     "Cancel it", .reply = "Simulation", PT_WHILE_SIMULATING},
    {PT_GET | PT_POST, "/plan", pt_api_plan, "plan", "Inference",
     "The cheapest set-ups that meet latency targets", SCENARIO(PLAN, pt_plan_fields), .reply = "Plan",
     EXAMPLE({"model": "llama-3.1-70b", "users": 50, "per_token_seconds": 0.05, "limit": 3})},

    {PT_GET | PT_POST, "/training", pt_api_training, "training", "Training",
     "A training run's FLOPs, memory and forecast", SCENARIO(TRAINING, pt_training_fields),
     .reply = "Training",
     EXAMPLE({"model": "llama-3.1-8b", "sequence": 8192, "devices": 8, "tokens_per_s": 60000})},
    {PT_GET | PT_POST, "/training/layouts", pt_api_training_layouts, "trainingLayouts", "Training",
     "The fastest layouts of a run, or the fewest devices for a deadline", SCENARIO(LAYOUTS, pt_training_fields),
     .reply = "TrainingLayouts",
     EXAMPLE({"model": "llama-3.1-70b", "sequence": 8192, "devices": 256, "total_tokens": 1e12, "limit": 3})},
    {PT_GET, "/training/accuracy", pt_api_training_accuracy, "trainingAccuracy", "Training",
     "Measured training runs beside their forecasts", READS(pt_training_accuracy_fields),
     .reply = "TrainingAccuracy", EXAMPLE({"hardware": "gb200"})},
    {PT_GET | PT_POST, "/training/nemo", pt_api_nemo, "nemo", "Training",
     "The training FLOPs that NeMo logs", READS(pt_nemo_fields), .reply = "Nemo",
     EXAMPLE({"family": "bert", "config": {"gbs": 8, "enc_seq_len": 512, "hs": 768, "layers": 12,
              "vocab_size": 30522}})},

    {PT_POST, "/attention", pt_api_attention, "attention", "Attention",
     "Run an attention operator on given tensors", READS(pt_attention_fields), .reply = "Attention",
     .max_body_bytes = PT_MAX_JSON_BYTES,
     .needs_token = true,
     EXAMPLE({"operator": "MultiHeadAttention", "attributes": {"num_heads": 1}, "inputs": {"query":
              {"dims": [1, 1, 2], "data": [1, 0]}, "key": {"dims": [1, 2, 2], "data": [1, 0, 0, 1]},
              "value": {"dims": [1, 2, 2], "data": [1, 2, 3, 4]}}})},
    {PT_GET | PT_POST, "/attention/trace", pt_api_attention_trace, "trace", "Attention",
     "Flash attention, tile by tile", READS(pt_trace_fields), .reply = "Trace",
     .max_body_bytes = PT_MAX_JSON_BYTES, .other_type = "application/x-tar",
     .needs_token = true,
     EXAMPLE({"q_len": 4, "head_dim": 2, "tile_queries": 2, "tile_keys": 2})},

    {PT_GET, "/backends", pt_api_backends, "listBackends", "Benchmarks",
     "Where benchmarks can run", .reply = "Backends"},
    {PT_POST, "/benchmarks", pt_api_benchmark_start, "startRun", "Benchmarks",
     "Queue a benchmark", READS(pt_bench_fields), .reply = "Queued", .queues = true,
     .needs_token = true, .example = PT_EXAMPLE_RUN},
    {PT_GET, "/benchmarks", pt_api_benchmarks, "listRuns", "Benchmarks",
     "Stored benchmarks, newest first", READS(pt_history_fields), .reply = "Runs",
     EXAMPLE({"limit": 10})},
    {PT_GET, "/benchmarks/{id}", pt_api_benchmark, "getRun", "Benchmarks",
     "A benchmark's progress and results", .reply = "Run", PT_AFTER_QUEUEING},
    {PT_DELETE, "/benchmarks/{id}", pt_api_benchmark_delete, "deleteRun", "Benchmarks",
     "Stop a benchmark and forget it", .reply = NULL, .needs_token = true, PT_AFTER_QUEUEING},
    {PT_POST, "/benchmarks/{id}/cancel", pt_api_benchmark_cancel, "cancelRun", "Benchmarks",
     "Stop a benchmark", .reply = "Run", .needs_token = true, PT_AFTER_QUEUEING},
    {PT_GET, "/benchmarks/{id}/plan", pt_api_benchmark_plan, "pollRun", "Benchmarks",
     "The next work for a browser", READS(pt_poll_fields), .reply = "BrowserWork", .needs_token = true,
     PT_AFTER_QUEUEING_FOR_A_BROWSER},
    {PT_POST, "/benchmarks/{id}/outcome", pt_api_benchmark_outcome, "answerRun", "Benchmarks",
     "What came of that work", READS(pt_outcome_fields), .max_body_bytes = PT_MAX_OUTCOME_BYTES, .needs_token = true,
     PT_AFTER_QUEUEING_FOR_A_BROWSER, EXAMPLE({"step": 1, "error": "this is only an example"})},

    {PT_GET, "/machine", pt_api_machine, "getMachine", "Your machine",
     "This machine's CPU, memory and GPUs, unless the server is shared", .reply = "Machine"},
    {PT_GET, "/hardware/{id}", pt_api_profile, "getProfile", "Your machine",
     "One profile", .reply = "Profile", .example_id = "rtx-4090"},
    {PT_PUT, "/hardware/{id}", pt_api_profile, "putProfile", "Your machine",
     "Store a profile of your own", READS(pt_profile_fields), .reply = "Profile",
     .needs_token = true, .is_conditional = true, .example_id = PT_EXAMPLE_ID, .example = PT_EXAMPLE_PROFILE},
    {PT_DELETE, "/hardware/{id}", pt_api_profile, "deleteProfile", "Your machine",
     "Forget a profile of your own", READS(pt_delete_profile_fields), .reply = "Profile",
     .needs_token = true, .is_conditional = true, PT_AFTER_STORING("/hardware", PT_EXAMPLE_PROFILE)},
    {PT_POST, "/hardware/{id}/rename", pt_api_profile, "renameProfile", "Your machine",
     "Give a profile another id; its calibrations follow", READS(pt_rename_fields), .reply = "Profile",
     .needs_token = true, .is_conditional = true, PT_BEFORE_RENAMING("/hardware", PT_EXAMPLE_PROFILE)},
    {PT_GET, "/calibrations", pt_api_calibrations, "listCalibrations", "Your machine",
     "Engine constants fitted to your own timings", .reply = "Calibrations"},
    {PT_POST, "/calibrations", pt_api_calibrate, "calibrate", "Your machine",
     "Fit an engine to a file of timings", SCENARIO(SERVING, pt_calibrate_fields), .reply = "Calibration",
     .takes_file = true, .needs_token = true,
     EXAMPLE({"id": "api-example", "replace": true, "model": "llama-3.1-8b", "hardware": "rtx-4090"}),
     .example_file = "context,decode_seconds\n512,0.02\n8192,0.022\n"},
    {PT_GET, "/calibrations/{id}", pt_api_calibration, "getCalibration", "Your machine",
     "One calibration", .reply = "Calibration", PT_AFTER_STORING("/calibrations", PT_EXAMPLE_CALIBRATION)},
    {PT_PUT, "/calibrations/{id}", pt_api_calibration, "putCalibration", "Your machine",
     "Store an exported calibration", READS(pt_calibration_fields), .reply = "Calibration",
     .needs_token = true, .is_conditional = true, .example_id = PT_EXAMPLE_ID, .example = PT_EXAMPLE_CALIBRATION},
    {PT_DELETE, "/calibrations/{id}", pt_api_calibration, "deleteCalibration", "Your machine",
     "Forget a calibration", .reply = "Calibration",
     .needs_token = true, .is_conditional = true, PT_AFTER_STORING("/calibrations", PT_EXAMPLE_CALIBRATION)},
    {PT_POST, "/calibrations/{id}/rename", pt_api_calibration, "renameCalibration", "Your machine",
     "Give a calibration another id", READS(pt_rename_fields), .reply = "Calibration",
     .needs_token = true, .is_conditional = true, PT_BEFORE_RENAMING("/calibrations", PT_EXAMPLE_CALIBRATION)},
    {0},
};
/* clang-format on */

/* Sets `id` and `length` to what stands for the pattern's {id}, if it has one. */
static bool path_matches(const char *pattern, const char *path, const char **id, size_t *length) {
    const char *hole = strstr(pattern, "{id}");
    *id = path, *length = 0;
    if (!hole) return strcmp(pattern, path) == 0;
    size_t before = (size_t)(hole - pattern);
    if (strncmp(pattern, path, before) != 0) return false;
    *id = path + before, *length = strcspn(*id, "/");
    return *length && strcmp(hole + strlen("{id}"), *id + *length) == 0;
}

const pt_route *pt_route_find(unsigned method, const char *path, char id[PT_MAX_ID_BYTES], unsigned *allowed,
                              pt_error *error) {
    *allowed = 0;
    for (const pt_route *route = pt_routes; route->path; route++) {
        const char *given;
        size_t length;
        if (!path_matches(route->path, path, &given, &length)) continue;
        if (length >= PT_MAX_ID_BYTES) {
            pt_error_set_field(error, "id", "has %zu characters; the limit is %d", length,
                               PT_MAX_ID_BYTES - 1);
            return NULL;
        }
        snprintf(id, PT_MAX_ID_BYTES, "%.*s", (int)length, given);
        if (route->methods & method) return route;
        *allowed |= route->methods;
    }
    pt_nearest nearest = {.typed = path};
    for (const pt_route *route = pt_routes; route->path; route++) pt_nearest_offer(&nearest, route->path);
    pt_error_set(error, PT_NOT_FOUND, "/api/v1%.64s is not a route; the nearest is /api/v1%s", path,
                 nearest.best);
    return NULL;
}

bool pt_api_health(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)request, (void)error; /* monitors add query strings of their own */
    pt_out_object(&reply->out, NULL);
    pt_out_string(&reply->out, "status", "ok");
    pt_out_string(&reply->out, "version", PT_VERSION);
    pt_out_string(&reply->out, "hub_url", app->hub_url);
    pt_out_bool(&reply->out, "needs_token", app->needs_token);
    pt_out_end(&reply->out);
    return true;
}
